from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

import crbm

extension = Extension("novelty", ["novelty.pyx"], include_dirs=[crbm.get_include()])
# Cython finds crbm/capi.pxd by itself unless crbm is an editable install.
setup(ext_modules=cythonize([extension], include_path=[str(Path(crbm.__file__).parents[1])]), py_modules=[])
