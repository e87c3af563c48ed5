"""The Python side of `crbm_capsule.h` and `cimport crbm.capi`, which are how other packages use it."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from . import _core
from ._rbm import RBM
from ._state import Fitted
from .export._spec import describe, state_of

table = _core.api_table()
_models: WeakKeyDictionary[Fitted, object] = WeakKeyDictionary()


def hold_model(rbm: RBM) -> object:
    """A capsule that owns a `crbm_rbm` with the RBM's present weights. It is made once for each state of the RBM."""
    fitted = state_of(rbm)
    if fitted not in _models:
        _models[fitted] = _core.api_model(describe(fitted))
    return _models[fitted]
