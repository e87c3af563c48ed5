"""log Z and exact draws, by summing over every state of the cheaper discrete layer."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from . import _chains
from ._core import HIDDEN, VISIBLE
from ._model import Model
from ._table import cut
from ._threads import team
from ._types import Array

STATES_AT_A_TIME = 2**18


def _cost_by(model: Model, side: int) -> float:
    other = HIDDEN if side == VISIBLE else VISIBLE
    per_slot = 0.2e-9 if model.is_discrete(other) else 2e-9  # binary units are quicker unless weights are huge
    return model.n_states(side) * (per_slot * model.n_slots(other) + 12e-9 * len(model.blocks[other]))


def cost(model: Model) -> float:
    """In nominal seconds; infinite if neither layer can be enumerated."""
    return min(_cost_by(model, VISIBLE), _cost_by(model, HIDDEN))


def _cheaper_side(model: Model) -> int:
    return min(VISIBLE, HIDDEN, key=lambda side: _cost_by(model, side))


def _log_weights(model: Model, n_threads: int | None) -> Iterator[tuple[int, Array]]:
    side = _cheaper_side(model)
    n_states = int(model.n_states(side))
    for states in cut(n_states, STATES_AT_A_TIME):
        out = np.empty(states.stop - states.start)
        with team(n_threads, cost(model) * len(out) / n_states) as workers:
            workers.enumerate(model, out, side, states.start)
        yield states.start, out


def log_partition(model: Model, n_threads: int | None) -> float:
    return _chains.log_sum_exp(np.array([_chains.log_sum_exp(part) for _, part in _log_weights(model, n_threads)]))


def sample(model: Model, n: int, rng: np.random.Generator, n_threads: int | None) -> Array:
    """One pass: each part of the states takes over its share of the draws made so far."""
    numbers, total = np.zeros(n, np.int64), -np.inf
    for first, part in _log_weights(model, n_threads):
        mass = _chains.log_sum_exp(part)
        total = np.logaddexp(total, mass)
        taken = rng.random(n) < np.exp(mass - total)
        numbers[taken] = first + rng.choice(len(part), taken.sum(), p=np.exp(part - mass))
    side = _cheaper_side(model)
    states = np.empty((n, model.n_columns(side)), np.float32)
    for column, radix in enumerate(model.radices(side)):
        numbers, states[:, column] = np.divmod(numbers, radix)
    return states if side == VISIBLE else _chains.respond(model, HIDDEN, states, rng, n_threads)
