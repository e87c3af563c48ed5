"""SciPy's sparse formats as CSR that is safe to read. SciPy's own loops trust the indices, and crash on bad ones."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._types import Array


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(f"The sparse matrix is malformed: {fault}.")


def _check_indices(indices: Array, n_values: int, limit: int) -> None:
    _require(indices.shape == (n_values,) and indices.dtype.kind in "iu", "it needs one whole index for each value")
    unsigned = indices.view(indices.dtype.str.replace("i", "u"))  # in which a negative index is a large one
    _require(
        not n_values or unsigned.max() < min(limit, np.iinfo(indices.dtype).max + 1),
        "it has an index outside its shape",
    )


def _check(X: Any) -> None:
    if X.format == "coo":
        for indices, limit in zip(X.coords, X.shape, strict=True):
            _check_indices(indices, len(X.data), limit)
    elif X.format in ("csr", "csc", "bsr"):
        shape = np.floor_divide(X.shape, X.blocksize) if X.format == "bsr" else X.shape
        (n_lines, limit), starts = shape[::-1] if X.format == "csc" else shape, X.indptr
        _require(starts.shape == (n_lines + 1,), "indptr does not match its shape")
        _require(
            starts[0] == 0 and starts[-1] <= len(X.data) and (starts[:-1] <= starts[1:]).all(),
            "indptr must rise from 0 to the number of values",
        )
        _check_indices(X.indices, len(X.data), limit)


def as_csr(X: Any) -> Any:
    _check(X)
    csr = X.tocsr()
    if csr is not X:
        _check(csr)
    # The core adds repeated entries as numbers, where SciPy makes True of True + True.
    return summed(csr) if csr.dtype == bool and not csr.has_canonical_format else csr


def summed(csr: Any) -> Any:
    """A copy with one entry for each stored cell."""
    csr = csr.copy()
    csr.sum_duplicates()
    return csr


def rows_outside_unit_range(csr: Any, rows: slice) -> Array:
    entries = summed(csr[rows]).tocoo()
    return rows.start + np.unique(entries.row[(entries.data < 0) | (entries.data > 1)]).astype(np.int64)


class Compressed(NamedTuple):
    """A CSR matrix in the types that the core reads."""

    values: Array
    indices: Array
    starts: Array
    width: int

    @classmethod
    def of(cls, csr: Any, zeroed_column: int | None) -> Compressed:
        values = csr.data if _core.is_readable(csr.data) else csr.data.astype(np.float32)
        if zeroed_column is not None:
            values = np.where(csr.indices == zeroed_column, False, values)
        indices, starts = np.ascontiguousarray(csr.indices, np.int32), np.ascontiguousarray(csr.indptr, np.int64)
        return cls(values, indices, starts, csr.shape[1])

    def rows(self, which: slice | Array) -> _core.Rows:
        if isinstance(which, slice):
            return _core.Rows.sparse(self.values, self.indices, self.starts[which.start : which.stop + 1], self.width)
        return _core.Rows.sparse(self.values, self.indices, self.starts, self.width, which)
