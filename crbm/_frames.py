"""Single columns of pandas and Polars frames and of object arrays, in and out. Neither library is imported first."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib import import_module
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from ._types import Array, Column, Label, plain

LIBRARIES = ("pandas", "polars")


class Cells(NamedTuple):
    values: Array  # numbers, or codes into `labels`; NaN for a gap
    labels: list[Label] | None
    dtype: str  # a NumPy dtype's name, "text", or "category" if the labels were declared


def library_of(X: object) -> str | None:
    loaded = (name for name in LIBRARIES if name in sys.modules)
    return next((name for name in loaded if isinstance(X, getattr(sys.modules[name], "DataFrame", ()))), None)


def column_names(frame: Any) -> dict[Column, None]:
    names = dict.fromkeys(plain(name) for name in frame.columns)
    if len(names) < frame.shape[1]:
        raise ValueError("The frame has two columns of the same name. Rename one.")
    if odd := [name for name in names if not isinstance(name, str | int)]:
        raise ValueError(f"Column names must be strings or integers, but one is {odd[0]!r}.")
    return names


def in_order(labels: Sequence[Label]) -> list[Label]:
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


def _refuse(name: Column, kind: object) -> TypeError:
    return TypeError(
        f"Column {name!r} holds {kind}, which cannot be modelled: each argument must be a string or a real number. "
        "Drop the column, or turn it into numbers (a date into its year or weekday, say)."
    )


def _is_gap(cell: object) -> bool:
    return cell is None or type(cell).__name__ in ("NAType", "NaTType") or cell != cell


def _is_label(cell: object) -> bool:
    return isinstance(cell, str | Number | np.bool_) and not isinstance(cell, complex)


def read_objects(cells: list[Any], name: Column) -> Cells:
    numbering: dict[Any, int] = {}
    try:
        numbers = np.array([numbering.setdefault(cell, len(numbering)) for cell in cells])
    except TypeError:
        raise _refuse(name, "lists or other containers") from None
    distinct = [plain(cell) for cell in numbering if not _is_gap(cell)]
    if odd := [cell for cell in distinct if not _is_label(cell)]:
        raise _refuse(name, f"values of type {type(odd[0]).__name__}")
    if not any(isinstance(cell, str) for cell in distinct):
        values = np.array([np.nan if _is_gap(cell) else float(cell) for cell in numbering])
        dtype = np.array(distinct).dtype
        return Cells(values[numbers], None, dtype.name if dtype.kind in "bi" else "float64")
    labels = in_order(distinct)
    codes = {label: code for code, label in enumerate(labels)}
    return Cells(np.array([codes.get(cell, np.nan) for cell in numbering], np.float32)[numbers], labels, "text")


def read_column(series: Any, name: Column) -> Cells:
    return _read_pandas(series, name) if hasattr(series, "iloc") else _read_polars(series, name)


def _read_pandas(series: Any, name: Column) -> Cells:
    dtype = series.dtype
    if dtype.name == "category":
        labels = [plain(label) if _is_label(label) else str(label) for label in dtype.categories]
        codes = series.cat.codes.to_numpy()
        return Cells(np.where(codes < 0, np.nan, codes).astype(np.float32), labels, "category")
    if dtype.kind in "mMc":
        raise _refuse(name, f"values of type {dtype}")
    if dtype.kind not in "biuf":
        return read_objects(series.tolist(), name)
    if isinstance(dtype, np.dtype):
        return Cells(series.to_numpy(), None, dtype.name)
    return Cells(
        series.to_numpy(np.float64, na_value=np.nan),
        None,
        getattr(dtype, "numpy_dtype", np.dtype(float)).name,
    )


def _read_polars(series: Any, name: Column) -> Cells:
    polars, dtype = sys.modules["polars"], series.dtype
    if isinstance(dtype, polars.Enum):
        return Cells(series.to_physical().cast(polars.Float32).to_numpy(), dtype.categories.to_list(), "category")
    if not (dtype.is_numeric() or dtype == polars.Boolean):
        return read_objects(series.to_list(), name)
    own = np.dtype(float) if dtype.is_decimal() else series.clear().to_numpy().dtype
    return Cells(
        (series.cast(polars.Float64) if series.has_nulls() or dtype.is_decimal() else series).to_numpy(),
        None,
        own.name,
    )


def make_frame(library: str, columns: dict[Column, Array], categories: dict[Column, list[Label]]) -> Any:
    """Columns named in `categories` get a categorical dtype with those labels."""
    module = import_module(library)
    if library == "pandas":
        frame = module.DataFrame(
            {name: cells.tolist() if cells.dtype == object else cells for name, cells in columns.items()}
        )
        return (
            frame.astype({name: module.CategoricalDtype(labels) for name, labels in categories.items()})
            if categories
            else frame
        )
    frame = module.DataFrame(
        {str(name): cells.tolist() if cells.dtype == object else cells for name, cells in columns.items()},
        strict=False,
    )
    texts = {str(name): module.Enum(labels) for name, labels in categories.items() if isinstance(labels[0], str)}
    return frame.cast(texts)


def with_cells(frame: Any, changes: dict[Column, tuple[Array, Array]]) -> Any:
    """A copy of the frame with new values at some rows of some columns. A dtype changes only if it cannot hold them."""
    if not hasattr(frame, "iloc"):
        return frame.with_columns(_polars_with(frame[name], *change) for name, change in changes.items())
    frame = frame.copy()
    for name, change in changes.items():
        frame[name] = _pandas_with(frame[name], *change)
    return frame


def _pandas_with(series: Any, rows: Array, values: Array) -> Any:
    if series.dtype.name == "category":
        known = {label if _is_label(label) else str(label): label for label in series.cat.categories}
        series = series.cat.add_categories(in_order(list(set(values.tolist()) - set(known))))
        values = np.array([known.get(value, value) for value in values.tolist()], object)
    elif series.dtype.kind in "biuf" and isinstance(values[0], str):
        series = series.astype(object)
    elif series.dtype.kind in "biuf":
        dtype = getattr(series.dtype, "numpy_dtype", series.dtype)
        values = (values if dtype.kind == "f" else values.astype(float).round()).astype(dtype)
    cells = series.array.copy()
    cells[rows] = values
    return type(series)(cells, series.index, series.dtype)


def _polars_with(series: Any, rows: Array, values: Array) -> Any:
    polars = sys.modules["polars"]
    cells = np.array(series.to_list(), object)
    cells[rows] = values.astype(float).round().astype(int) if series.dtype.is_integer() else values
    filled = polars.Series(series.name, cells.tolist(), strict=False)
    if series.dtype == polars.Null or (series.dtype.is_numeric() and filled.dtype == polars.String):
        return filled
    restored = filled.cast(series.dtype, strict=False)
    return filled if restored.has_nulls() else restored
