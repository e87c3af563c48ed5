"""The parameters as users see them, and the way between those and the core's.

The core holds spins as 0/1 units, like columns together, and categorical weights in whatever gauge training left.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._core import HIDDEN, VISIBLE
from ._model import GAMMA_MINUS, GAMMA_PLUS, PRECISION, PRECISION_CAP, THETA_MINUS, THETA_PLUS, Model
from ._schema import BINARY, GAUSSIAN, SPIN, Schema
from ._types import Array

LARGEST = 1e6  # the largest magnitude of any parameter
DRELU_PARAMS = {
    "gamma_plus": GAMMA_PLUS,
    "gamma_minus": GAMMA_MINUS,
    "theta_plus": THETA_PLUS,
    "theta_minus": THETA_MINUS,
}


def _replacing(operation: np.ufunc) -> Callable[[Array, Any], Any]:
    return lambda array, other: operation(array, other, out=array if array.flags.writeable else None)


class Parameter(np.ndarray[Any, np.dtype[np.float32]]):
    """A read-only array whose `+=` makes a new one, so that `rbm.components_ += x` reaches the model."""

    __iadd__ = _replacing(np.add)
    __isub__ = _replacing(np.subtract)
    __imul__ = _replacing(np.multiply)
    __itruediv__ = _replacing(np.divide)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        return array[()] if return_scalar else array

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: Any, /) -> Any:
        return np.array(self).__reduce_ex__(protocol)


def read_only(values: Array, dtype: type = np.float32) -> Array:
    array: Array = np.array(values, dtype, order="C")
    array.flags.writeable = False
    return array.view(Parameter)


class Weights(NamedTuple):
    components: Array
    intercept_visible: Array
    intercept_hidden: Array


def _user_order(schema: Schema) -> Array | slice:
    """The core's slot for each public one."""
    is_same = schema.in_order and not schema.labels
    return slice(None) if is_same else np.lexsort((schema.slots.label, schema.slots.column))


def _substitute(weights: Weights, factor: Array | float, shift: Array | float) -> tuple[Weights, float]:
    """Rewrites -E(v, h) in terms of u, where v = factor * u + shift. Also gives the constant that this leaves."""
    W, b, c = (np.asarray(each, float) for each in weights)
    return Weights(W * factor, b * factor, c + (W * shift).sum(axis=1)), float((b * shift).sum())


def _respell_spins(weights: Weights, schema: Schema, hidden: str, factor: float, shift: float) -> tuple[Weights, float]:
    spin = schema.kinds[schema.slots.column] == SPIN
    (W, b, c), constant = (
        _substitute(weights, np.where(spin, factor, 1), spin * shift) if spin.any() else (weights, 0.0)
    )
    if hidden != "spin":
        return Weights(W, b, c), constant
    (W, c, b), more = _substitute(Weights(W.T, c, b), factor, shift)
    return Weights(W.T, b, c), constant + more


def is_as_stored(schema: Schema, hidden: str) -> bool:
    """Whether the public energy is the core's, with no constant between them."""
    return hidden != "spin" and not schema.labels and not (schema.kinds == SPIN).any()


def publish(model: Model, schema: Schema, hidden: str) -> tuple[Weights, float]:
    """The public parameters, and the public energy less the core's."""
    weights = Weights(
        model.weights.T.astype(float), model.bias(VISIBLE).astype(float), model.bias(HIDDEN).astype(float)
    )
    (W, b, c), constant = _respell_spins(weights, schema, hidden, 0.5, 0.5)
    first = 0
    for unit, n_columns, n_labels in schema.blocks:
        slots = slice(first, first := first + n_columns * n_labels)
        if unit == _core.CATEGORICAL:
            mean_W = W[:, slots].reshape(len(W), n_labels, n_columns).mean(axis=1)
            mean_b = b[slots].reshape(n_labels, n_columns).mean(axis=0)
            W[:, slots] -= np.tile(mean_W, n_labels)
            b[slots] -= np.tile(mean_b, n_labels)
            c, constant = c + mean_W.sum(axis=1), constant + mean_b.sum()
    order = _user_order(schema)
    return Weights(read_only(W[:, order]), read_only(b[order]), read_only(c)), constant


