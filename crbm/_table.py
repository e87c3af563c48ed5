"""Whatever the user passes as rows, seen as one matrix of numbers in which text is coded and gaps are NaN."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _frames, _lazy, _sparse
from ._alphabets import read_sequences
from ._types import Array, Column, Label

CHUNK_CELLS = 2**23  # handed to the core at a time
CACHED_CELLS = 2**17  # worked on by NumPy at a time, so that its temporaries stay in cache


class Table(NamedTuple):
    matrix: Any  # a 2-D array of real numbers, a LazyMatrix, or a CSR matrix
    container: str  # "array", "sparse", "objects", "sequences", "pandas" or "polars"
    labels: dict[int, list[Label]]  # for each coded column, what its codes stand for
    names: tuple[Column, ...] | None = None  # a frame's columns
    dtypes: tuple[str, ...] = ()  # of a frame's or object array's columns, as `_frames.Cells` names them

    @property
    def is_lazy(self) -> bool:
        return isinstance(self.matrix, _lazy.LazyMatrix)

    @property
    def is_streamed(self) -> bool:
        """Whether the rows are outside memory, and too many to bring in at once."""
        outside = self.is_lazy or _lazy.is_mapped(self.matrix)
        return outside and self.matrix.shape[0] > _lazy.count_buffer_rows(self.matrix)

    def name(self, column: int) -> Column:
        return column if self.names is None else self.names[column]

    def overlaps(self, array: Array) -> bool:
        cells = self.matrix.data if self.container == "sparse" else self.matrix
        return self.is_lazy or np.may_share_memory(array, cells)  # a lazy matrix may be computed from anything

    def chunks(self, n_cells: int = CACHED_CELLS) -> Iterator[slice]:
        n_rows, n_columns = self.matrix.shape
        return cut(n_rows, n_cells // n_columns)

    def dense(self, rows: slice | Array) -> Array:
        block = self.matrix[rows]
        return block.toarray() if self.container == "sparse" else block


def cut(total: int, most: int) -> Iterator[slice]:
    step = max(most, 1)
    return (slice(start, min(start + step, total)) for start in range(0, total, step))


def as_table(
    X: Any, wanted: Sequence[Column] | None = None, absent: Column | None = None, alphabet: str | None = None
) -> Table:
    """Of a frame, only the `wanted` columns are read, in that order, and the `absent` one is read as gaps.

    Sequences are coded in `alphabet`, or else in the one that their letters suggest.
    """
    if type(X) is np.ndarray:
        return _from_array(X, alphabet)
    if library := _frames.library_of(X):
        return _from_frame(X, library, wanted, absent)
    if _is_a(X, "scipy.sparse", "sparray") or _is_a(X, "scipy.sparse", "spmatrix"):
        _check_numbers(X)
        return Table(_sparse.as_csr(X), "sparse", {})
    if _is_a(X, "dask.array", "Array"):
        return _from_dask(X)
    if _is_a(X, "crbm._alignments", "Alignment"):
        raise ValueError("X is an alignment's names and sequences together. Pass its .sequences.")
    return _from_array(_as_array(X), alphabet)


def _is_a(X: object, module: str, name: str) -> bool:
    """Without importing the module: if nobody has, X is not from it."""
    return isinstance(X, getattr(sys.modules.get(module), name, ()))


def _as_array(X: Any) -> Array:
    if _is_a(X, "numpy.ma", "MaskedArray"):
        gap = np.array(np.nan, np.float32 if X.dtype.kind in "biuf" else object)
        return np.where(X.mask, gap, X.data) if X.mask.any() else np.asarray(X)
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError("X must be a table, but its rows differ in length.") from error
    if not array.ndim:
        raise ValueError(f"Expected a 2-D array, a data frame or a list of rows, but got a {type(X).__name__}.")
    # NumPy turns the numbers in a list into text if any cell is text.
    return np.array(X, object) if array.dtype.kind == "U" else array


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        hint = " Reshape your data with X.reshape(1, -1) if it is one row, or use embed." * (len(shape) == 1)
        raise ValueError(f"Expected a 2-D array of rows and columns, but got shape {shape}.{hint}")
    if not shape[0]:
        raise ValueError(f"X has no rows: found 0 sample(s) (shape={shape}) while a minimum of 1 is required.")
    if not shape[1]:
        raise ValueError(f"X has no columns: found 0 feature(s) (shape={shape}) while a minimum of 1 is required.")


def _check_numbers(matrix: Any) -> None:
    _check_shape(matrix.shape)
    if matrix.dtype.kind == "c":
        raise ValueError("Complex data not supported: units take real values.")
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"X has dtype {matrix.dtype}, which cannot be modelled. Convert it to numbers or to str.")


def _from_array(array: Array, alphabet: str | None) -> Table:
    if array.dtype.kind not in "UOT":
        _check_numbers(array)
        return Table(array, "array", {})
    if array.ndim == 1 and len(array) and isinstance(array[0], str):
        codes, alphabet = read_sequences(array.tolist(), alphabet)
        return Table(codes, "sequences", dict(enumerate([list(alphabet)] * codes.shape[1])))
    _check_shape(array.shape)
    columns = (_frames.read_objects(column.tolist(), name) for name, column in enumerate(array.T))
    table = _from_columns(columns, "objects", None)
    return table if table.labels else Table(table.matrix, "array", {})


def _from_dask(X: Any) -> Table:
    if np.isnan(X.shape).any():
        raise ValueError("The Dask array's size is unknown. Call X.compute_chunk_sizes() first.")
    _check_numbers(X)
    if _is_a(X._meta, "numpy.ma", "MaskedArray"):
        X = sys.modules["dask.array"].ma.filled(X.astype(np.result_type(X.dtype, np.float32)), np.nan)
    return Table(_lazy.LazyMatrix(X), "array", {})


def _from_frame(frame: Any, library: str, wanted: Sequence[Column] | None, absent: Column | None) -> Table:
    _check_shape(frame.shape)
    present = _frames.column_names(frame)
    names = tuple(present if wanted is None else wanted)
    if missing := [name for name in names if name not in present and name != absent]:
        raise ValueError(f"The frame lacks columns that the model was fitted with: {missing[:10]}.")
    if names == tuple(present) and (matrix := _frames.read_uniform(frame)) is not None:
        return Table(matrix, library, {}, names, (matrix.dtype.name,) * len(names))
    gaps = _frames.Cells(np.full(len(frame), np.nan, np.float32), None, "float32")
    columns = (gaps if name == absent else _frames.read_column(frame[name], name) for name in names)
    return _from_columns(columns, library, names)


def _from_columns(columns: Iterable[_frames.Cells], container: str, names: tuple[Column, ...] | None) -> Table:
    values, labels, dtypes = zip(*columns, strict=True)
    coded = {column: each for column, each in enumerate(labels) if each is not None}
    return Table(np.stack(values).T, container, coded, names, dtypes)
