"""Whatever the user passes as rows, seen as one matrix of numbers in which text is coded and gaps are NaN."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _frames
from ._types import Array, Column, Label

CHUNK_CELLS = 2**23  # converted or checked at a time


class Table(NamedTuple):
    matrix: Any  # a 2-D array of real numbers, or a CSR matrix
    container: str  # "array", "sparse", "objects", "sequences", "pandas" or "polars"
    labels: dict[int, list[Label]]  # for each coded column, what its codes stand for
    names: tuple[Column, ...] | None = None  # a frame's columns
    dtypes: tuple[str, ...] = ()  # of a frame's or object array's columns, as `_frames.read_column` names them

    def name(self, column: int) -> Column:
        return column if self.names is None else self.names[column]

    def chunks(self) -> Iterator[slice]:
        n_rows, n_columns = self.matrix.shape
        return cut(n_rows, CHUNK_CELLS // n_columns)

    def dense(self, rows: slice | Array) -> Array:
        block = self.matrix[rows]
        return block.toarray() if self.container == "sparse" else np.asarray(block)


def cut(total: int, most: int) -> Iterator[slice]:
    step = max(most, 1)
    return (slice(start, min(start + step, total)) for start in range(0, total, step))


def as_table(X: Any, wanted: Sequence[Column] | None = None, absent: Column | None = None) -> Table:
    """Of a frame, only the `wanted` columns are read, in that order. The `absent` one may be left out."""
    if type(X) is np.ndarray:
        return _from_array(X)
    if library := _frames.library_of(X):
        return _from_frame(X, library, wanted, absent)
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X):
        return _from_sparse(X)
    if hasattr(X, "mask") and isinstance(X, np.ma.MaskedArray):
        return _from_array(
            np.where(np.ma.getmaskarray(X), np.array(np.nan, np.float32 if X.dtype.kind in "biuf" else object), X.data)
        )
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError("X must be a table, but its rows differ in length.") from error
    # NumPy would turn the numbers in a list into text if any cell is text.
    return _from_array(np.array(X, object) if array.dtype.kind == "U" and array.ndim == 2 else array)


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        hint = " Reshape your data with X.reshape(1, -1) if it is one row, or use embed." * (len(shape) == 1)
        raise ValueError(f"Expected a 2-D array of rows and columns, but got shape {shape}.{hint}")
    if not shape[0]:
        raise ValueError(f"X has no rows: found 0 sample(s) (shape={shape}) while a minimum of 1 is required.")
    if not shape[1]:
        raise ValueError(f"X has no columns: found 0 feature(s) (shape={shape}) while a minimum of 1 is required.")


def _check_real(dtype: np.dtype[Any]) -> None:
    if dtype.kind == "c":
        raise ValueError("Complex data not supported: units take real values.")
    if dtype.kind not in "biuf":
        raise ValueError(f"X has dtype {dtype}, which cannot be modelled. Use numbers or text labels.")


def _from_array(array: Array) -> Table:
    if array.ndim == 1 and len(array) and array.dtype.kind in "UOT" and isinstance(array[0], str):
        from ._alphabets import read_sequences

        codes, alphabet = read_sequences(array.tolist())
        return Table(codes, "sequences", {site: list(alphabet) for site in range(codes.shape[1])})
    _check_shape(array.shape)
    if array.dtype.kind not in "UOT":
        _check_real(array.dtype)
        return Table(array, "array", {})
    columns = [_frames.read_objects(column.tolist(), name) for name, column in enumerate(array.T)]
    table = _from_columns(columns, len(array), "objects", None)
    return table if table.labels else Table(table.matrix, "array", {})


def _from_sparse(X: Any) -> Table:
    _check_shape(X.shape)
    _check_real(X.dtype)
    if X.format == "csr":  # whose indices the core checks as it reads
        return Table(X, "sparse", {})
    if X.format in ("csc", "bsr"):  # SciPy's conversions trust the indices
        X = X.copy()
        X.check_format()
    return Table(X.tocsr(), "sparse", {})


def _from_frame(frame: Any, library: str, wanted: Sequence[Column] | None, absent: Column | None) -> Table:
    _check_shape(frame.shape)
    present = _frames.column_names(frame)
    names = tuple(present if wanted is None else wanted)
    if missing := [name for name in names if name not in present and name != absent]:
        raise ValueError(f"The frame lacks columns that the model was fitted with: {missing[:10]}.")
    gaps = _frames.Cells(np.full(len(frame), np.nan), None, "float32")
    columns = (_frames.read_column(frame[name], name) if name in present else gaps for name in names)
    return _from_columns(columns, len(frame), library, names)


def _from_columns(
    columns: Iterable[_frames.Cells], n_rows: int, container: str, names: tuple[Column, ...] | None
) -> Table:
    values, labels, dtypes = zip(*columns, strict=True)
    matrix = np.empty((len(values), n_rows), np.result_type(*{column.dtype for column in values}))
    np.stack(values, out=matrix)
    coded = {column: each for column, each in enumerate(labels) if each is not None}
    return Table(matrix.T, container, coded, names, dtypes)
