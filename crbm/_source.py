"""A table read under a schema: blocks of rows for the core, and the reason whenever one does not fit."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np

from . import _core, _recode, _sparse
from ._schema import CATEGORICAL, SPIN, Schema
from ._table import CACHED_CELLS, CHUNK_CELLS, Table, as_table, cut
from ._types import Array, Column
from ._warn import warn

TOLERANCE = 1e-6  # how far outside [0, 1] a probability may stray by rounding
FARTHEST = 1e15  # standard deviations; see read_reals in csrc/units/shared.h
SPARSE_CHUNK_ROWS = 2**16


def read(X: Any, schema: Schema, what: str = "X", absent: Column | None = None) -> Source:
    """The `absent` column may hold anything, or be left out of a frame: it is neither refused nor a gap."""
    table = as_table(X, schema.names, absent if schema.names else None, schema.alphabet)
    if (width := table.matrix.shape[1]) != len(schema):
        if table.container == "sequences":
            raise ValueError(f"The sequences have {width} sites, but the model has {len(schema)}.")
        raise ValueError(f"{what} has {width} features, but RBM is expecting {len(schema)} features as input.")
    return Source(table, schema, None if absent is None else schema.index(absent))


def _as_bytes_if_exact(cells: Array) -> Array:
    with np.errstate(invalid="ignore"):
        small = cells.astype(np.uint8)
    return small if np.array_equal(small, cells) else cells


class Source:
    def __init__(self, table: Table, schema: Schema, ignored: int | None = None) -> None:
        self.table, self.schema = table, schema
        self.has_gaps = False  # among the rows checked so far
        self.gap_share = 0.0  # at most this share of the rows have gaps, once training has counted them
        self.has_unknown_labels = False
        self.takes_means = False  # so that spins may lie between their two values
        self._grid = schema.grid if schema.recoded and not table.labels else None
        self._recoders = {
            column: _recode.for_column(table, column, schema.labels.get(column))
            for column in (() if self._grid else sorted({*table.labels, *schema.recoded}))
            if column != ignored and table.labels.get(column) != schema.labels.get(column)
        }
        if ignored is not None:
            self._recoders[ignored] = lambda cells: schema.offsets[ignored]

        # What the core can read in place, if anything.
        matrix = table.matrix
        is_ready = isinstance(matrix, np.ndarray) and self._is_as_given(matrix)
        self._ready: Array | None = matrix if is_ready else None
        self._csr = _sparse.Compressed.of(matrix, ignored) if table.container == "sparse" and schema.is_plain else None

        self.dense_chunk_rows = max(CHUNK_CELLS // len(schema), 1)
        self.chunk_rows = SPARSE_CHUNK_ROWS if self._csr else self.dense_chunk_rows  # how many to ask for at a time

    def __len__(self) -> int:
        return self.table.matrix.shape[0]

    @property
    def reads_in_place(self) -> bool:
        """Whether any rows can be handed to the core without copying them."""
        return self._ready is not None or self._csr is not None

    def chunks(self) -> Iterator[slice]:
        return cut(len(self), self.chunk_rows)

    def cells(self, which: slice | Array) -> Array:
        """Dense rows in the user's order and scale, with the schema's codes for labels, that the core can read."""
        if self._ready is not None:
            return self._ready[which]
        block = self.table.dense(which)
        if self._is_as_given(block):
            return block
        cells = self._grid(block) if self._grid else block.astype(self._type_for(block.dtype), "C")
        for column, recoder in self._recoders.items():
            cells[:, column] = recoder(block[:, column])
        return cells

    def _is_as_given(self, block: Array) -> bool:
        return not (self._grid or self._recoders) and _core.is_readable(block)

    def _type_for(self, dtype: np.dtype[Any]) -> type:
        if np.can_cast(dtype, np.uint8) and not self._recoders:
            return np.uint8
        # The core computes in float32, so more digits matter only until the offsets are taken off.
        fits = np.can_cast(dtype, np.float32) or dtype.kind != "f"
        return np.float32 if fits and self.schema.scaling is None else np.float64

    def rows(self, which: slice | Array) -> _core.Rows:
        if self._csr:
            return self._csr.rows(which)
        if self._ready is not None and not isinstance(which, slice):
            return _core.Rows.dense(self._ready, self.schema.scaling, which)
        return _core.Rows.dense(self.cells(which), self.schema.scaling)

    def units(self, which: slice | Array) -> Array:
        """Dense rows as the core's columns, with NaN for gaps and unknown labels."""
        schema, cells = self.schema, self.cells(which)
        values = cells if schema.scaling is None else ((cells - schema.offsets) / schema.scales)[:, schema.order]
        units = values.astype(np.float32, order="C")
        if schema.labels:
            units[self.unknown_labels(cells)[:, schema.order]] = np.nan
        return units

    def unknown_labels(self, cells: Array) -> Array:
        """Where `cells` has a label that is not the schema's."""
        schema = self.schema
        if not schema.labels:
            return np.zeros(cells.shape, bool)
        return (schema.kinds == CATEGORICAL) & ((cells < 0) | (cells >= schema.n_labels) | (cells > np.floor(cells)))

    def for_many_passes(self) -> Source:
        """The same rows, converted once instead of on every pass, unless they are a large matrix."""
        if self.reads_in_place or (self.table.container in ("array", "sparse") and len(self) > self.chunk_rows):
            return self
        source = copy(self)
        chunks = self.table.chunks(CHUNK_CELLS // 4)
        source._ready = np.concatenate([_as_bytes_if_exact(self.cells(chunk)) for chunk in chunks])
        return source

    def in_memory(self, rows: Array) -> Source:
        """Some rows of a streamed table."""
        return Source(self.table._replace(matrix=self.table.dense(rows)), self.schema)

    def check(self, found: int, chunk: slice) -> None:
        """Raise if what the core found in these rows is more than the schema allows."""
        self.has_gaps |= bool(found & _core.GAPS)
        if found & _core.BAD_INDEX:
            raise ValueError("The sparse matrix changed while it was being read.")
        if not found & ~self.schema.harmless:
            return
        suspects = _sparse.rows_outside_unit_range(self.table.matrix, chunk) if self._csr else np.r_[chunk]
        for part in cut(len(suspects), CACHED_CELLS // len(self.schema)):
            rows = suspects[part]
            # A run of rows is far cheaper to read from a lazy table than the same rows by number.
            self._check_cells(self.cells(rows if self._csr else slice(rows[0], rows[-1] + 1)).astype(float), rows)

    def _describe(self, wrong: Array, rows: Array) -> tuple[int, str]:
        """The first wrong cell's column, and the start of a sentence about it."""
        place, column = np.argwhere(wrong)[0].tolist()
        row = int(rows[place])
        cell = self.table.dense(slice(row, row + 1))[0, column].item()
        value = self.table.labels[column][int(cell)] if column in self.table.labels else cell
        return column, f"Column {self.schema.name(column)!r} holds {value!r} in row {row}"

    def _check_cells(self, cells: Array, rows: Array) -> None:
        schema = self.schema
        if (wrong := np.isinf(cells)).any():
            raise ValueError(f"{self._describe(wrong, rows)[1]}. Infinity cannot be modelled; write a gap as NaN.")
        with np.errstate(over="ignore"):
            values = (cells - schema.offsets) / schema.scales
        beyond_ends = abs(values - 0.5) - 0.5
        if not self.takes_means and (wrong := schema.has_levels & (abs(beyond_ends) > TOLERANCE)).any():
            column, start = self._describe(wrong, rows)
            low, high = schema.values_of(column)
            raise ValueError(
                f"{start}, but its units take only {low:.15g} and {high:.15g}. "
                "Use those two values, or fit with visible='gaussian' or 'categorical'."
            )
        stray = (schema.kinds <= SPIN) & (beyond_ends > TOLERANCE)
        mostly_stray = 2 * stray.sum(axis=1) > (abs(values) > 0).sum(axis=1)
        if (wrong := stray & (~schema.fractional | mostly_stray[:, None])).any():
            column, start = self._describe(wrong, rows)
            low, high = schema.values_of(column)
            way_out = "Pass what transform gives" if self.takes_means else "Rescale it, or fit with visible='gaussian'"
            raise ValueError(f"{start}, but its units are binary and take values in [{low:g}, {high:g}]. {way_out}.")
        if (wrong := (schema.kinds != CATEGORICAL) & (abs(values) > FARTHEST)).any():
            raise ValueError(
                f"{self._describe(wrong, rows)[1]}, which is too far from the training data to compute with. "
                "If it stands for a gap, write NaN."
            )
        if not self.has_unknown_labels and (unknown := self.unknown_labels(cells)).any():
            self.has_unknown_labels = True
            warn(
                f"{self._describe(unknown, rows)[1]}, a label that was neither seen in training nor declared. "
                "It has probability 0, and is otherwise treated as missing."
            )
