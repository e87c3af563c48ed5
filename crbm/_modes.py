"""Looking for a model's modes, so that each can have a route of its own.

One route can miss the heaviest mode in both directions, and then agrees with itself on a wrong answer.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import _chains
from ._core import HIDDEN, VISIBLE
from ._model import Model
from ._random import draw_seed
from ._routes import Route, Tempering, Trajectory
from ._state import Clues
from ._threads import one_blas_thread
from ._types import Array

SETTLING_SWEEPS, MEAN_FIELD_SWEEPS, REVERSE_STEPS = 20, 20, 60
COST_PER_EXPLORER = SETTLING_SWEEPS + 6 * MEAN_FIELD_SWEEPS + REVERSE_STEPS  # in sweeps
MOST_REVISITED, NEGLIGIBLE = 4, 15.0  # modes; nats below the heaviest
CLIMBS, MOST_CLIMBED_UNITS, MOST_CLIMBED_WEIGHTS = 3, 48, 50_000
LEAST_SEPARATION = 0.5  # squared distance between the hidden means of two modes


class Atlas(NamedTuple):
    model: Model
    routes: list[Route]  # the usual one, then one from each mode, then any others
    modes: Array  # their hidden means

    def regions(self, states: Array, n_threads: int | None) -> Array:
        """The nearest mode to each state."""
        if len(self.modes) < 2:
            return np.zeros(len(states), np.intp)
        means = _chains.respond(self.model, VISIBLE, states, None, n_threads)
        with one_blas_thread:
            return (np.square(self.modes).sum(axis=1) - 2 * means @ self.modes.T).argmin(axis=1)


def _along_strong_directions(model: Model, n: int, rng: np.random.Generator) -> Array:
    """Hidden states that side at random with each of the weights' strongest patterns."""
    hidden, weights = rng.standard_normal((n, model.n_slots(HIDDEN)), np.float32), model.weights
    with one_blas_thread:
        for _ in range(2):
            hidden = hidden @ weights.T @ weights
            hidden /= np.abs(hidden).max(axis=1, keepdims=True) + 1e-30
    return hidden > 0 if model.is_discrete(HIDDEN) else 4 * hidden


