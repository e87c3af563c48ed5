"""Builds the two extension modules. Everything else is in pyproject.toml."""

import os
from glob import glob

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

# No -march and no -ffast-math: kernels are chosen at run time, and gaps are NaNs.
GNU_FLAGS = ["-O3", "-g0", "-Wall", "-Wextra", "-fno-math-errno", "-fno-wrapv", "-fvisibility=hidden"]
MSVC_FLAGS = ["/O2", "/std:c11"]


class BuildWithFlags(build_ext):
    def build_extensions(self) -> None:
        for extension in self.extensions:
            extension.extra_compile_args = MSVC_FLAGS if self.compiler.compiler_type == "msvc" else GNU_FLAGS
        super().build_extensions()


class BuildWithCore(build_py):
    """Ships csrc/ inside the package, for get_include and export.to_c."""

    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            self.copy_tree("csrc", os.path.join(self.build_lib, "crbm", "csrc"))


def extension(name: str, c_sources: list[str]) -> Extension:
    return Extension(
        f"crbm.{name}",
        [f"crbm/{name}.pyx", *c_sources],
        include_dirs=["csrc", "csrc/include", numpy.get_include()],
        depends=sorted(glob("csrc/**/*.h", recursive=True)),
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
    )


setup(
    ext_modules=cythonize([extension("_core", sorted(glob("csrc/*.c"))), extension("_blas", [])], build_dir="build"),
    cmdclass={"build_ext": BuildWithFlags, "build_py": BuildWithCore},
)
