"""Choosing each column's units from the data and the `visible` parameter."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ._schema import BINARY, CATEGORICAL, GAUSSIAN, KINDS, Schema
from ._source import TOLERANCE
from ._table import Table
from ._types import Array, Label, plain

MOST_NUMBER_LABELS = 20  # distinct whole numbers in a frame's column that is still categorical
MOST_RARE_LABELS = 100
MOST_LABELS = 10_000
ROWS_TO_SEE_ALL_LABELS = 200  # in the first chunk of partial_fit


class _Profile:
    """What is in each column, gathered a chunk at a time."""

    def __init__(self, table: Table) -> None:
        n_columns = table.matrix.shape[1]
        self.table = table
        self.lows, self.highs = np.full(n_columns, np.inf), np.full(n_columns, -np.inf)
        self.whole, self.two_valued = np.ones(n_columns, bool), np.ones(n_columns, bool)
        for chunk in table.chunks():
            self._add(table.dense(chunk))
        if (infinite := (self.lows == -np.inf) | (self.highs == np.inf)).any():
            name = table.name(int(infinite.argmax()))
            raise ValueError(f"Column {name!r} holds infinity, which cannot be modelled; write a gap as NaN.")

    def _add(self, block: Array) -> None:
        own_lows, own_highs = np.fmin.reduce(block), np.fmax.reduce(block)
        lows, highs = np.fmin(self.lows, own_lows), np.fmax(self.highs, own_highs)
        if self.two_valued.any():
            self.two_valued &= ~((block > own_lows) & (block < own_highs)).any(axis=0)
            for ends in (self.lows, self.highs, own_lows, own_highs):
                self.two_valued &= ~((ends > lows) & (ends < highs))
        if block.dtype.kind == "f" and self.whole.any():
            self.whole &= ~(block > np.floor(block)).any(axis=0)
        self.lows, self.highs = lows, highs

    def levels(self, columns: Array) -> list[float] | None:
        """All the numbers in these columns together, if there are at most two."""
        ends = np.unique([self.lows[columns], self.highs[columns]])
        ends = ends[np.isfinite(ends)]
        return ends.tolist() if self.two_valued[columns].all() and len(ends) <= 2 else None

    def is_probability(self, columns: Array) -> bool:
        return bool(self.lows[columns].min() >= -TOLERANCE and self.highs[columns].max() <= 1 + TOLERANCE)

    def distinct(self, column: int) -> list[Label]:
        cells = self.table.matrix[:, [column]]
        values = np.unique(cells.toarray() if self.table.container == "sparse" else cells)
        values = values[~np.isnan(values)].tolist()
        return [int(value) for value in values] if self.whole[column] else values

    def moments(self, columns: Array, weights: Array | None) -> tuple[Array, Array]:
        """Means and standard deviations, summed within each column's range so that no offset or scale costs digits."""
        middles = self.lows[columns] / 2 + self.highs[columns] / 2
        spans = self.highs[columns] - middles
        spans[spans == 0] = 1
        sums = np.zeros((3, len(columns)))
        for chunk in self.table.chunks():
            block = self.table.dense(chunk)
            values = np.subtract(block if len(columns) == block.shape[1] else block[:, columns], middles, dtype=float)
            values /= spans
            row_weights = np.ones(len(values)) if weights is None else weights[chunk].astype(float)
            gaps = np.isnan(values)
            sums[0] += row_weights.sum()
            if gaps.any():
                sums[0] -= np.einsum("r,rc->c", row_weights, gaps)
                values[gaps] = 0
            sums[1] += np.einsum("r,rc->c", row_weights, values)
            sums[2] += np.einsum("r,rc->c", row_weights, np.square(values, out=values))
        mean, square = sums[1:] / np.maximum(sums[0], 1e-300)
        deviations = np.sqrt(np.maximum(square - mean**2, 0))
        return middles + spans * mean, spans * np.where(deviations > 1e-7, deviations, 1)


def declarations(visible: Any, schema: Schema) -> dict[int, str | list[Label]]:
    """The `visible` parameter by column number, without the columns left to "auto"."""
    if not isinstance(visible, Mapping):
        return {} if visible == "auto" else dict.fromkeys(range(len(schema)), visible)
    places = {name: column for column, name in enumerate(schema.names or ())}
    return {
        places[name] if name in places else schema.index(name): kind
        if isinstance(kind, str)
        else [plain(label) for label in kind]
        for name, kind in visible.items()
        if not isinstance(kind, str) or kind != "auto"
    }


def plain_schema(table: Table) -> Schema:
    """The schema of a table that holds only 0 and 1, and the start of any other."""
    container = "array" if table.container == "sparse" else table.container
    schema = Schema.uniform(BINARY, table.matrix.shape[1])
    return replace(schema, names=table.names, container=container, dtypes=table.dtypes or ("float32",))