def _explore(model: Model, landmarks: Array | None, n: int, rng: np.random.Generator, n_threads: int | None) -> Array:
    """Visible states that have settled from the data, from its opposite, and from noise of every density."""
    hidden: Array
    shape = n, model.n_slots(HIDDEN)
    if model.is_discrete(HIDDEN):
        hidden = (rng.random(shape) < np.linspace(-0.05, 1.05, n)[rng.permutation(n), None]).astype(np.float32)
    else:
        hidden = rng.normal(size=shape) * rng.uniform(0, 3, (n, 1)) + rng.normal(size=(n, 1))
    hidden[n // 2 : 3 * n // 4] = _along_strong_directions(model, 3 * n // 4 - n // 2, rng)
    if landmarks is not None:
        known = rng.permutation(landmarks)[: 3 * n // 8]
        hidden[: len(known)] = known
    hidden[n - n // 4 :] = model.is_discrete(HIDDEN) - hidden[: n // 4]
    return _chains.sweep(model, _chains.respond(model, HIDDEN, hidden, rng, n_threads), SETTLING_SWEEPS, rng, n_threads)


def _climb(model: Model, hidden: Array) -> tuple[Array, Array]:
    """Each binary hidden state, after flipping single units while that raises its exact log-weight; and that."""
    flips = np.eye(model.n_slots(HIDDEN) + 1, model.n_slots(HIDDEN), -1, bool)  # none, then each in turn
    hidden, heights, moving = hidden.copy(), np.empty(len(hidden)), np.arange(len(hidden))
    for _ in range(len(flips)):
        options = (hidden[moving, None] ^ flips).reshape(-1, flips.shape[1])
        log_weights = model.log_normalisers(VISIBLE, model.inputs(VISIBLE, options))
        log_weights = (log_weights + (options * model.bias(HIDDEN)).sum(axis=1)).reshape(len(moving), -1)
        best, heights[moving] = log_weights.argmax(axis=1), log_weights.max(axis=1)
        hidden[moving] ^= flips[best]
        if not len(moving := moving[best > 0]):
            break
    return hidden, heights


def _find_peaks(model: Model, explorers: Array, rng: np.random.Generator, n_threads: int | None) -> Array:
    """Visible states at the highest peaks that climbing, and climbing again from near the best, can find.

    With few hidden units the weights are large, and chains freeze a flip or two away from far heavier modes.
    """
    hidden = _chains.respond(model, VISIBLE, explorers, rng, n_threads) > 0
    peaks = hidden[:0]
    for _ in range(CLIMBS):
        peaks, heights = _climb(model, np.unique(np.vstack([peaks, hidden]), axis=0))
        peaks, firsts = np.unique(peaks, axis=0, return_index=True)
        peaks = peaks[np.argsort(-heights[firsts])[: len(explorers) // 8 + 1]]
        hidden = np.resize(peaks, hidden.shape) ^ (rng.random(hidden.shape) < 0.2)
    return _chains.respond(model, HIDDEN, peaks, rng, n_threads)


def _mean_field(model: Model, visible: Array) -> tuple[list[Route], Array, Array]:
    """For the fixed point near each row: a route from it, its hidden means, and a lower bound on its log-mass."""
    for _ in range(MEAN_FIELD_SWEEPS):
        hidden_inputs = model.inputs(HIDDEN, visible)
        hidden = model.means(HIDDEN, hidden_inputs)
        visible_inputs = model.inputs(VISIBLE, hidden)
        visible = model.means(VISIBLE, visible_inputs)
    bases = list(zip(visible_inputs, hidden_inputs, strict=True))
    normalisers = model.log_normalisers(VISIBLE, visible_inputs) + model.log_normalisers(HIDDEN, hidden_inputs)
    bounds = normalisers - ((hidden_inputs - model.bias(HIDDEN)) * hidden).sum(axis=1)
    return [Tempering(model, *base) for base in bases], hidden, bounds


def _choose(means: Array, rankings: list[Array], most: int) -> list[int]:
    """Distinct modes: in turn the best by each ranking, and the farthest from those chosen."""
    chosen: list[int] = []
    distances = np.full(len(means), np.inf)
    while len(chosen) < most and distances.max() > LEAST_SEPARATION:
        ranking = [*rankings, distances][len(chosen) % (len(rankings) + 1)]
        chosen.append(int(np.where(distances > LEAST_SEPARATION, ranking, -np.inf).argmax()))
        distances = np.minimum(distances, np.square(means - means[chosen[-1]]).sum(axis=1))
    return chosen


def survey(model: Model, clues: Clues, n_explorers: int, rng: np.random.Generator, n_threads: int | None) -> Atlas:
    """Routes from the data's means, from the visible bias, from noise, along the trajectory, and from each mode."""
    usual = Tempering.from_means(model)
    if n_explorers < 4:
        return Atlas(model, [usual], np.empty((0, 0)))
    explorers = _explore(model, clues.landmarks, n_explorers, rng, n_threads)
    if (
        n_explorers >= 64
        and model.is_discrete(HIDDEN)
        and model.n_slots(HIDDEN) <= MOST_CLIMBED_UNITS
        and model.weights.size <= MOST_CLIMBED_WEIGHTS
    ):
        explorers = np.vstack([explorers, _find_peaks(model, explorers, rng, n_threads)])
    # A state that the usual route seldom reaches gives a large estimate on the way back.
    neglect = usual.walk(explorers, REVERSE_STEPS, draw_seed(rng), n_threads).estimates
    local, means, bounds = _mean_field(model, model.expand(explorers))
    chosen = _choose(means, [bounds, neglect, bounds], n_explorers // 8 + 1)
    routes: list[Route] = [usual, *(local[number] for number in chosen)]
    if n_explorers >= 64:
        routes += [usual._replace(visible_base=base) for base in (model.bias(VISIBLE), 0 * usual.visible_base)]
    if clues.trajectory:
        routes.append(Trajectory((*clues.trajectory, model)))
    return Atlas(model, routes, means[chosen])


def revisit(model: Model, landmarks: Array) -> Atlas:
    """A quick atlas, with only the heavy modes that lie near these hidden states."""
    local, means, bounds = _mean_field(model, model.means(VISIBLE, model.inputs(VISIBLE, landmarks)))
    chosen = [each for each in _choose(means, [bounds] * 3, MOST_REVISITED) if bounds[each] > bounds.max() - NEGLIGIBLE]
    return Atlas(model, [Tempering.from_means(model), *(local[number] for number in chosen)], means[chosen])
