"""Restricted Boltzmann machines with a C core."""

from ._config import show_config
from ._rbm import RBM, load

__version__ = "0.1.0"
__all__ = ["RBM", "load", "show_config"]
