"""Trajectory tempering's part in training (Béreux et al. 2024): the chains swap with draws from a recent checkpoint."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import _chains, _exact, _sampling
from ._annealing import Runner
from ._core import RESERVOIR_ROWS
from ._defaults import update_cost
from ._model import Model
from ._state import Clues, Settings, Training
from ._types import Array

UPDATES_PER_LOOK = 10
RENEW_BELOW, RETREAT_BELOW = 0.3, 0.1  # acceptance
MOST_LOOKS = 10  # between checkpoints, since swaps wear a reservoir down even while they are accepted
CARRYING_SWEEPS = 10
LEAST_RATE_SHARE = 1e-3
FRESH_COST = 0.3  # nominal seconds for drawing a reservoir from scratch


class Reservoir(NamedTuple):
    """As the core reads it."""

    checkpoint: Model
    states: Array
    acceptances: Array


def for_core(state: Training) -> Reservoir:
    assert state.checkpoint is not None and state.reservoir_now is not None and state.acceptances is not None
    return Reservoir(state.checkpoint, state.reservoir_now, state.acceptances)


def _install(state: Training, checkpoint: Model, draws: Array) -> None:
    state.checkpoint, state.reservoir = checkpoint, draws
    state.reservoir_now = np.ascontiguousarray(checkpoint.expand(draws), np.float32)
    state.acceptances = np.zeros(len(draws) // RESERVOIR_ROWS, np.float32)


def fill(state: Training, model: Model, n_chains: int, clues: Clues, runner: Runner) -> None:
    """A checkpoint with fresh draws."""
    checkpoint = model.copy()
    _install(state, checkpoint, _sampling.sample(checkpoint, clues, n_chains * RESERVOIR_ROWS, runner, FRESH_COST))
    state.refreshed_at = state.n_updates


def _carry(state: Training, model: Model, runner: Runner) -> None:
    """A checkpoint with the last one's draws, reweighted. That is cheap, but errors in the modes' shares add up."""
    assert state.checkpoint is not None and state.reservoir is not None
    checkpoint, draws, n_threads = model.copy(), state.reservoir, runner.n_threads
    gains = _chains.log_weights(checkpoint, draws, n_threads) - _chains.log_weights(state.checkpoint, draws, n_threads)
    draws = draws[_chains.resample(gains, len(draws), runner.rng)]
    _install(state, checkpoint, _chains.sweep(checkpoint, draws, CARRYING_SWEEPS, runner.rng, n_threads))


def look(state: Training, model: Model, settings: Settings, clues: Clues, runner: Runner) -> None:
    """After every UPDATES_PER_LOOK updates: go on, take a new checkpoint, or go back to the last at half the rate."""
    checkpoint, _, acceptances = for_core(state)
    if state.n_updates % UPDATES_PER_LOOK or not acceptances.any():
        return
    acceptance = acceptances.mean() / UPDATES_PER_LOOK
    if acceptance < RETREAT_BELOW and state.rate_share > LEAST_RATE_SHARE:
        assert state.reservoir is not None
        model.assign(checkpoint.arrays())
        _install(state, checkpoint, state.reservoir)
        state.rate_share /= 2
    elif acceptance < RENEW_BELOW or state.n_updates % (MOST_LOOKS * UPDATES_PER_LOOK) == 0:
        cost_since_refresh = (state.n_updates - state.refreshed_at) * update_cost(settings, model.sweep_cost)
        if 2 * cost_since_refresh > min(_exact.cost(model), FRESH_COST):
            fill(state, model, len(acceptances), clues, runner)
        else:
            _carry(state, model, runner)
        state.rate_share = min(2 * state.rate_share, 1)
    else:
        acceptances[:] = 0
