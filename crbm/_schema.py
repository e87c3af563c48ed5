"""How the user's columns correspond to the core's units."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from . import _core
from ._model import Block, Slots
from ._types import Array, Column, Label

if TYPE_CHECKING:
    from ._recode import Grid

KINDS = ("binary", "spin", "categorical", "gaussian")
BINARY, SPIN, CATEGORICAL, GAUSSIAN = range(4)
CONTAINERS = ("array", "objects", "sequences", "pandas", "polars")
CATEGORY_DTYPES = ("category", "ordered category")
LABEL_DTYPES = ("text", *CATEGORY_DTYPES)
_UNITS = np.array([_core.BINARY, _core.BINARY, _core.CATEGORICAL, _core.GAUSSIAN])


@dataclass(frozen=True, eq=False)
class Schema:
    """Arrays have an entry for each of the user's columns. A unit's value is (cell - offset) / scale."""

    kinds: Array  # indices into KINDS
    offsets: Array
    scales: Array
    fractional: Array  # binary columns in which training met values between 0 and 1
    lows: Array  # the training range of a Gaussian column, or the two levels of a binary one; else infinite
    highs: Array
    whole: Array  # Gaussian columns that held only whole numbers
    labels: dict[int, list[Label]] = field(default_factory=dict)
    names: tuple[Column, ...] | None = None
    container: str = "array"  # what new rows come back as
    dtypes: tuple[str, ...] = ("float32",)  # one for an array, or one for each column

    @classmethod
    def uniform(cls, kind: int, n_columns: int) -> Schema:
        """Columns of one kind, with its natural levels."""
        offset, scale = (-1.0, 2.0) if kind == SPIN else (0.0, 1.0)
        values = np.uint8(kind), offset, scale, False, -np.inf, np.inf, False
        kinds, offsets, scales, fractional, lows, highs, whole = (np.full(n_columns, value) for value in values)
        return cls(kinds, offsets, scales, fractional, lows, highs, whole)

    def __len__(self) -> int:
        return len(self.kinds)

    def name(self, column: int) -> Column:
        return int(column) if self.names is None else self.names[column]

    def dtype(self, column: int) -> str:
        return self.dtypes[column if len(self.dtypes) > 1 else 0]

    def index(self, name: Column) -> int:
        if isinstance(name, str | Integral) and name in self._numbers:
            return self._numbers[name]
        if isinstance(name, Integral) and 0 <= int(name) < len(self):
            return int(name)
        known = f"0 to {len(self) - 1}" if self.names is None else ", ".join(map(repr, self.names[:20]))
        raise ValueError(f"There is no column {name!r}. The columns are {known}.")

    def values_of(self, column: int) -> list[Label]:
        """What a discrete column can hold, in order."""
        return self.labels.get(column) or [float(self.offsets[column]), float(self.upper_levels[column])]

    @cached_property
    def _numbers(self) -> dict[Column, int]:
        return {name: column for column, name in enumerate(self.names or ())}

    @cached_property
    def upper_levels(self) -> Array:
        """The cell that a binary column's 1 stands for, which offset + scale can miss by rounding."""
        return np.where(np.isfinite(self.highs), self.highs, self.offsets + self.scales)

    @cached_property
    def alphabet(self) -> str | None:
        return "".join(map(str, self.labels[0])) if self.container == "sequences" else None

    @property
    def has_one_alphabet(self) -> bool:
        return list(self.labels.values()) == [list(self.alphabet or "")] * len(self)

    @cached_property
    def n_labels(self) -> Array:
        """1 for a column that is not categorical."""
        n_labels = np.ones(len(self), np.int64)
        n_labels[list(self.labels)] = [len(labels) for labels in self.labels.values()]
        return n_labels

    @cached_property
    def _shapes(self) -> Array:
        """For each column, one number that stands for its unit type and its count of labels."""
        return _UNITS[self.kinds] << 32 | self.n_labels

    @cached_property
    def order(self) -> Array:
        """The user's column for each of the core's, which keeps like columns together."""
        return np.argsort(self._shapes, kind="stable").astype(np.uint32)

    @cached_property
    def places(self) -> Array:
        """The core's column for each of the user's."""
        return np.argsort(self.order)

    @cached_property
    def in_order(self) -> bool:
        return bool((np.diff(self._shapes) >= 0).all())

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        shapes, counts = np.unique(self._shapes, return_counts=True)
        return tuple(
            Block(shape >> 32, n, shape & 0xFFFFFFFF) for shape, n in zip(shapes.tolist(), counts.tolist(), strict=True)
        )

    @cached_property
    def slots(self) -> Slots:
        """The core's visible slots, with the user's column numbers."""
        slots = Slots.of(self.blocks)
        return slots._replace(column=self.order[slots.column].astype(np.intp))

    @cached_property
    def has_levels(self) -> Array:
        """Which binary columns are written with other numbers than 0 and 1, and so take only those two."""
        return (self.kinds <= SPIN) & ((self.offsets != 0) | (self.scales != 1))

    @cached_property
    def is_plain(self) -> bool:
        return bool((self.kinds == BINARY).all() and not self.has_levels.any())

    @cached_property
    def harmless(self) -> int:
        """The core's findings that need no closer look."""
        return _core.GAPS | (0 if self.has_levels.any() else _core.FRACTIONS)

    @cached_property
    def scaling(self) -> _core.Scaling | None:
        if self.in_order and not self.offsets.any() and (self.scales == 1).all():
            return None
        return _core.Scaling(
            None if self.in_order else self.order, self.offsets[self.order], 1 / self.scales[self.order]
        )

    @cached_property
    def log_scales(self) -> Array:
        """What each column's scaling adds to log Z."""
        return np.where(self.kinds == GAUSSIAN, np.log(self.scales), 0)

    @cached_property
    def recoded(self) -> list[int]:
        """The categorical columns whose labels are not already their codes."""
        return [column for column, labels in self.labels.items() if labels != list(range(len(labels)))]

    @cached_property
    def grid(self) -> Grid | None:
        from ._recode import Grid  # which loading a model and embedding a row do not need

        return Grid.of(self.labels, len(self))
