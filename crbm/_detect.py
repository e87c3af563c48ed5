"""Choosing each column's units from the data and the `visible` parameter."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ._profile import Profile
from ._schema import BINARY, CATEGORICAL, GAUSSIAN, KINDS, Schema
from ._table import Table
from ._types import Array, Label, plain_list
from ._warn import warn

MOST_NUMBER_LABELS = 20  # distinct whole numbers in a frame's column that is still categorical
MOST_RARE_LABELS = 100
MOST_LABELS = 10_000
ROWS_TO_SEE_ALL_LABELS = 200  # in the first chunk of partial_fit


def declarations(visible: Any, schema: Schema) -> dict[int, str | list[Label]]:
    """The `visible` parameter by column number, without the columns left to "auto"."""
    if not isinstance(visible, Mapping):
        return {} if visible == "auto" else dict.fromkeys(range(len(schema)), visible)
    declared = {
        schema.index(name): kind if isinstance(kind, str) else plain_list(kind) for name, kind in visible.items()
    }
    return {column: kind for column, kind in declared.items() if kind != "auto"}


def plain_schema(table: Table) -> Schema:
    """The schema of a table that holds only 0 and 1, and the start of any other."""
    container = "array" if table.container == "sparse" else table.container
    schema = Schema.uniform(BINARY, table.matrix.shape[1])
    return replace(schema, names=table.names, container=container, dtypes=table.dtypes or ("float32",))


class _Detector:
    def __init__(self, table: Table, first_chunk: bool) -> None:
        self.table, self.first_chunk, self.n_rows = table, first_chunk, table.matrix.shape[0]
        self.schema = plain_schema(table)
        self.is_matrix = table.container in ("array", "sparse")

    @cached_property
    def profile(self) -> Profile:
        """A pass over the table, which columns with declared labels do not need."""
        return Profile(self.table)

    @cached_property
    def per_column(self) -> bool:
        """A frame of probabilities or of just two numbers is typed whole, so a constant column goes with the rest."""
        if self.is_matrix or self.table.labels:
            return not self.is_matrix
        every = np.arange(len(self.schema))
        return not (self.profile.is_probability(every) or self.profile.levels(every))

    def where(self, columns: Array) -> str:
        return "X" if len(columns) > 1 else f"Column {self.table.name(int(columns[0]))!r}"

    def refuse_ambiguity(self, columns: Array, reason: str) -> None:
        if self.first_chunk:
            raise ValueError(
                f"{self.where(columns)} {reason}, so its units are ambiguous, and the first call of partial_fit fixes "
                "them. Pass `visible`, or a larger first chunk."
            )

    def guess(self, columns: Array) -> None:
        profile, first = self.profile, int(columns[0])
        if first in self.table.labels:
            self.refuse_identifier(first)
            return self.assign(columns, "categorical")
        empty = columns[profile.lows[columns] > profile.highs[columns]]
        if len(empty) == len(columns) or (len(empty) and not self.is_matrix):
            where = self.where(empty if self.is_matrix else empty[:1])
            raise ValueError(f"{where} has only gaps. Drop it, or give its units in `visible`.")
        levels, whole = profile.levels(columns) or [], profile.whole[columns].all()
        if len(levels) == 1:
            self.refuse_ambiguity(columns, f"holds only {levels[0]:g}")
        if levels in ([-1], [-1, 1]):
            return self.assign(columns, "spin")
        if profile.is_probability(columns) and (whole or not self.per_column):
            return self.assign(columns, "binary")
        if len(levels) == 2:
            return self.set_levels(columns, *levels)
        if whole and self.per_column:
            (labels,) = profile.distinct(columns, MOST_NUMBER_LABELS)
            if len(labels) <= MOST_NUMBER_LABELS:
                if self.n_rows < ROWS_TO_SEE_ALL_LABELS:
                    self.refuse_ambiguity(columns, "holds a few whole numbers")
                return self.set_labels(first, labels)
        elif whole and self.n_rows > 1:
            self.refuse_ambiguity(columns, "holds whole numbers")
            warn(
                "X holds whole numbers, which are taken as Gaussian. If they are grey levels, counts or labels, "
                "X / 255, X > 0 or visible='categorical' will fit better. Pass visible='gaussian' to keep this."
            )
        return self.assign(columns, "gaussian")

    def refuse_identifier(self, column: int) -> None:
        if len(self.table.labels[column]) <= MOST_RARE_LABELS:
            return
        codes = self.table.matrix[:, column]
        counts = np.unique(codes[~np.isnan(codes)], return_counts=True)[1]
        if len(counts) > MOST_RARE_LABELS and 2 * (counts <= 2).sum() > len(counts):
            raise ValueError(
                f"Column {self.table.name(column)!r} has {len(counts)} labels, most of them seen once or twice, so it "
                "looks like an identifier or free text. Drop it, or declare it 'categorical' in `visible`."
            )

    def assign(self, columns: Array, kind: str) -> None:
        self.schema.kinds[columns] = KINDS.index(kind)
        if kind == "categorical" and int(columns[0]) in self.table.labels:  # such a column is never in a group
            self.set_labels(int(columns[0]), self.table.labels[int(columns[0])])
        elif kind == "categorical":
            for column, labels in zip(columns.tolist(), self.profile.distinct(columns, MOST_LABELS), strict=True):
                self.set_labels(column, labels)
        elif coded := [column for column in columns.tolist() if column in self.table.labels]:
            raise ValueError(
                f"Column {self.table.name(coded[0])!r} holds labels, so it cannot be {kind}. Make it 'categorical'."
            )
        elif kind == "spin":
            self.schema.offsets[columns], self.schema.scales[columns] = -1, 2
        elif kind == "binary":
            self.set_binary(columns)

    def set_labels(self, column: int, labels: list[Label]) -> None:
        if not 0 < len(labels) <= MOST_LABELS:
            raise ValueError(
                f"Column {self.table.name(column)!r} has {len(labels)} labels{' or more' * bool(labels)}, but a "
                f"categorical column takes from 1 to {MOST_LABELS}. Drop it, or list its labels in `visible`."
            )
        if large := [label for label in labels if isinstance(label, int) and abs(label) >= 2**53]:
            raise ValueError(
                f"Column {self.table.name(column)!r} has a label near {large[0]:.3g}, where whole numbers can no "
                "longer be told apart. Convert the column to text."
            )
        self.schema.kinds[column] = CATEGORICAL
        self.schema.labels[column] = labels

    def set_levels(self, columns: Array, low: float, high: float) -> None:
        schema = self.schema
        schema.lows[columns], schema.highs[columns] = low, high
        schema.offsets[columns], schema.scales[columns] = low, high - low

    def set_binary(self, columns: Array) -> None:
        """Columns that are neither probabilities nor two numbers are left as 0/1, for reading to refuse by name."""
        levels = self.profile.levels(columns)
        if self.profile.is_probability(columns):
            self.schema.fractional[columns] = not self.profile.whole[columns].all()
        elif levels is not None and len(levels) == 2:
            self.set_levels(columns, *levels)
        elif len(columns) > 1 and self.profile.two_valued[columns].all():
            for column in columns:
                self.set_binary(column[None])

    def scale_reals(self, weights: Array | None) -> None:
        if not (self.schema.kinds == GAUSSIAN).any():
            return
        schema, profile = self.schema, self.profile
        real = np.flatnonzero((schema.kinds == GAUSSIAN) & (profile.lows <= profile.highs))
        if not len(real):
            return
        if self.n_rows == 1:
            raise ValueError("X has 1 sample, which is too few to find the scale of real columns. Pass more rows.")
        schema.offsets[real], schema.scales[real] = profile.moments(real, weights)
        schema.lows[real], schema.highs[real] = profile.lows[real], profile.highs[real]
        schema.whole[real] = profile.whole[real]


def _array_dtype(table: Table, schema: Schema) -> str:
    """float32, unless real columns came with more digits than that holds."""
    real, dtype = (schema.kinds == GAUSSIAN) & np.isfinite(schema.lows), table.matrix.dtype
    large = np.maximum(-schema.lows[real], schema.highs[real]) > 2**24
    return "float64" if not np.can_cast(dtype, np.float32) and (large | (dtype.kind == "f")).any() else "float32"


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
            if kind == "auto":
                detector.guess(columns)
            else:
                detector.assign(columns, kind)
    if table.container == "sequences" and not schema.has_one_alphabet:
        raise ValueError(
            "The sites of an alignment share one alphabet, so `visible` must give them all the same letters. "
            "For other labels, pass each row as a list."
        )
    detector.scale_reals(weights)
    return replace(schema, dtypes=table.dtypes or (_array_dtype(table, schema),))
