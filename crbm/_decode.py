"""From the core's columns back to rows that look like the user's."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _frames
from ._schema import GAUSSIAN, SPIN, Schema
from ._source import Source
from ._types import Array


def _in_user_order(schema: Schema, units: Array) -> Array:
    return units if schema.in_order else units[:, np.argsort(schema.order)]


def _column(schema: Schema, column: int, units: Array, bounded: bool) -> Array:
    """One column's cells. A frame's numbers are `bounded` by what it held."""
    if column in schema.labels:
        labels = schema.labels[column]
        return np.array(labels, object if any(isinstance(label, str) for label in labels) else None)[
            units.astype(np.intp)
        ]
    cells = schema.offsets[column] + schema.scales[column] * units.astype(np.float64)
    low, high = schema.lows[column], schema.highs[column]
    if bounded or low == high:
        cells = cells.clip(low, high)
    return cells.round() if bounded and schema.whole[column] else cells


def _as_array(schema: Schema, units: Array) -> Array:
    if schema.scaling is None and not schema.recoded and not (schema.kinds == GAUSSIAN).any():
        return units
    texts = any(isinstance(label, str) for labels in schema.labels.values() for label in labels)
    exact = all(np.float32(label) == float(label) for labels in schema.labels.values() for label in labels if not texts)
    dtype = np.dtype(object if texts else np.float32 if exact and set(schema.dtypes) == {"float32"} else np.float64)
    number = np.float32 if dtype == np.float32 else np.float64
    cells = (units * schema.scales.astype(number) + schema.offsets.astype(number)).astype(dtype, copy=False)
    for column in [*schema.recoded, *np.flatnonzero(schema.lows == schema.highs).tolist()]:
        cells[:, column] = _column(schema, column, units[:, column], bounded=False)
    return cells


def decode(
    schema: Schema,
    units: Array,
    container: str | None = None,
    *,
    means: bool = False,
    exact: dict[int, Any] | None = None,
) -> Any:
    """Rows in `container`, by default the training data's.

    With `means`, binary columns may hold fractions. Number columns in `exact` get that value, unrounded.
    """
    numbers = {column: value for column, value in (exact or {}).items() if column not in schema.labels}
    units = _in_user_order(schema, units)
    container = container or schema.container
    if container == "sequences":
        letters = np.array(schema.labels[0])[units.astype(np.intp)]
        return np.ascontiguousarray(letters).view(f"U{len(schema)}").ravel().tolist()
    if container not in _frames.LIBRARIES:
        rows = _as_array(schema, units)
        rows[:, list(numbers)] = list(numbers.values())
        return rows
    columns, categories = {}, {}
    for column in range(len(schema)):
        name, dtype = schema.name(column), schema.dtypes[column % len(schema.dtypes)]
        cells = _column(schema, column, units[:, column], bounded=True)
        if column in numbers:
            cells = np.full(len(units), numbers[column])
            dtype = dtype if (cells.astype(dtype) == cells).all() else "float64"
        if dtype == "category":
            categories[name] = schema.labels[column]
        elif dtype != "text" and cells.dtype != object:
            cells = cells.astype(np.float32 if means and schema.kinds[column] <= SPIN and dtype != "float64" else dtype)
        columns[name] = cells
    return _frames.make_frame(container, columns, categories)


def decode_like(X: Any, source: Source, units: Array) -> Any:
    """New rows in place of those of X."""
    rows = decode(source.schema, units, source.table.container)
    if source.table.container == "pandas":
        rows.index = X.index
        if source.schema.names is None:
            rows.columns = X.columns
    return rows


def fill_gaps(X: Any, source: Source, rows: Array, columns: Array, units: Array) -> Any:
    """A copy of X with the cells (rows, columns) set to `units`. The cells are sorted by column."""
    schema, table = source.schema, source.table
    in_frame = table.container in _frames.LIBRARIES
    numbers, starts = np.unique(columns, return_index=True)
    parts = zip(numbers.tolist(), np.split(rows, starts[1:]), np.split(units, starts[1:]), strict=False)
    changes = {column: (places, _column(schema, column, values, in_frame)) for column, places, values in parts}
    if in_frame:
        return _frames.with_cells(X, {table.name(column): change for column, change in changes.items()})
    if table.container == "sparse":
        filled = table.matrix.copy()
        filled.sum_duplicates()
        if changes:
            filled[rows, columns] = np.concatenate([cells for _, cells in changes.values()])
        return filled.asformat(X.format)
    if table.container == "sequences":
        filled = np.array(list(X)).view("U1").reshape(len(source), -1)
    else:
        filled = np.array(X, object if table.container == "objects" and not isinstance(X, np.ndarray) else None)
    for column, (places, cells) in changes.items():
        if cells.dtype == object and filled.dtype != object and table.container != "sequences":
            filled = filled.astype(object)
        filled[places, column] = cells.round() if filled.dtype.kind in "biu" else cells
    return filled.view(f"U{len(schema)}").ravel().tolist() if table.container == "sequences" else filled
