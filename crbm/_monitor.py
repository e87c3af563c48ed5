"""Likelihoods during training, for a bounded share of its work."""

from __future__ import annotations

import numpy as np

from . import _chains, _likelihood, _partition
from ._batches import Part
from ._core import HIDDEN, VISIBLE
from ._model import Model
from ._threads import team
from ._trainer import FOR_MONITOR, Trainer

SHARE = 0.035  # of the training work
LEAST_COST, BRIEF_COST = 5e-4, 1.0  # nominal seconds
MOST_ROWS = 5000
N_LANDMARKS, LANDMARK_SWEEPS = 48, 8


def allowance(training_cost: float) -> float:
    """For measuring that much training. Brief work gets less, as its few chains run far below their nominal speed."""
    return SHARE * training_cost * (0.5 if training_cost < BRIEF_COST else 1)


def _mean_log_weight(model: Model, part: Part, log_z: float, cost: float, n_threads: int | None) -> float:
    source = part.source
    most = cost / _likelihood.gap_cost(model) / source.gap_share if source.gap_share else cost / model.sweep_cost
    rows = part.thinned(int(max(min(most, source.chunk_rows, MOST_ROWS), 4 if source.gap_share else 200))).rows
    log_weights = np.empty(len(rows))
    with team(n_threads, len(rows) * model.sweep_cost) as workers:
        workers.log_weights(model, source.rows(rows), log_weights)
    _likelihood.sum_out_gaps(log_weights, model, source, rows, log_z, None, n_threads)
    possible = log_weights > -np.inf
    weights = part.row_weights(rows[possible])
    return float(np.average(log_weights[possible], weights=weights)) if possible.any() else -np.inf


def _place_landmarks(trainer: Trainer, model: Model, part: Part, cost: float) -> None:
    """The model's own draws after starting from the data, so that no row of the data is kept."""
    rng, n_threads, _ = trainer.runner(FOR_MONITOR)
    rows = part.draw(min(max(int(cost / model.sweep_cost / 400), 12), N_LANDMARKS), rng)
    states = _chains.respond(model, HIDDEN, _chains.respond(model, VISIBLE, rows, rng, n_threads), rng, n_threads)
    states = _chains.sweep(model, states, LANDMARK_SWEEPS, rng, n_threads)
    trainer.landmarks = _chains.respond(model, VISIBLE, states, rng, n_threads)


def record(trainer: Trainer, train: Part, validation: Part | None, rate: float, cost: float) -> float:
    """Adds a line to the history, for about `cost` nominal seconds. Returns the training likelihood."""
    model, state, schema, cost = trainer.model, trainer.state, train.source.schema, max(cost, LEAST_COST)
    assert trainer.settings is not None
    _place_landmarks(trainer, model, train, cost)
    log_z = _partition.within(0.8 * cost, model, trainer.landmarks, trainer.runner(FOR_MONITOR))
    train_score, validation_score = (
        np.nan
        if part is None
        else _mean_log_weight(model, part, log_z, share * cost, trainer.n_threads) - log_z - schema.log_scales.sum()
        for part, share in ((train, 0.1), (validation, 0.3))
    )
    line = {
        "updates": state.n_updates,
        "rows": state.n_rows_trained,
        "learning_rate": rate * state.rate_share,
        "l2": trainer.settings.l2,
        "train_log_likelihood": float(train_score),
        "validation_log_likelihood": float(validation_score),
    }
    for name, value in line.items():
        trainer.history.setdefault(name, []).append(value)
    return float(train_score)
