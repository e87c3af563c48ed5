"""Restricted Boltzmann machines with a C core."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from ._config import get_include, show_config
from ._rbm import RBM, load

__version__ = "0.1.0"
__all__ = ["RBM", "get_include", "load", "show_config"]

_SUBMODULES = ("capi", "export", "plot", "sequences")  # imported on first use

if _TYPE_CHECKING:
    from . import capi as capi
    from . import export as export
    from . import plot as plot
    from . import sequences as sequences
else:

    def __getattr__(name: str) -> object:
        if name not in _SUBMODULES:
            raise AttributeError(f"module 'crbm' has no attribute {name!r}")
        return _import_module(f".{name}", __name__)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_SUBMODULES})
