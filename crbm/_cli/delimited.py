"""Rows as CSV or TSV text. Every number reads back as itself, and no label can act as a formula."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from .._frames import Cells, PlainFrame, read_objects
from .._table import cut
from .._types import Array, Column
from .cells import spelled, whole_as_integers

CELLS_AT_ONCE = 2**21


def _series(column: Array | Cells, separator: str) -> pl.Series:
    if not isinstance(column, Cells):
        column = read_objects(column.tolist(), 0) if column.dtype.kind in "OU" else Cells(column, None, "")
    values = column.values
    if column.labels:
        return pl.Series(spelled(column.labels, separator)).gather(values.astype(np.uint32))
    if values.dtype.kind == "b":
        return pl.Series(["False", "True"]).gather(values.astype(np.uint32))
    if values.dtype.kind == "f":
        values = whole_as_integers(values.astype(np.float32 if values.itemsize <= 4 else np.float64, copy=False))
    return pl.Series(np.ascontiguousarray(values, values.dtype.newbyteorder("=")))


def pieces(rows: Array | PlainFrame, header: Sequence[Column] | None, separator: str) -> Iterator[bytes | memoryview]:
    if header:
        yield (separator.join(spelled(header, separator)) + "\n").encode()
    for part in cut(len(rows), max(CELLS_AT_ONCE // int(np.prod(rows.shape[1:])), 1000)):
        if isinstance(rows, PlainFrame):
            columns = [rows[name]._replace(values=rows[name].values[part]) for name in rows.columns]
        else:
            columns = list(rows[part].reshape(part.stop - part.start, -1).T)
        frame = pl.DataFrame({str(place): _series(column, separator) for place, column in enumerate(columns)})
        frame.write_csv(text := io.BytesIO(), include_header=False, separator=separator, quote_style="never")
        yield text.getbuffer()
