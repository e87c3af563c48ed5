"""From the core's columns back to rows that look like the user's."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _frames, _sparse
from ._schema import GAUSSIAN, LABEL_DTYPES, SPIN, Schema
from ._source import TOLERANCE, Source
from ._types import Array


def _numbers(schema: Schema, columns: int | slice, units: Array) -> Array:
    """The cells of columns that are not categorical, in float64."""
    offsets, lows, highs = schema.offsets[columns], schema.lows[columns], schema.highs[columns]
    cells = offsets + schema.scales[columns] * units.astype(float)
    if np.any(has_levels := schema.has_levels[columns]):
        cells = np.where(has_levels & (units == 1), schema.upper_levels[columns], cells)
    return np.where(lows == highs, lows, cells) if np.any(lows == highs) else cells


def _column(schema: Schema, column: int, units: Array, bounded: bool) -> Array:
    """One column's cells. A frame's numbers are `bounded` by what it held."""
    if labels := schema.labels.get(column):
        return _frames.Cells(units, labels, "text").decoded()
    cells = _numbers(schema, column, units)
    if not bounded:
        return cells
    return (cells.round() if schema.whole[column] else cells).clip(schema.lows[column], schema.highs[column])


def _typed(cells: Array, dtype: str) -> Array:
    """In the column's dtype, unless that cannot take them, as with a held 2.5 in a column of integers."""
    if dtype in LABEL_DTYPES or cells.dtype == object:
        return cells
    typed = _frames.as_dtype(cells, np.dtype(dtype))
    return typed if typed.dtype.kind == "f" or np.array_equal(typed, cells) else cells


def _array_dtype(schema: Schema) -> type:
    """float32, unless the model could not read its own rows back from that."""
    labels = {label for column in schema.recoded for label in schema.labels[column]}
    if any(isinstance(label, str) for label in labels):
        return object
    levels = np.stack([schema.offsets, schema.upper_levels])[:, schema.has_levels]
    with np.errstate(over="ignore"):
        keeps_labels = all(float(np.float32(label)) == label for label in labels)
        keeps_levels = (abs(levels.astype(np.float32) - levels) <= TOLERANCE * (levels[1] - levels[0])).all()
    came_wide = set(schema.dtypes) != {"float32"} and (schema.kinds == GAUSSIAN).any()
    return np.float32 if keeps_labels and keeps_levels and not came_wide else np.float64


def _as_array(schema: Schema, units: Array, exact: Mapping[int, Any]) -> Array:
    is_as_is = schema.scaling is None and not (schema.kinds == GAUSSIAN).any()
    cells = units if is_as_is else _numbers(schema, slice(None), units)
    if schema.recoded or not is_as_is:
        cells = cells.astype(_array_dtype(schema))
    for column in schema.recoded:
        cells[:, column] = _column(schema, column, units[:, column], bounded=False)
    for column, value in exact.items():
        cells[:, column] = value
    return cells


def _as_sequences(letters: Array) -> list[str]:
    return np.ascontiguousarray(letters).view(f"U{letters.shape[1]}").ravel().tolist()


def _as_frame(schema: Schema, units: Array, library: str, means: bool, exact: Mapping[int, Any]) -> Any:
    columns = {}
    for column in range(len(schema)):
        name, dtype = schema.name(column), schema.dtype(column)
        if dtype in LABEL_DTYPES and column in schema.labels:
            columns[name] = _frames.Cells(units[:, column], schema.labels[column], dtype)
            continue
        cells = _column(schema, column, units[:, column], bounded=True)
        if column in exact:
            cells = np.full(len(units), exact[column])
        is_probability = means and schema.kinds[column] <= SPIN
        cells = cells.astype(np.result_type(dtype, np.float32)) if is_probability else _typed(cells, dtype)
        columns[name] = _frames.Cells(cells, None, dtype)
    return _frames.make_frame(library, columns)


def decode(
    schema: Schema,
    units: Array,
    container: str | None = None,
    *,
    means: bool = False,
    exact: Mapping[int, Any] | None = None,
) -> Any:
    """Rows in `container`, by default the training data's.

    With `means`, binary columns may hold fractions. Number columns in `exact` get that value, unrounded.
    """
    numbers = {column: value for column, value in (exact or {}).items() if column not in schema.labels}
    units, container = units if schema.in_order else units[:, schema.places], container or schema.container
    if container in (*_frames.LIBRARIES, _frames.PLAIN):
        return _as_frame(schema, units, container, means, numbers)
    if container != "sequences":
        return _as_array(schema, units, numbers)
    if schema.alphabet is None:  # the model was fitted to a table of letters, so each site has its own
        return _as_sequences(_as_array(schema, units, numbers).astype("U1"))
    return _as_sequences(np.array(list(schema.alphabet))[units.astype(np.intp)])


def decode_like(X: Any, source: Source, units: Array) -> Any:
    """New rows in place of those of X."""
    table = source.table
    rows = decode(source.schema, units, table.container)
    if table.container == "pandas":
        rows.index = X.index
    if table.container in _frames.LIBRARIES and source.schema.names is None:
        rows.columns = X.columns
    return rows


def _fill_array(X: Any, source: Source, changes: dict[int, tuple[Array, Array]]) -> Array:
    is_list_with_text = source.table.container == "objects" and not isinstance(X, np.ndarray)
    filled = np.array(X, object) if is_list_with_text else np.asarray(X).copy()
    if filled.dtype.kind == "U" or any(_frames.has_text(cells) for _, cells in changes.values()):
        filled = filled.astype(object)  # a longer label would be cut short
    for column, (rows, cells) in changes.items():
        filled[rows, column] = _frames.as_dtype(cells, filled.dtype) if filled.dtype.kind in "biuf" else cells
    if filled.dtype == object and source.table.container == "array" and not isinstance(X, np.ndarray):
        return np.array(filled.tolist(), object if _frames.has_text(filled.ravel()) else float)  # None made it objects
    return filled


def fill_gaps(X: Any, source: Source, rows: Array, columns: Array, units: Array) -> Any:
    """A copy of X with the cells (rows, columns) set to `units`."""
    schema, table = source.schema, source.table
    in_frame = table.container in _frames.LIBRARIES
    by_column = np.argsort(columns, kind="stable")
    numbers, starts = np.unique(columns[by_column], return_index=True)
    changes = {
        column: (rows[own], _column(schema, column, units[own], bounded=in_frame))
        for column, own in zip(numbers.tolist(), np.split(by_column, starts)[1:], strict=True)
    }
    if in_frame:
        typed = {table.name(at): (own, _typed(cells, schema.dtype(at))) for at, (own, cells) in changes.items()}
        return _frames.with_cells(X, typed)
    if table.container == "sparse":
        filled = _sparse.summed(table.matrix)
        if changes:  # only stored cells can be gaps, so the structure stays as it is
            filled[rows[by_column], columns[by_column]] = np.concatenate([cells for _, cells in changes.values()])
        return filled.asformat(X.format)
    if table.container == "sequences":
        letters = np.array(list(X)).view("U1").reshape(len(source), -1)
        for site, (places, cells) in changes.items():
            letters[places, site] = cells
        return _as_sequences(letters)
    return _fill_array(X, source, changes)
