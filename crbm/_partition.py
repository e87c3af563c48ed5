"""log Z: exact where that is quick, and otherwise bracketed by annealing."""

from __future__ import annotations

import numpy as np

from . import _annealing, _chains, _exact, _modes
from ._annealing import Runner
from ._model import Model
from ._modes import Atlas
from ._state import Clues
from ._types import Array, LogPartition

# Costs are in nominal seconds on one core.
QUICK_COST, MOST_EXACT_COST, MOST_ANNEALING_COST = 6.0, 3600.0, 18.0
N_EXPLORERS, N_CHAINS, FIRST_STEPS, AIS_STEPS = 128, 256, 300, 10_000
AGREEMENT, PRECISION = 0.1, 0.05  # nats between the directions, and of standard error, at which to stop early
UNSEEN_SHARE = 0.25
TOLERABLE_GAP, TOLERABLE_ERROR = 0.5, 0.25  # the same, for the two directions to count as agreeing


def exact(model: Model, n_threads: int | None) -> LogPartition:
    if _exact.cost(model) > MOST_EXACT_COST:
        raise ValueError(
            "Exact log Z sums over every state of one discrete layer, and neither layer of this model is small "
            "enough (about 32 binary units). Use method='auto'."
        )
    value = _exact.log_partition(model, n_threads)
    return LogPartition(value, 0.0, "exact", value, value, True)


def forward(model: Model, n_chains: int | None, n_steps: int | None, runner: Runner) -> LogPartition:
    """Plain AIS. With nothing to bound it from above, it never counts as converged."""
    atlas = _modes.survey(model, Clues(), 0, runner.rng, runner.n_threads)
    population = _annealing.anneal(atlas, np.array([n_chains or 100]), n_steps or AIS_STEPS, runner)
    value, stderr = population.log_partition, population.stderr
    return LogPartition(value, stderr, "ais", value - 3 * stderr, np.inf, False)


def bracket(model: Model, clues: Clues, n_chains: int | None, n_steps: int | None, runner: Runner) -> LogPartition:
    n_chains = n_chains or N_CHAINS
    atlas = _modes.survey(model, clues, N_EXPLORERS, runner.rng, runner.n_threads)
    for population in _annealing.lengthen(atlas, n_chains, n_steps or FIRST_STEPS, MOST_ANNEALING_COST, runner):
        excess, excess_error = _annealing.excess_going_back(atlas, population, max(n_chains // 6, 2), runner)
        if abs(excess) < AGREEMENT + excess_error and population.stderr < PRECISION:
            break
    value, stderr = population.log_partition, population.stderr
    margin = 3 * stderr + 0.01  # the second term covers float32 sums and rounded weights
    # Where mass lies in modes that the usual route cannot reach, some is likely to lie in others that were never met.
    unseen = UNSEEN_SHARE * float(_chains.shares(population.log_weights)[population.routes > 0].sum())
    lower, upper = value - max(margin, -excess - excess_error), value + max(margin, excess + 2 * excess_error) + unseen
    converged = abs(excess) < TOLERABLE_GAP and stderr < TOLERABLE_ERROR
    return LogPartition(value, stderr, "ais+reverse", lower, upper, converged)


def automatic(model: Model, clues: Clues, n_chains: int | None, n_steps: int | None, runner: Runner) -> LogPartition:
    if _exact.cost(model) <= QUICK_COST:
        return exact(model, runner.n_threads)
    return bracket(model, clues, n_chains, n_steps, runner)


def along(atlas: Atlas, cost: float, runner: Runner) -> float:
    """One forward figure for about `cost` nominal seconds."""
    n_routes, n_sweeps = len(atlas.routes), cost / atlas.model.sweep_cost
    n_chains = int(np.clip(np.sqrt(n_sweeps) / 8, 8, 128))
    counts = np.array([n_chains, *[8] * (n_routes - 1)])
    if n_routes > 1 + _modes.MOST_REVISITED:
        counts = _annealing.trial_counts(n_routes, n_chains)
        trial = _annealing.anneal(atlas, counts, int(0.3 * n_sweeps / counts.sum()) + 1, runner)
        counts, n_sweeps = trial.allot(n_chains, n_routes), 0.7 * n_sweeps
    return _annealing.anneal(atlas, counts, int(n_sweeps / counts.sum()) + 1, runner).log_partition


def within(cost: float, model: Model, landmarks: Array | None, runner: Runner) -> float:
    """The best single figure that about `cost` nominal seconds can buy."""
    if _exact.cost(model) <= cost:
        return _exact.log_partition(model, runner.n_threads)
    n_explorers = min(int(0.2 * cost / model.sweep_cost / _modes.COST_PER_EXPLORER), 48) if cost > 0.02 else 0
    atlas = _modes.survey(model, Clues(landmarks), n_explorers, runner.rng, runner.n_threads)
    return along(atlas, 0.8 * cost, runner)
