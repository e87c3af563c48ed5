"""From a table's cells to a schema's codes for its labels."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ._table import CACHED_CELLS, Table, cut
from ._types import Array, Label

UNKNOWN = -1  # the code of a label that the schema does not have
MOST_GRID_CELLS = 2**22

Recoder = Callable[[Array], Array]


def _codes_of_numbers(labels: list[Label], cells: Array) -> Array:
    # A declared 0.1 must match the float32 that stands for it.
    numbers = np.array([np.nan if isinstance(x, str) else x for x in labels], "f" if cells.dtype == "f" else float)
    codes = np.argsort(numbers)
    nearest = codes.take(numbers[codes].searchsorted(cells), mode="clip")
    return np.where(numbers[nearest] == cells, nearest, np.where(np.isnan(cells), np.nan, UNKNOWN))


def _look_up(meanings: list[Any], codes: Array) -> Array:
    return np.array([*meanings, np.nan])[np.fmin(codes, len(meanings), dtype=float).astype(np.intp)]


def for_column(table: Table, column: int, wanted: list[Label] | None) -> Recoder:
    """`wanted` is None for a column of numbers, and so is the table's list of labels. One of them is a list."""
    given = table.labels.get(column)
    if given is None:
        return partial(_codes_of_numbers, wanted or [])
    if wanted is not None:
        codes = {label: code for code, label in enumerate(wanted)}
        return partial(_look_up, [codes.get(label, UNKNOWN) for label in given])
    if text := [label for label in given if isinstance(label, str)]:
        raise ValueError(f"Column {table.name(column)!r} holds the text {text[0]!r}, but its units take numbers.")
    return partial(_look_up, given)


class Grid(NamedTuple):
    """Recodes all the columns of a matrix at once, which is possible if their labels are small whole numbers."""

    codes: Array  # (columns, each whole number from `low` on); the first and the last are no label
    low: int

    @classmethod
    def of(cls, labels: Mapping[int, list[Label]], n_columns: int) -> Grid | None:
        every: set[Any] = set().union(*labels.values())
        if len(labels) < n_columns or not all(isinstance(label, int) and abs(label) < 2**23 for label in every):
            return None
        low, high = min(every) - 1, max(every) + 1
        if n_columns * (high - low) > MOST_GRID_CELLS:
            return None
        codes = np.full((n_columns, high - low + 1), UNKNOWN, np.float32)
        for column, own in labels.items():
            codes[column, np.array(own) - low] = range(len(own))
        return cls(codes, low)

    def __call__(self, block: Array) -> Array:
        n_columns, span = self.codes.shape
        zeros, codes = np.arange(n_columns) * span - self.low, np.empty(block.shape, np.float32)
        for rows in cut(len(block), CACHED_CELLS // 4 // n_columns):
            cells = block[rows].astype(np.promote_types(block.dtype, np.int32))
            cells.clip(self.low, self.low + span - 1, out=cells)
            with np.errstate(invalid="ignore"):
                whole = cells.astype(np.intp)
            self.codes.take(whole + zeros, out=codes[rows], mode="clip")
            if cells.dtype.kind == "f":
                codes[rows][whole != cells] = UNKNOWN
                codes[rows][np.isnan(cells)] = np.nan
        return codes