class _Detector:
    def __init__(self, table: Table, first_chunk: bool) -> None:
        self.table, self.first_chunk = table, first_chunk
        self.profile = _Profile(table)
        self.schema = plain_schema(table)
        self.per_column = table.container not in ("array", "sparse")
        self.all_probabilities = not table.labels and self.profile.is_probability(np.arange(len(self.schema)))

    def where(self, columns: Array) -> str:
        return "X" if len(columns) > 1 else f"Column {self.table.name(int(columns[0]))!r}"

    def refuse_ambiguity(self, columns: Array, reason: str) -> None:
        if self.first_chunk:
            raise ValueError(
                f"{self.where(columns)} {reason}, so its units are ambiguous, and the first call of partial_fit fixes "
                "them. Pass `visible`, or a larger first chunk."
            )

    def guess(self, columns: Array) -> str:
        profile, first = self.profile, int(columns[0])
        if first in self.table.labels:
            self.refuse_identifier(first)
            return "categorical"
        levels = profile.levels(columns)
        if levels == []:
            raise ValueError(f"{self.where(columns)} has only gaps. Drop it, or give its units in `visible`.")
        if levels is not None and len(levels) == 1:
            self.refuse_ambiguity(columns, f"holds only {levels[0]:g}")
        if levels in ([-1], [-1, 1]):
            return "spin"
        whole = profile.whole[columns].all()
        if profile.is_probability(columns) and (whole or self.all_probabilities or not self.per_column):
            return "binary"
        if levels is not None and len(levels) == 2:
            return "binary"
        if self.per_column and whole and len(profile.distinct(first)) <= MOST_NUMBER_LABELS:
            if len(self.table.matrix) < ROWS_TO_SEE_ALL_LABELS:
                self.refuse_ambiguity(columns, "holds a few whole numbers")
            return "categorical"
        if whole and not self.per_column and self.table.matrix.shape[0] > 1:
            self.refuse_ambiguity(columns, "holds whole numbers")
            warnings.warn(
                "X holds whole numbers, which are taken as Gaussian. If they are grey levels, counts or labels, "
                "X / 255, X > 0 or visible='categorical' will fit better. Pass visible='gaussian' to keep this.",
                stacklevel=2,
            )
        return "gaussian"

    def refuse_identifier(self, column: int) -> None:
        codes = self.table.matrix[:, column]
        counts = np.unique(codes[~np.isnan(codes)], return_counts=True)[1]
        if len(counts) > MOST_RARE_LABELS and 2 * (counts <= 2).sum() > len(counts):
            raise ValueError(
                f"Column {self.table.name(column)!r} has {len(counts)} labels, most of them seen once or twice, so it "
                "looks like an identifier or free text. Drop it, or declare it 'categorical' in `visible`."
            )

    def assign(self, columns: Array, kind: str) -> None:
        self.schema.kinds[columns] = KINDS.index(kind)
        if kind == "categorical":
            for column in columns.tolist():
                self.set_labels(column, self.table.labels.get(column) or self.profile.distinct(column))
        elif coded := [column for column in columns.tolist() if column in self.table.labels]:
            raise ValueError(
                f"Column {self.table.name(coded[0])!r} holds labels, so it cannot be {kind}. Make it 'categorical'."
            )
        elif kind == "spin":
            self.schema.offsets[columns], self.schema.scales[columns] = -1, 2
        elif kind == "binary":
            self.set_levels(columns)

    def set_labels(self, column: int, labels: list[Label]) -> None:
        if not 0 < len(labels) <= MOST_LABELS:
            raise ValueError(
                f"Column {self.table.name(column)!r} has {len(labels)} labels, but a categorical column takes from 1 "
                f"to {MOST_LABELS}."
            )
        self.schema.kinds[column] = CATEGORICAL
        self.schema.labels[column] = labels

    def set_levels(self, columns: Array) -> None:
        """Columns that are neither probabilities nor two numbers are left as 0/1, for reading to refuse by name."""
        levels = self.profile.levels(columns)
        if self.profile.is_probability(columns):
            self.schema.fractional[columns] = not self.profile.whole[columns].all()
        elif levels is not None and len(levels) == 2:
            self.schema.offsets[columns], self.schema.scales[columns] = levels[0], levels[1] - levels[0]
        elif len(columns) > 1 and self.profile.two_valued[columns].all():
            for column in columns:
                self.set_levels(column[None])

    def scale_reals(self, weights: Array | None) -> None:
        schema, profile = self.schema, self.profile
        real = np.flatnonzero((schema.kinds == GAUSSIAN) & (profile.lows <= profile.highs))
        if not len(real):
            return
        if self.table.matrix.shape[0] == 1:
            raise ValueError("X has 1 sample, which is too few to find the scale of real columns. Pass more rows.")
        schema.offsets[real], schema.scales[real] = profile.moments(real, weights)
        schema.lows[real], schema.highs[real] = profile.lows[real], profile.highs[real]
        schema.whole[real] = profile.whole[real]


def detect_schema(table: Table, visible: Any, weights: Array | None, first_chunk: bool) -> Schema:
    detector = _Detector(table, first_chunk)
    schema = detector.schema
    declared = declarations(visible, schema)
    groups: dict[str, list[int]] = {}
    for column in range(len(schema)):
        kind = declared.get(column, "auto")
        if isinstance(kind, str):
            groups.setdefault(kind, []).append(column)
        else:
            detector.set_labels(column, kind)
    for kind, members in groups.items():
        for columns in np.reshape(members, (-1, 1) if detector.per_column else (1, -1)):
            detector.assign(columns, detector.guess(columns) if kind == "auto" else kind)
    detector.scale_reals(weights)
    wide = table.matrix.dtype.itemsize > 4 and (schema.kinds == GAUSSIAN).any()
    return replace(schema, dtypes=table.dtypes or ("float64" if wide else "float32",))
