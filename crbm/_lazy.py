"""Rows that are not in memory: memory maps, and Dask arrays, which are computed when asked for."""

from __future__ import annotations

import mmap
from typing import Any

import numpy as np

from ._types import Array

BUFFER_BYTES = 2**26  # of such rows held at a time


def count_buffer_rows(matrix: Any) -> int:
    row_bytes = matrix.shape[1] * matrix.dtype.itemsize + 32  # with the indices that shuffle it
    return max(BUFFER_BYTES // row_bytes, 1)


def is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


class LazyMatrix:
    """Any read computes whole chunks of the array, so this reads ahead, and remembers rows that were far apart."""

    def __init__(self, array: Any) -> None:
        self._array, self.shape, self.dtype = array, array.shape, array.dtype
        self._buffer_rows = count_buffer_rows(array)
        self._first, self._ahead = 0, np.empty(0)
        self._scattered: dict[int, Array] = {}

    def __getitem__(self, rows: slice | Array) -> Array:
        return self._run(rows.start, rows.stop) if isinstance(rows, slice) else self._gather(rows)

    def _run(self, start: int, stop: int) -> Array:
        if not self._first <= start <= stop <= self._first + len(self._ahead):
            self._ahead = np.empty(0)  # so that two are never held
            self._first, self._ahead = start, self._array[start : max(stop, start + self._buffer_rows)].compute()
        return self._ahead[start - self._first : stop - self._first]

    def _gather(self, rows: Array) -> Array:
        if self.shape[0] <= self._buffer_rows:
            return self._run(0, self.shape[0])[rows]
        self._ahead, most = np.empty(0), min(self._buffer_rows // 2, 2**14)
        if len(rows) > most:
            return self._array[rows].compute()
        if len(self._scattered) + len(rows) > most:
            self._scattered.clear()
        if new := sorted(set(rows.tolist()) - self._scattered.keys()):
            self._scattered.update(zip(new, self._array[new].compute(), strict=True))
        return np.array([self._scattered[row] for row in rows.tolist()])