def checked(name: str, values: Any, shape: tuple[int, ...], least: float = -LARGEST, most: float = LARGEST) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or array.shape != shape:
        raise ValueError(
            f"{name} must be real numbers of shape {shape}, but has shape {array.shape} and dtype {array.dtype}."
        )
    if not least <= float(array.min()) <= float(array.max()) <= most:
        raise ValueError(f"{name} must be finite, from {least:g} to {most:g}.")
    return array


def set_weights(model: Model, schema: Schema, hidden: str, weights: Weights) -> None:
    shapes = model.weights.T.shape, model.bias(VISIBLE).shape, model.bias(HIDDEN).shape
    W, b, c = (checked(*each) for each in zip(Weights._fields, weights, shapes, strict=True))
    order = inverse if isinstance(inverse := _user_order(schema), slice) else np.argsort(inverse)
    (W, b, c), _ = _respell_spins(Weights(W[:, order], b[order], c), schema, hidden, 2, -1)
    model.weights[:], model.bias(VISIBLE)[:], model.bias(HIDDEN)[:] = W.T, b, c


def unit_params(model: Model, schema: Schema, hidden: str) -> dict[str, Array]:
    params = {}
    real = schema.kinds == GAUSSIAN
    if real.any() or (schema.has_levels & (schema.kinds != SPIN)).any():
        spin = schema.kinds == SPIN
        params["offset"], params["scale"] = (
            np.where(spin, 0, schema.offsets),
            np.where(spin, 1, schema.scales),
        )
    if real.any():
        params["variance"] = np.ones(len(schema))
        params["variance"][real] /= model.params(VISIBLE)[PRECISION, schema.slots.unit == _core.GAUSSIAN]
    if hidden == "gaussian":
        params["hidden_variance"] = 1 / model.params(HIDDEN)[PRECISION].astype(float)
    if hidden == "drelu":
        params |= {name: model.params(HIDDEN)[row] for name, row in DRELU_PARAMS.items()}
    return {name: read_only(values, float) for name, values in params.items()}


def _reciprocal(name: str, values: Any, shape: tuple[int, ...]) -> Array:
    # In float64, because the reciprocal of a small float16 overflows.
    return 1 / checked(name, values, shape, 1 / LARGEST).astype(float)


def set_unit_params(model: Model, schema: Schema, hidden: str, params: Mapping[str, Any]) -> None:
    """Also sets the offsets and scales of `schema`, which must not be in use yet."""
    known = {"offset", "scale", "variance"} | {
        "gaussian": {"hidden_variance"},
        "drelu": set(DRELU_PARAMS),
    }.get(hidden, set())
    if not params:
        return
    if unknown := set(params) - known:
        raise ValueError(f"unit_params has {sorted(unknown)}, but these units take only {sorted(known)}.")
    scalable, real_slots = np.isin(schema.kinds, (BINARY, GAUSSIAN)), schema.slots.unit == _core.GAUSSIAN
    for name, given in params.items():
        shape = (len(schema) if name in ("offset", "scale", "variance") else model.n_slots(HIDDEN),)
        given = np.full(shape, given) if np.ndim(given) == 0 else given
        if name == "offset":
            schema.offsets[scalable] = checked(name, given, shape, -1e300, 1e300)[scalable]
        elif name == "scale":
            schema.scales[scalable] = checked(name, given, shape, 1e-300, 1e300)[scalable]
        elif name == "variance":
            visible = model.params(VISIBLE)
            visible[PRECISION, real_slots] = _reciprocal(name, given, shape)[schema.kinds == GAUSSIAN]
            visible[PRECISION_CAP] = np.maximum(visible[PRECISION_CAP], visible[PRECISION])
        elif name == "hidden_variance":
            model.params(HIDDEN)[PRECISION] = _reciprocal(name, given, shape)
        else:
            model.params(HIDDEN)[DRELU_PARAMS[name]] = checked(
                name, given, shape, 1 / LARGEST if "gamma" in name else -LARGEST
            )
