"""A fitted model as `crbm_spec` in crbm.h has it: the public parameters, and how to read rows of float32."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from .. import _weights
from .._rbm import RBM
from .._schema import KINDS, Schema
from .._state import Fitted
from .._types import Array, Label


class Kind(IntEnum):
    BINARY = 0
    SPIN = 1
    CATEGORICAL = 2
    GAUSSIAN = 3
    DRELU = 4


class Column(NamedTuple):
    kind: Kind
    n_labels: int = 0
    labels: Array | None = None  # the cell for each label or level, unless that is its position
    offset: float = 0.0
    scale: float = 1.0
    variance: float = 1.0
    takes_strays: bool = False


class Spec(NamedTuple):
    components: Array
    intercept_visible: Array
    intercept_hidden: Array
    columns: list[Column]
    hidden: Kind
    hidden_params: Array  # (0, 1 or 4, hidden)
    gap_starts: Array


def state_of(rbm: RBM) -> Fitted:
    if not isinstance(rbm, RBM):
        raise TypeError(f"Expected a fitted crbm.RBM, but got {type(rbm).__name__}.")
    return rbm._state


def _cells_for(labels: list[Label], name: object) -> Array | None:
    """Numbers stand for themselves. A column with any text is written as positions."""
    if any(isinstance(label, str) for label in labels) or labels == list(range(len(labels))):
        return None
    with np.errstate(over="ignore"):
        cells = np.array(labels, np.float64).astype(np.float32)
    if len(np.unique(cells)) < len(cells) or not np.isfinite(cells).all():
        raise ValueError(
            f"Column {name!r} has values that float32 cannot tell apart or hold, and compiled models read float32. "
            "Fit with small numbers or text in their place."
        )
    return cells


def _describe_column(schema: Schema, column: int, variances: Array | None) -> Column:
    kind = Kind[KINDS[schema.kinds[column]].upper()]
    if kind == Kind.GAUSSIAN:
        assert variances is not None
        offset, scale, variance = (float(each[column]) for each in (schema.offsets, schema.scales, variances))
        if max(abs(offset), scale) > float(np.finfo(np.float32).max) or scale < float(np.finfo(np.float32).tiny):
            raise ValueError(
                f"Column {schema.name(column)!r} is beyond the range of float32, which compiled models read. "
                "Rescale it and fit again."
            )
        return Column(kind, offset=offset, scale=scale, variance=variance)
    if kind == Kind.BINARY and not schema.has_levels[column]:
        return Column(kind, takes_strays=bool(schema.fractional[column]))
    values = schema.values_of(column)
    return Column(kind, len(values), _cells_for(values, schema.name(column)))


def describe(fitted: Fitted) -> Spec:
    schema, (components, intercept_visible, intercept_hidden) = fitted.schema, fitted.published[0]
    params = _weights.unit_params(fitted.model, schema, fitted.hidden)
    hidden_params = [params[name] for name in ("hidden_variance", *_weights.DRELU_PARAMS) if name in params]
    return Spec(
        np.asarray(components),
        np.asarray(intercept_visible),
        np.asarray(intercept_hidden),
        [_describe_column(schema, column, params.get("variance")) for column in range(len(schema))],
        Kind[fitted.hidden.upper()],
        np.array(hidden_params, np.float32).reshape(-1, len(intercept_hidden)),
        fitted.model.visible_means[_weights._user_order(schema)],
    )
