"""What is in use on this machine, and where."""

import os

from . import _core
from ._threads import count_threads, load_blas


def core_folder() -> str:
    """The C sources, which are inside an installed package and beside a checked-out one."""
    package = os.path.dirname(os.path.abspath(__file__))
    installed = os.path.join(package, "csrc")
    return installed if os.path.isdir(installed) else os.path.join(os.path.dirname(package), "csrc")


def get_include() -> str:
    """The folder with `crbm.h` and `crbm_capsule.h`, for a compiler's include path."""
    return os.path.join(core_folder(), "include")


def show_config() -> None:
    """Print the version, the kernel set, the product's path, the default thread count and each BLAS."""
    from . import __version__

    simd, product = _core.configuration()
    print(f"crbm {__version__}")
    print(f"kernels: {simd} (this CPU runs {', '.join(_core.kernel_sets())})")
    print(f"product: {product}")
    print(f"threads: {count_threads(None)}")
    for library in load_blas()[1]:
        print(f"blas: {library.internal_api} {library.version} {getattr(library, 'architecture', '')}".rstrip())
