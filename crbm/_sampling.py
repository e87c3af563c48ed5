"""Draws from p(v), with each mode in its right share."""

from __future__ import annotations

import numpy as np

from . import _annealing, _chains, _exact, _modes
from ._annealing import Population, Runner
from ._model import Model
from ._state import Clues
from ._types import Array

# Costs are in nominal seconds on one core.
QUICK_COST, MOST_ANNEALING_COST = 1.0, 4.0
N_EXPLORERS, FIRST_STEPS = 96, 100
LEAST_CHAINS, MOST_CHAINS = 512, 4096
ENOUGH = 0.3  # effective share of the chains
PARTING_SWEEPS = 200  # for copies of one chain to go their own ways


def weighted(model: Model, clues: Clues, n: int, most_cost: float, runner: Runner) -> Population:
    atlas = _modes.survey(model, clues, N_EXPLORERS, runner.rng, runner.n_threads)
    n_chains = int(np.clip(min(4 * n, most_cost / model.sweep_cost / (10 * FIRST_STEPS)), LEAST_CHAINS, MOST_CHAINS))
    for population in _annealing.lengthen(atlas, n_chains, FIRST_STEPS, most_cost, runner):
        if _chains.effective_size(population.log_weights) >= ENOUGH * n_chains:
            break
    return population


def sample(model: Model, clues: Clues, n: int, runner: Runner, most_cost: float = MOST_ANNEALING_COST) -> Array:
    if _exact.cost(model) <= min(QUICK_COST, most_cost) + n * PARTING_SWEEPS * model.sweep_cost:
        return _exact.sample(model, n, runner.rng, runner.n_threads)
    population = weighted(model, clues, n, most_cost, runner)
    states = population.states[_chains.resample(population.log_weights, n, runner.rng)]
    return _chains.sweep(model, states, PARTING_SWEEPS, runner.rng, runner.n_threads)


def sample_given(model: Model, clues: Clues, n: int, held: Array, beta: int, runner: Runner) -> Array:
    """From p(v)^beta, with the columns where `held` is not NaN held at its values."""
    free = np.isnan(held)
    if not free.any() or not n:
        return np.tile(held, (n, 1))

    def adapt(each: Model) -> Model:
        each = each if free.all() else each.given(held)[0]
        return each if beta == 1 else each.to_the_power(beta)

    landmarks = None if clues.landmarks is None else np.tile(clues.landmarks, beta)
    draws = sample(adapt(model), Clues(landmarks, tuple(map(adapt, clues.trajectory))), n, runner)
    if free.all():
        return draws
    states = np.tile(held, (n, 1))
    states[:, free] = draws
    return states
