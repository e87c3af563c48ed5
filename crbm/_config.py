"""What is in use on this machine."""

from . import _core
from ._threads import count_threads, load_blas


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
