"""Rows that are not in memory: memory maps, and Dask arrays, which are computed when asked for."""

from __future__ import annotations

import mmap
import weakref
from functools import cached_property
from typing import IO, Any

import numpy as np

from ._types import Array

BUFFER_BYTES = 2**26  # of such rows held at a time
MOST_BUFFERS_AHEAD = 4  # which takes in a chunk of Dask's default size


def count_buffer_rows(matrix: Any) -> int:
    row_bytes = matrix.shape[1] * matrix.dtype.itemsize + 32  # with the indices that shuffle it
    return max(BUFFER_BYTES // row_bytes, 1)


def is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


class LazyMatrix:
    """The rows of a Dask array. Any read computes whole chunks, so the way to read depends on the order.

    Runs of rows are read ahead, to the end of a chunk. A shuffle would compute every chunk for every buffer of rows,
    so the first request for scattered rows writes them all to a temporary file, which lasts as long as this object.
    """

    def __init__(self, array: Any) -> None:
        self._array, self.shape, self.dtype = array, array.shape, array.dtype
        self._buffer_rows = count_buffer_rows(array)
        self._chunk_ends = np.cumsum(array.chunks[0])
        self._first, self._ahead = 0, np.empty(0)

    def __getitem__(self, rows: slice | Array) -> Array:
        if isinstance(rows, slice):
            return self._run(rows.start, rows.stop)
        # Mapped anew each time, so that the pages which were read do not stay in this process.
        return np.asarray(np.memmap(self._file, self.dtype, "r", shape=self.shape))[rows]

    def _from(self, start: int) -> Array:
        """The rows in memory from `start` on, at least one."""
        if not self._first <= start < self._first + len(self._ahead):
            ends = self._chunk_ends[self._chunk_ends > start + self._buffer_rows // 16]  # several, if small
            stop = min(ends[0] if len(ends) else self.shape[0], start + MOST_BUFFERS_AHEAD * self._buffer_rows)
            self._ahead = np.empty(0)  # so that two are never held
            self._first, self._ahead = start, self._array[start:stop].compute()
        return self._ahead[start - self._first :]

    def _run(self, start: int, stop: int) -> Array:
        parts: list[Array] = []
        while start < stop:
            parts.append(self._from(start)[: stop - start].copy())  # a view would hold on to all the rows ahead
            start += len(parts[-1])
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    @cached_property
    def _file(self) -> IO[bytes]:
        import tempfile

        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        n_written, row_bytes = 0, self.shape[1] * self.dtype.itemsize
        while n_written < self.shape[0]:
            n_written += file.write(np.ascontiguousarray(self._from(n_written), self.dtype).data) // row_bytes
        file.flush()
        self._ahead = np.empty(0)
        return file
