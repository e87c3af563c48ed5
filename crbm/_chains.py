"""The few things done to a population of visible states, held as float32 in the core's columns."""

from __future__ import annotations

import numpy as np

from ._core import HIDDEN, VISIBLE, Rows
from ._model import Model
from ._random import draw_seed
from ._threads import team
from ._types import Array


def log_sum_exp(values: Array) -> float:
    top = float(values.max(initial=-np.inf))
    return top + float(np.log(np.exp(values - top).sum())) if np.isfinite(top) else top


def log_mean_exp(values: Array) -> float:
    return log_sum_exp(values) - float(np.log(len(values)))


def shares(log_weights: Array) -> Array:
    return np.exp(log_weights - log_sum_exp(log_weights))


def effective_size(log_weights: Array) -> float:
    return float(1 / np.square(shares(log_weights)).sum())


def resample(log_weights: Array, n: int, rng: np.random.Generator) -> Array:
    """n indices in random order, each as often as its weight says, to within one."""
    totals = np.cumsum(shares(log_weights))
    return rng.permutation(np.searchsorted(totals, (np.arange(n) + rng.random()) / n * totals[-1]))


def sweep(model: Model, states: Array, n_sweeps: int, rng: np.random.Generator, n_threads: int | None) -> Array:
    out = np.empty_like(states)
    with team(n_threads, len(states) * n_sweeps * model.sweep_cost) as workers:
        workers.walk(model, Rows.dense(states), out, n_sweeps, draw_seed(rng))
    return out


def log_weights(model: Model, states: Array, n_threads: int | None) -> Array:
    """-F(v)"""
    out = np.empty(len(states))
    with team(n_threads, len(states) * model.sweep_cost) as workers:
        workers.log_weights(model, Rows.dense(states), out)
    return out


def respond(
    model: Model, side: int, states: Array | Rows, rng: np.random.Generator | None, n_threads: int | None
) -> Array:
    """The other layer given the states of `side`: a draw, or the mean if there is no `rng`."""
    rows = states if isinstance(states, Rows) else Rows.dense(np.ascontiguousarray(states, np.float32))
    out = np.empty((len(rows), model.n_columns(HIDDEN if side == VISIBLE else VISIBLE)), np.float32)
    with team(n_threads, len(rows) * model.sweep_cost) as workers:
        workers.respond(model, rows, out, side, None if rng is None else draw_seed(rng))
    return out


def complete(model: Model, states: Array, rng: np.random.Generator, n_threads: int | None) -> Array:
    """The states with their gaps drawn."""
    if not np.isnan(states).any():
        return np.ascontiguousarray(states)
    out = np.empty(states.shape, np.float32)
    with team(n_threads, 100 * len(states) * model.sweep_cost) as workers:
        workers.impute(model, Rows.dense(np.ascontiguousarray(states)), out, draw_seed(rng))
    return out
