"""Ladders from a distribution that can be sampled exactly to the model, walked in either direction.

Both directions give each chain an estimate of log Z: too low on average going forward, too high going back.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from . import _chains
from ._core import HIDDEN, VISIBLE, Rows
from ._model import Model
from ._random import draw_seed
from ._threads import team
from ._types import Array

SWEEPS_PER_MODEL = 4  # on a trajectory, where each rung is a model that has to be made and packed


class Walk(NamedTuple):
    states: Array
    estimates: Array


class Tempering(NamedTuple):
    """From independent units with these biases, by turning up beta."""

    model: Model
    visible_base: Array
    hidden_base: Array

    @classmethod
    def from_means(cls, model: Model) -> Tempering:
        return cls(model, model.bias_for(model.visible_means), np.zeros_like(model.bias(HIDDEN)))

    def walk(self, start: Array | int, n_steps: int, seed: int, n_threads: int | None) -> Walk:
        """Forward for that many new chains, or back from the states given."""
        model, bases = self.model, (self.visible_base, self.hidden_base)
        # Steps shorten toward the model, where chains move slowest.
        time = np.linspace(0, 1, n_steps + 1)
        betas = time * (1.7 - 0.7 * time)
        rows, n_chains, direction = (None, start, 1) if isinstance(start, int) else (Rows.dense(start), len(start), -1)
        states, log_weights = np.empty((n_chains, model.n_columns(VISIBLE)), np.float32), np.zeros(n_chains)
        with team(n_threads, n_chains * n_steps * model.sweep_cost) as workers:
            workers.walk(
                model,
                rows,
                states,
                n_steps,
                seed,
                (bases, betas[::direction].astype(np.float32), log_weights),
            )
        base = sum(model.log_normalisers(side, bases[side][None]) for side in (VISIBLE, HIDDEN))
        return Walk(states, base + direction * log_weights)


class Trajectory(NamedTuple):
    """Through the checkpoints of the model's own training, on straight lines between them.

    Modes part gradually during training, where a ladder of temperatures can meet them all at once.
    """

    models: Sequence[Model]  # oldest first, ending with the model itself

    def _rung(self, place: float) -> Model:
        number = min(int(place), len(self.models) - 2)
        early, late, share = (
            self.models[number].arrays(),
            self.models[number + 1].arrays(),
            np.float32(place - number),
        )
        return self.models[0].with_arrays({name: early[name] + share * (late[name] - early[name]) for name in early})

    def _cross(self, states: Array, places: Array, rng: np.random.Generator, n_threads: int | None) -> Walk:
        gains = np.zeros(len(states))
        for before, after in pairwise(map(self._rung, places)):
            gains += _chains.log_weights(after, states, n_threads) - _chains.log_weights(before, states, n_threads)
            states = _chains.sweep(after, states, SWEEPS_PER_MODEL, rng, n_threads)
        return Walk(states, gains)

    def walk(self, start: Array | int, n_steps: int, seed: int, n_threads: int | None) -> Walk:
        rng, approach = np.random.default_rng(seed), Tempering.from_means(self.models[0])
        places = np.linspace(0, len(self.models) - 1, n_steps // (2 * SWEEPS_PER_MODEL) + 2)
        if isinstance(start, int):
            states, estimates = approach.walk(start, n_steps // 4 + 1, draw_seed(rng), n_threads)
            states, gains = self._cross(states, places, rng, n_threads)
            return Walk(states, estimates + gains)
        states, gains = self._cross(start, places[::-1], rng, n_threads)
        states, estimates = approach.walk(states, n_steps // 4 + 1, draw_seed(rng), n_threads)
        return Walk(states, estimates - gains)


Route = Tempering | Trajectory
