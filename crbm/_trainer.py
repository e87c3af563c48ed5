"""A private copy of a model, and the updates that change it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from . import _chains, _reservoir
from ._annealing import Runner
from ._batches import Batches
from ._core import GAUSSIAN, HIDDEN, VISIBLE
from ._defaults import N_BETAS, rate_gains, update_cost
from ._routes import Tempering
from ._schema import SPIN
from ._state import Clues, Fitted, Settings, Training
from ._threads import team
from ._types import Array

MOST_TRAJECTORY_BYTES = 8 * 2**20
FOR_CHAINS, FOR_RESERVOIR, FOR_MONITOR, FOR_SHUFFLE, FOR_SPLIT, FOR_BALANCE = range(6)  # uses of the seed


def _copy(state: Training) -> Training:
    arrays: dict[str, Any] = {
        name: value.copy() for name, value in vars(state).items() if isinstance(value, np.ndarray)
    }
    return replace(state, **arrays)


class Trainer:
    """Changes the model that it is given, which nothing else may hold."""

    def __init__(self, fitted: Fitted, n_threads: int | None, with_gains: bool = False) -> None:
        self.n_threads = n_threads
        self.gains = rate_gains(fitted.model) if with_gains else np.ones_like(fitted.model.visible_means)
        # A real unit is often far larger on a few rows than on the rest, which the data's means cannot foretell.
        self._measures_gains = with_gains and not fitted.model.is_discrete(HIDDEN)
        self.restore(fitted)

    def restore(self, fitted: Fitted) -> None:
        assert fitted.training is not None
        self._start = fitted
        self.model, self.state = fitted.model, _copy(fitted.training)
        self.settings, self.landmarks, self.trajectory = fitted.settings, fitted.landmarks, fitted.trajectory
        self.history = {name: list(values) for name, values in fitted.history.items()}

    def snapshot(self) -> Fitted:
        return replace(self.result(), model=self.model.copy())

    def result(self) -> Fitted:
        """With the trainer's own model, so for when no update will follow."""
        return replace(
            self._start,
            model=self.model,
            training=_copy(self.state),
            settings=self.settings,
            history={name: list(values) for name, values in self.history.items()},
            landmarks=self.landmarks,
            trajectory=self.trajectory,
        )

    @property
    def clues(self) -> Clues:
        return Clues(self.landmarks, self.trajectory)

    def runner(self, purpose: int) -> Runner:
        """Its numbers depend on the update count, not on what was drawn before, so resuming repeats them."""
        return Runner(np.random.default_rng([self.state.seed, self.state.n_updates, purpose]), self.n_threads)

    def start_again(self) -> None:
        """From the model that the fit began with."""
        state = self.state
        assert state.origin is not None
        self.model, self.trajectory = state.origin.copy(), ()
        state.hidden_means, state.chains, state.acceptances = self.model.usual_hidden_means(), None, None
        state.squares = state.hidden_variances = None
        state.trajectory_start, state.next_checkpoint = state.n_updates, state.n_updates + Training.next_checkpoint

    def adopt(self, settings: Settings, batches: Batches) -> None:
        """Make the chains, and whatever else the method needs, suit these settings."""
        state, model, self.settings = self.state, self.model, settings
        n_rows = {"cd": 0, "pt": N_BETAS}.get(settings.method, 1) * settings.n_chains
        if not n_rows:
            state.chains = None
        elif state.chains is None:
            rng = self.runner(FOR_CHAINS).rng
            state.chains = _chains.respond(model, VISIBLE, batches.part.draw(n_rows, rng), rng, self.n_threads)
        elif len(state.chains) != n_rows:
            state.chains = np.resize(state.chains, (n_rows, model.n_slots(HIDDEN)))
        if settings.method != "ptt":
            state.checkpoint = state.reservoir = state.reservoir_now = state.acceptances = None
            state.rate_share = 1.0
        elif state.acceptances is None or len(state.acceptances) != settings.n_chains:
            _reservoir.fill(state, model, settings.n_chains, self.clues, self.runner(FOR_RESERVOIR))
        self._start_averages()
        _, visible_base, hidden_base = Tempering.from_means(model)
        visible_base[model.slots.unit == GAUSSIAN] = 0  # which holds whatever the precision becomes
        self._tempering = (visible_base, hidden_base), 1 - np.linspace(0, 1, N_BETAS, dtype=np.float32) ** 1.5
        # Penalties are on the public weights, which for spins are half of the core's, for each layer of them.
        schema, hidden = self._start.schema, self._start.hidden
        halvings = (schema.kinds[schema.slots.column] == SPIN).astype(int) + (hidden == "spin")
        self._scales = (0.5**halvings).astype(np.float32)

    def _start_averages(self) -> None:
        state, model = self.state, self.model
        if state.hidden_variances is None and not model.is_discrete(HIDDEN):
            state.hidden_variances = np.ones_like(state.hidden_means)
        if not self._measures_gains:
            state.squares = None
        elif state.squares is None:
            gains = np.pad(self.gains, (0, len(model.params(HIDDEN)) + 1), constant_values=1)
            state.squares = np.repeat(gains[:, None] ** -2, model.n_slots(HIDDEN), axis=1)

    def advance(self, batches: Batches, first_batch: int, rates: Array, full_batch: int | None = None) -> None:
        """One update for each rate, or fewer if something falls due. Batches below `full_batch` take shorter steps."""
        state, model, settings = self.state, self.model, self.settings
        assert settings is not None
        # What is due comes first, so that it is not lost if the last call was interrupted.
        if state.n_updates >= state.next_checkpoint:
            self._extend_trajectory()
            state.next_checkpoint = 2 * state.n_updates - state.trajectory_start
        most, reservoir = min(len(rates), state.next_checkpoint - state.n_updates), None
        if settings.method == "ptt":
            _reservoir.look(state, model, settings, self.clues, self.runner(FOR_RESERVOIR))
            reservoir = _reservoir.for_core(state)
            most = min(most, _reservoir.UPDATES_PER_LOOK - state.n_updates % _reservoir.UPDATES_PER_LOOK)

        rows, weights, bounds = batches.take(first_batch, most)
        steps = state.rate_share * rates[: len(bounds) - 1] * (np.diff(bounds) / full_batch if full_batch else 1)
        before, cost = state.n_updates, update_cost(settings, model.sweep_cost)
        # Threads meet several times in each update, so a small one is quicker alone.
        try:
            with team(self.n_threads, min(len(steps), 12) * cost) as workers:
                workers.train(
                    model,
                    state,
                    settings,
                    (rows, weights, bounds, steps.astype(np.float32)),
                    self._scales,
                    self.gains,
                    self._tempering,
                    reservoir,
                )
        finally:
            state.n_rows_trained += int(bounds[state.n_updates - before])

    def _extend_trajectory(self) -> None:
        """When full, drops the checkpoint whose neighbours lie closest together."""
        most = MOST_TRAJECTORY_BYTES // sum(array.nbytes for array in self.model.arrays().values())
        if not most:
            return
        kept = [*self.trajectory, self.model.copy()]
        if len(kept) > most:
            weights: list[Any] = [0, *(model.weights for model in kept)]
            spans = [np.square(late - early).sum() for early, late in zip(weights, weights[2:], strict=False)]
            del kept[int(np.argmin(spans))]
        self.trajectory = tuple(kept)
