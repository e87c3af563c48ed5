"""Single columns of pandas and Polars frames and of object arrays, in and out. Neither library is imported first."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from importlib import import_module
from importlib.util import find_spec
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from ._schema import CATEGORY_DTYPES
from ._types import Array, Column, Label, plain

LIBRARIES = ("pandas", "polars")
PLAIN = "plain"  # in place of a library, to get a PlainFrame


class ColumnTypeError(TypeError, ValueError):
    """A ValueError like every other refusal of data, and the TypeError that scikit-learn expects."""


class Cells(NamedTuple):
    values: Array  # numbers, or codes into `labels`; NaN for a gap
    labels: list[Label] | None
    dtype: str  # a NumPy dtype's name, or one of LABEL_DTYPES

    def decoded(self) -> Array:
        """The cells themselves, of a column without gaps."""
        if self.labels is None:
            return self.values
        is_text = any(isinstance(label, str) for label in self.labels)
        return np.array(self.labels, object if is_text else None)[self.values.astype(np.intp)]


class PlainFrame:
    """Columns that are already Cells, which the command line passes so that it never waits for pandas to load."""

    def __init__(self, columns: dict[Column, Cells]) -> None:
        self._cells, self.columns = columns, list(columns)
        self.shape = max((len(cells.values) for cells in columns.values()), default=0), len(columns)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, name: Column) -> Cells:
        return self._cells[name]


def library_of(X: object) -> str | None:
    if isinstance(X, PlainFrame):
        return "pandas"  # for the model's new rows, since only its columns can be named by numbers
    loaded = (name for name in LIBRARIES if name in sys.modules)
    return next((name for name in loaded if isinstance(X, getattr(sys.modules[name], "DataFrame", ()))), None)


def column_names(frame: Any) -> dict[Column, None]:
    names = dict.fromkeys(map(plain, np.asarray(frame.columns, object).tolist()))
    if len(names) < frame.shape[1]:
        raise ValueError("The frame has two columns of the same name. Rename one.")
    if odd := [name for name in names if not isinstance(name, str | int)]:
        raise ValueError(f"Column names must be strings or integers, but one is {odd[0]!r}. Rename it.")
    return names


def _is_pandas(frame_or_series: Any) -> bool:
    return hasattr(frame_or_series, "iloc")


def _in_order(labels: Iterable[Label]) -> list[Label]:
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


def _as_label(cell: object) -> Label:
    """Anything but a string or a plain number, such as an interval from `pandas.cut`, goes by its text."""
    cell = plain(cell)
    return cell if isinstance(cell, str | int | float) else str(cell)


# Reading


def _refuse(name: Column, kind: object) -> ColumnTypeError:
    return ColumnTypeError(
        f"Column {name!r} holds {kind}, which cannot be modelled: each argument must be a string or a real number. "
        "Drop the column, or turn it into numbers (a date into its year or weekday, say)."
    )


def is_gap(cell: object) -> bool:
    return cell is None or type(cell).__name__ in ("NAType", "NaTType") or bool(cell != cell)


def read_objects(cells: list[Any], name: Column) -> Cells:
    try:
        meanings = dict.fromkeys(cells, np.nan)
    except TypeError:
        raise _refuse(name, "lists or other containers") from None
    distinct = [cell for cell in meanings if not is_gap(cell)]
    types = set(map(type, distinct))
    for kind in types:
        if not issubclass(kind, str | Number | np.bool_) or issubclass(kind, complex | np.timedelta64):
            raise _refuse(name, f"values of type {kind.__name__}")
    if any(issubclass(kind, str) for kind in types):
        labels = _in_order(set(map(_as_label, distinct)))
        codes = {label: code for code, label in enumerate(labels)}
        meanings.update((cell, codes[_as_label(cell)]) for cell in distinct)
        return Cells(np.fromiter(map(meanings.get, cells), np.float32, len(cells)), labels, "text")
    meanings.update((cell, float(cell)) for cell in distinct)
    dtype = np.array(distinct).dtype
    values = np.fromiter(map(meanings.get, cells), float, len(cells))
    return Cells(values, None, dtype.name if dtype.kind in "biu" else "float64")


def read_uniform(frame: Any) -> Array | None:
    """A pandas frame of one plain numeric dtype is an array already, and slow to read column by column."""
    if not _is_pandas(frame):
        return None
    dtype, *others = set(frame.dtypes)
    return frame.to_numpy() if not others and isinstance(dtype, np.dtype) and dtype.kind in "biuf" else None


def read_column(series: Any, name: Column) -> Cells:
    if isinstance(series, Cells):
        return series
    return _read_pandas(series, name) if _is_pandas(series) else _read_polars(series, name)


def _read_pandas(series: Any, name: Column) -> Cells:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return Cells(series.to_numpy(), None, dtype.name)
    if dtype.name == "category":
        codes, labels = series.array.codes, list(map(_as_label, dtype.categories))
        return Cells(np.where(codes < 0, np.float32(np.nan), codes), labels, CATEGORY_DTYPES[bool(dtype.ordered)])
    if dtype.kind in "mMc":
        raise _refuse(name, f"values of type {dtype}")
    if dtype.kind in "biuf":
        return Cells(series.to_numpy(float, na_value=np.nan), None, np.dtype(dtype.type).name)
    return read_objects(series.tolist(), name)


def _read_polars(series: Any, name: Column) -> Cells:
    polars, dtype = sys.modules["polars"], series.dtype
    if isinstance(dtype, polars.Enum):
        return Cells(series.to_physical().cast(polars.Float32).to_numpy(), dtype.categories.to_list(), "category")
    if dtype.is_decimal() or dtype == polars.Int128:
        return Cells(series.cast(polars.Float64).to_numpy(), None, "float64")
    if not (dtype.is_numeric() or dtype == polars.Boolean):
        return read_objects(series.to_list(), name)
    if series.has_nulls():
        return Cells(series.cast(polars.Float64).to_numpy(), None, series.clear().to_numpy().dtype.name)
    values = series.to_numpy()
    return Cells(values, None, values.dtype.name)


# Writing


def _make_series(module: Any, name: Column, cells: Cells) -> Any:
    values: Any = cells.decoded()
    values = values.tolist() if values.dtype == object else values
    labels = cells.labels if cells.dtype in CATEGORY_DTYPES else None
    if module.__name__ == "pandas":
        return module.Categorical(values, labels, ordered=cells.dtype == "ordered category") if labels else values
    dtype = module.Enum(labels) if labels and all(isinstance(label, str) for label in labels) else None
    return module.Series(str(name), values, dtype, strict=False)


def _is_installed(library: str) -> bool:
    return bool(sys.modules.get(library) or find_spec(library))


def make_frame(library: str, columns: dict[Column, Cells]) -> Any:
    if library == PLAIN:
        return PlainFrame(columns)
    if not _is_installed(library):  # a saved model may be used where only the other one is
        library = next(filter(_is_installed, LIBRARIES), library)
    module = import_module(library)
    series = {name: _make_series(module, name, cells) for name, cells in columns.items()}
    return module.DataFrame(series if library == "pandas" else list(series.values()))


def with_cells(frame: Any, changes: dict[Column, tuple[Array, Array]]) -> Any:
    """A copy of the frame with new values at some rows of some columns. A dtype changes only if it cannot hold them."""
    if isinstance(frame, PlainFrame):  # it stands for a file, into which only the changes are written
        return changes
    if not _is_pandas(frame):
        return frame.with_columns([_polars_with(frame[name], *change) for name, change in changes.items()])
    frame = frame.copy()
    for name, change in changes.items():
        frame[name] = _pandas_with(frame[name], *change)
    return frame


def as_dtype(values: Array, dtype: np.dtype[Any]) -> Array:
    """The nearest numbers that a numeric dtype can hold."""
    if dtype.kind in "iu":
        most = np.nextafter(np.iinfo(dtype).max + 1.0, 0)  # 2**63 - 1 itself would round up, and overflow
        return values.astype(float).round().clip(np.iinfo(dtype).min, most).astype(dtype)
    return (values.astype(float).round() if dtype.kind == "b" else values).astype(dtype)


def has_text(values: Array) -> bool:
    return values.dtype == object and any(isinstance(value, str) for value in values)


def _pandas_with(series: Any, rows: Array, values: Array) -> Any:
    dtype = series.dtype
    if dtype.name == "category":
        own = {_as_label(category): category for category in dtype.categories}
        if new := set(values.tolist()) - own.keys():
            dtype = series.cat.add_categories(_in_order(new)).dtype
        values = np.array([own.get(value, value) for value in values.tolist()], object)
    elif (dtype.kind in "biuf") == has_text(values):  # text for numbers or the reverse, as where all cells were gaps
        dtype = np.dtype(object)
    elif dtype.kind in "biuf":
        values = as_dtype(values, np.dtype(dtype.type))
    cells = series.to_numpy(dtype if isinstance(dtype, np.dtype) else object, copy=True)
    cells[rows] = values
    return type(series)(cells, series.index, dtype)


def _polars_with(series: Any, rows: Array, values: Array) -> Any:
    polars, dtype = sys.modules["polars"], series.dtype
    new = polars.Series(series.name, values.tolist(), strict=False)
    fitting = (new.round() if dtype.is_integer() and new.dtype.is_float() else new).cast(dtype, strict=False)
    is_blank_text = dtype == polars.String and series.null_count() == len(series)  # how an empty CSV column is read
    if not (fitting.has_nulls() or is_blank_text):
        new = fitting
    # Not every dtype can be scattered into, but all can be gathered from.
    picks = np.arange(len(series))
    picks[rows] = len(series) + np.arange(len(rows))
    return polars.concat([series.cast(new.dtype), new]).gather(picks)
