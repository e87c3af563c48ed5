"""The model as the core sees it: blocks of 0/1, one-hot and real units, with no names, labels or scales."""

from __future__ import annotations

from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._core import HIDDEN, VISIBLE
from ._threads import one_blas_thread
from ._types import Array

PRECISION, PRECISION_CAP = 0, 1  # rows of a Gaussian block's parameters
GAMMA_PLUS, GAMMA_MINUS, THETA_PLUS, THETA_MINUS = range(4)  # rows of a dReLU block's
HIDDEN_UNITS = {
    "binary": _core.BINARY,
    "spin": _core.BINARY,
    "gaussian": _core.GAUSSIAN,
    "drelu": _core.DRELU,
}


class Block(NamedTuple):
    """Neighbouring columns of one type. Label a of its column i is its slot a * n_columns + i."""

    unit: int
    n_columns: int
    n_labels: int = 1


class Slots(NamedTuple):
    """For each slot of a layer: its column, its type, and its label (0 unless categorical)."""

    column: Array
    unit: Array
    label: Array

    @classmethod
    def of(cls, blocks: tuple[Block, ...]) -> Slots:
        parts, first = [], 0
        for unit, n_columns, n_labels in blocks:
            label, column = np.divmod(np.arange(n_columns * n_labels), n_columns)
            parts.append((first + column, np.full(len(column), unit), label))
            first += n_columns
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Model(_core.Model):
    """Never changed once it is in use, except by the trainer that owns it."""

    def __init__(self, visible: tuple[Block, ...], hidden: tuple[Block, ...]) -> None:
        self.blocks = visible, hidden

    def arrays(self) -> dict[str, Array]:
        return {
            "components": self.weights.T,
            "intercept_visible": self.bias(VISIBLE),
            "intercept_hidden": self.bias(HIDDEN),
            "visible_params": self.params(VISIBLE),
            "hidden_params": self.params(HIDDEN),
            "visible_means": self.visible_means,
        }

    def with_arrays(self, arrays: dict[str, Array]) -> Model:
        """A new model of the same shape."""
        model = Model(*self.blocks)
        model.assign(arrays)
        return model

    def assign(self, arrays: dict[str, Array]) -> None:
        for name, own in self.arrays().items():
            if arrays[name].shape != own.shape:
                raise ValueError(f"{name} has shape {arrays[name].shape}, where {own.shape} is needed.")
            own[...] = arrays[name]

    def copy(self) -> Model:
        return self.with_arrays(self.arrays())

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, self.blocks, self.arrays()

    __setstate__ = assign

    @cached_property
    def slots(self) -> Slots:
        """Of the visible layer."""
        return Slots.of(self.blocks[VISIBLE])

    @cached_property
    def sweep_cost(self) -> float:
        """Nominal seconds for one sweep of one chain: a measure of work that depends on the shape alone."""
        n_visible, n_hidden = self.n_slots(VISIBLE), self.n_slots(HIDDEN)
        per_weight = 3e-12 if self.is_discrete(VISIBLE) and self.is_discrete(HIDDEN) else 16e-12
        per_row = sum(25e-9 if block.unit == _core.BINARY else 80e-9 for block in self.blocks[VISIBLE])
        per_hidden = 4e-9 if self.blocks[HIDDEN][0].unit == _core.DRELU else 0.5e-9
        return per_weight * n_visible * n_hidden + 0.5e-9 * n_visible + per_hidden * n_hidden + per_row

    def radices(self, side: int) -> list[int]:
        """How many values each column of a discrete layer takes."""
        return [
            2 if unit == _core.BINARY else n_labels
            for unit, n_columns, n_labels in self.blocks[side]
            for _ in range(n_columns)
        ]

    def n_states(self, side: int) -> float:
        """Infinite for real units, and for more states than could ever be counted."""
        if not self.is_discrete(side):
            return np.inf
        sizes = [(2 if unit == _core.BINARY else n_labels) ** min(n, 64) for unit, n, n_labels in self.blocks[side]]
        return total if (total := prod(sizes)) < 2**62 else np.inf

    def expand(self, columns: Array) -> Array:
        """Visible rows with each label's code spread over its slots."""
        values = columns[..., self.slots.column]
        return np.where(self.slots.unit == _core.CATEGORICAL, values == self.slots.label, values)

    def bias_for(self, means: Array) -> Array:
        """The visible bias under which independent units have these means."""
        unit, means = self.slots.unit, means.astype(np.float64)
        share = means.clip(1e-7, 1 - 1e-7)
        discrete = np.log(share) - np.log1p(-share) * (unit == _core.BINARY)
        real = means * self.params(VISIBLE)[PRECISION]
        return np.where(unit == _core.GAUSSIAN, real, discrete).astype(np.float32)

    def inputs(self, side: int, states: Array) -> Array:
        """What a few rows of the other layer's slots send to `side`."""
        weights = self.weights if side == HIDDEN else self.weights.T
        with one_blas_thread:
            return states.astype(np.float32) @ weights + self.bias(side)

    def usual_hidden_means(self) -> Array:
        """Given the data's means."""
        return self.means(HIDDEN, self.inputs(HIDDEN, self.visible_means[None]))[0]

    def given(self, row: Array) -> tuple[Model, float]:
        """The model of the columns where the visible `row` is NaN, given the rest; and the rest's own log-weight."""
        free_columns = np.isnan(row)
        free = free_columns[self.slots.column]
        held = np.where(free, 0, self.expand(row))
        ends = np.cumsum([block.n_columns for block in self.blocks[VISIBLE]])
        counts = np.diff(np.cumsum(free_columns)[ends - 1], prepend=0).tolist()
        blocks = [Block(unit, n, q) for (unit, _, q), n in zip(self.blocks[VISIBLE], counts, strict=True) if n]
        model = Model(tuple(blocks), self.blocks[HIDDEN])
        model.assign(self._rearranged(free, slice(None)) | {"intercept_hidden": self.inputs(HIDDEN, held)})
        held = held.astype(np.float64)
        return model, float((held * (self.bias(VISIBLE) - self.params(VISIBLE)[PRECISION] * held / 2)).sum())

    def to_the_power(self, beta: int) -> Model:
        """The model of p(v)^beta, which has `beta` copies of every hidden unit."""
        (hidden,) = self.blocks[HIDDEN]
        model = Model(self.blocks[VISIBLE], (hidden._replace(n_columns=beta * hidden.n_columns),))
        model.assign(self._rearranged(slice(None), np.tile(np.arange(hidden.n_columns), beta)))
        model.bias(VISIBLE)[:] *= beta
        model.params(VISIBLE)[:] *= beta
        return model

    def _rearranged(self, visible: Array | slice, hidden: Array | slice) -> dict[str, Array]:
        return {
            "components": self.weights[visible][:, hidden].T,
            "intercept_visible": self.bias(VISIBLE)[visible],
            "intercept_hidden": self.bias(HIDDEN)[hidden],
            "visible_params": self.params(VISIBLE)[:, visible],
            "hidden_params": self.params(HIDDEN)[:, hidden],
            "visible_means": self.visible_means[visible],
        }


def blank_model(visible: tuple[Block, ...], hidden: str, n_hidden: int) -> Model:
    """Uniform discrete units and standard normal real ones, all independent."""
    unit = HIDDEN_UNITS[hidden]
    if unit != _core.BINARY and any(block.unit == _core.GAUSSIAN for block in visible):
        raise ValueError(
            f"Gaussian visible units with hidden={hidden!r} may have no finite normaliser, and so no likelihood. "
            "Use hidden='binary' or 'spin', or make the real columns categorical."
        )
    model = Model(visible, (Block(unit, n_hidden),))
    real = model.slots.unit == _core.GAUSSIAN
    model.params(VISIBLE)[PRECISION, real] = 1
    model.params(VISIBLE)[PRECISION_CAP, real] = 1e3
    if unit == _core.GAUSSIAN:
        model.params(HIDDEN)[[PRECISION, PRECISION_CAP]] = [[1], [1e4]]
    elif unit == _core.DRELU:
        model.params(HIDDEN)[[GAMMA_PLUS, GAMMA_MINUS]] = 1
    return model
