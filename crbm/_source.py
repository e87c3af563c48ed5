"""A table read under a schema: blocks of rows for the core, and the reason whenever one does not fit."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from . import _core
from ._schema import CATEGORICAL, SPIN, Schema
from ._table import CHUNK_CELLS, Table, as_table, cut
from ._types import Array, Column, Label

TOLERANCE = 1e-6  # how far outside [0, 1] a probability may stray by rounding
UNKNOWN = -1  # the code of a label that the schema does not have
FARTHEST = 1e15  # standard deviations; see read_reals in csrc/units/shared.h


def read(X: Any, schema: Schema, what: str = "X", absent: Column | None = None) -> Source:
    if schema.container == "sequences" and np.ndim(X) == 1 and len(X) and isinstance(next(iter(X)), str):
        from ._alphabets import read_sequences  # with the model's alphabet, which a few rows may not reveal

        codes, _ = read_sequences(list(X), "".join(map(str, schema.labels[0])))
        table = Table(codes, "sequences", dict.fromkeys(range(codes.shape[1]), schema.labels[0]))
    else:
        table = as_table(X, schema.names, absent)
    if table.matrix.shape[1] != len(schema):
        raise ValueError(
            f"{what} has {table.matrix.shape[1]} features, but RBM is expecting {len(schema)} features as input."
        )
    return Source(table, schema)


def _lookup(values: list[Label], labels: list[Label]) -> Array:
    """The code of each value, then NaN for a gap."""
    codes = {label: code for code, label in enumerate(labels)}
    return np.array([*(codes.get(value, UNKNOWN) for value in values), np.nan], np.float32)


class Source:
    def __init__(self, table: Table, schema: Schema) -> None:
        self.table, self.schema = table, schema
        self.has_gaps = False  # among the rows checked so far
        self.gap_share = 0.0  # at most this share of the rows have gaps, once training has counted them
        self.has_unknown_labels = False
        self.takes_means = False  # so that spins may lie between their two values
        self._recoders = {
            column: recoder for column in {*table.labels, *schema.recoded} if (recoder := self._recoder(column))
        }
        self._csr: tuple[Array, Array, Array] | None = None
        matrix = table.matrix
        if table.container == "sparse" and schema.is_plain:
            values = matrix.data if _core.is_readable(matrix.data) else matrix.data.astype(np.float32)
            # Wide indices are clipped first, so that a bad one stays bad.
            indices = matrix.indices if matrix.indices.dtype == np.int32 else matrix.indices.clip(-1, len(schema))
            self._csr = (
                values,
                np.ascontiguousarray(indices, np.int32),
                np.ascontiguousarray(matrix.indptr, np.int64),
            )
            if len(matrix.indptr) != len(self) + 1 or len(indices) != len(values):
                raise ValueError("The sparse matrix is malformed: its arrays do not match its shape.")
        elif table.container == "sparse":
            matrix.copy().check_format()
        self._direct = isinstance(matrix, np.ndarray) and not self._recoders and _core.is_readable(matrix)
        self.dense_chunk_rows = max(CHUNK_CELLS // len(schema), 1)
        self.chunk_rows = 2**16 if self._csr else self.dense_chunk_rows  # how many to ask for at a time

    def __len__(self) -> int:
        return self.table.matrix.shape[0]

    def _recoder(self, column: int) -> Callable[[Array], Array] | None:
        schema, given = self.schema, self.table.labels.get(column)
        wanted = schema.labels.get(column)
        if given is None:
            assert wanted is not None

            def by_value(cells: Array) -> Array:
                values, places = np.unique(cells, return_inverse=True)
                return np.where(np.isnan(cells), np.nan, _lookup(values.tolist(), wanted)[places])

            return by_value
        if given == wanted:
            return None
        if wanted is None and (text := [label for label in given if isinstance(label, str)]):
            raise ValueError(f"Column {schema.name(column)!r} holds the text {text[0]!r}, but its units take numbers.")
        lookup = np.array([*given, np.nan], float) if wanted is None else _lookup(given, wanted)
        return lambda cells: lookup[np.nan_to_num(cells, nan=-1).astype(np.intp)]

    def cells(self, which: slice | Array) -> Array:
        """Dense rows in the user's order and scale, with the schema's codes for labels, that the core can read."""
        block = self.table.dense(which)
        if not self._recoders and _core.is_readable(block):
            return block
        dtype = block.dtype.newbyteorder("=")
        if self._recoders or dtype not in (np.uint8, np.bool_):
            exact = dtype.itemsize <= 2 or dtype == np.float32 or (self.schema.scaling is None and dtype.kind != "f")
            dtype = np.dtype(np.float32 if exact and not self.table.labels else np.float64)
        cells = np.array(block, dtype, order="C")
        for column, recoder in self._recoders.items():
            cells[:, column] = recoder(block[:, column])
        return cells

    def rows(self, which: slice | Array) -> _core.Rows:
        if self._csr:
            values, indices, starts = self._csr
            if isinstance(which, slice):
                return _core.Rows.sparse(values, indices, starts[which.start : which.stop + 1], len(self.schema))
            return _core.Rows.sparse(values, indices, starts, len(self.schema), which)
        if self._direct and not isinstance(which, slice):
            return _core.Rows.dense(self.table.matrix, self.schema.scaling, which)
        return _core.Rows.dense(self.cells(which), self.schema.scaling)

    @property
    def reads_in_place(self) -> bool:
        """Whether any rows can be handed to the core without copying them."""
        return self._direct or self._csr is not None

    def ignore(self, column: int) -> None:
        """Whatever the column holds, read it as a value that is valid, so that it is neither refused nor a gap."""
        self._recoders[column] = lambda cells: np.full(len(cells), self.schema.offsets[column])
        self._csr, self._direct, self.chunk_rows = None, False, self.dense_chunk_rows

    def chunks(self) -> Iterator[slice]:
        return cut(len(self), self.chunk_rows)

    def for_many_passes(self) -> Source:
        """The same rows, recoded once if that would otherwise be done on every pass."""
        if (not self._recoders and self.table.container in ("array", "sparse")) or self._direct:
            return self
        if isinstance(self.table.matrix, np.memmap) or self.table.container == "sparse":
            return self
        labels = {column: self.schema.labels[column] for column in self.schema.recoded}
        matrix = np.concatenate([self.cells(chunk) for chunk in self.chunks()])
        return Source(self.table._replace(matrix=matrix, labels=labels), self.schema)

    def check(self, found: int, chunk: slice) -> None:
        """Raise if what the core found in these rows is more than the schema allows."""
        self.has_gaps |= bool(found & _core.GAPS)
        if found & _core.BAD_INDEX:
            raise ValueError("The sparse matrix is malformed: it has an index outside its shape.")
        if found & ~self.schema.harmless:
            for part in cut(chunk.stop - chunk.start, CHUNK_CELLS // 8 // len(self.schema)):
                self._check_cells(slice(chunk.start + part.start, chunk.start + part.stop))

    def unknown_labels(self, cells: Array) -> Array:
        """Where `cells` has a label that is not the schema's."""
        unknown = np.zeros(cells.shape, bool)
        for column, labels in self.schema.labels.items():
            codes = cells[:, column]
            unknown[:, column] = (codes < 0) | (codes >= len(labels)) | (codes > np.floor(codes))
        return unknown

    def _check_cells(self, rows: slice) -> None:
        schema, cells = self.schema, self.cells(rows).astype(np.float64)

        def locate(wrong: Array) -> tuple[int, str]:
            row, column = np.argwhere(wrong)[0].tolist()
            cell = self.table.dense(slice(rows.start + row, rows.start + row + 1))[0, column].item()
            value = self.table.labels[column][int(cell)] if column in self.table.labels else cell
            return column, f"Column {schema.name(column)!r} holds {value!r} in row {rows.start + row}"

        if np.isinf(cells).any():
            raise ValueError(f"{locate(np.isinf(cells))[1]}. Infinity cannot be modelled; write a gap as NaN.")
        values = (cells - schema.offsets) / schema.scales
        off_level = np.minimum(abs(values), abs(values - 1)) > TOLERANCE
        if (wrong := schema.has_levels & off_level & (not self.takes_means)).any():
            column, place = locate(wrong)
            low, high = schema.values_of(column)
            raise ValueError(
                f"{place}, but its units take only {low:g} and {high:g}. "
                "Use those two values, or fit with visible='gaussian' or 'categorical'."
            )
        stray = (schema.kinds <= SPIN) & (abs(values - 0.5) > 0.5 + TOLERANCE)
        mostly_stray = 2 * stray.sum(axis=1) > (abs(values) > 0).sum(axis=1)
        if (wrong := stray & (~schema.fractional | mostly_stray[:, None])).any():
            column, place = locate(wrong)
            low, high = schema.values_of(column)
            raise ValueError(
                f"{place}, but its units are binary and take values in [{low:g}, {high:g}]. "
                "Rescale it, or fit with visible='gaussian'."
            )
        if (wrong := (schema.kinds != CATEGORICAL) & (abs(values) > FARTHEST)).any():
            raise ValueError(f"{locate(wrong)[1]}, which is too far from the training data to compute with.")
        if not self.has_unknown_labels and (unknown := self.unknown_labels(cells)).any():
            self.has_unknown_labels = True
            warnings.warn(
                f"{locate(unknown)[1]}, a label that was neither seen in training nor declared. "
                "It has probability 0, and is otherwise treated as missing.",
                stacklevel=2,
            )

    def units(self, which: slice | Array) -> Array:
        """Dense rows as the core's columns, with NaN for gaps and unknown labels."""
        cells = self.cells(which)
        values = np.where(self.unknown_labels(cells), np.nan, (cells - self.schema.offsets) / self.schema.scales)
        return values[:, self.schema.order].astype(np.float32)
