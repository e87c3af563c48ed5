"""What to do with the parameters that were left alone, as pure functions of a summary of the data.

docs/training.md gives the reason for each rule. Costs are in nominal seconds on one core.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from ._core import GAUSSIAN
from ._model import Model
from ._params import Params
from ._state import Settings, Stage, Trial
from ._types import Array

T = TypeVar("T")

N_BETAS = 8  # rungs of parallel tempering
MOST_TEMPERED_UNITS = 48
UPDATES_PER_ROW, LEAST_UPDATES, MOST_UPDATES = 30, 600, 160_000
LARGE_MODEL = 300_000  # weights, from which on a fit may take MOST_COST
FEW_UPDATES = 10_000
COST_PER_ROW, LEAST_COST, MOST_COST = 0.012, 1.0, 150.0
TRIAL_SHARE, MOST_TRIALS, LEAST_TRIAL_ROWS, LEAST_TRIAL_UPDATES = 0.06, 6, 40, 60
# Each stage's share of the updates, its first and last share of the rate, and its multiple of the sweeps.
STAGES = (0.42, 1.0, 0.15, 1), (0.18, 0.15, 0.03, 2), (0.045, 0.03, 0.0, 4)
TEMPERED_STAGES = (0.6, 1.0, 0.2, 1), (0.12, 0.2, 0.0, 2)
MOST_GAIN = 10
STEP = 3.0  # between the values tried
ROWS_TO_SPARE = 20_000  # above which the main stage is validated too


class Summary(NamedTuple):
    n_rows: int
    effective_rows: float  # fewer than n_rows if the weights are uneven
    n_weights: int
    real_visible: bool
    sweep_cost: float
    top_variance: Callable[[], float]  # of the visible units along any direction; computed only if asked for


def _or(given: T | None, chosen: T) -> T:
    return chosen if given is None else given


def update_cost(settings: Settings, sweep_cost: float) -> float:
    """The sweeps, both phases' products and gradients, and one pass over the weights."""
    n_sweeps = settings.k * settings.n_chains * (N_BETAS if settings.method == "pt" else 1)
    return sweep_cost * (n_sweeps + 1.5 * (settings.batch_size + settings.n_chains) + 50) + 3e-6


def rate_gains(model: Model) -> Array:
    """A rare value's weights feel little curvature, so they can take longer steps. One for each visible slot."""
    variances = np.maximum(model.visible_means * (1 - model.visible_means), 0.25 / MOST_GAIN**2)
    return np.where(model.slots.unit == GAUSSIAN, 1, np.sqrt(0.25 / variances)).astype(np.float32)


def _rate(params: Params, data: Summary, n_sweeps: int, n_rows: int) -> float:
    variance = data.top_variance()
    rate = min(1, (20 / params.n_components) ** 0.25) * min(1, 6 / variance) ** 0.5
    if data.real_visible or params.hidden in ("gaussian", "drelu"):  # nothing bounds an overshoot
        rate = min(rate / 4, 2 / variance)
    if not params.centered:  # the means then add a direction that is stiffer than any other
        rate /= 5
    return rate * min(1, n_sweeps / 5) ** 0.5 * min(1, n_rows / 100) ** 0.5


def settings_for(params: Params, data: Summary, cost: float = MOST_COST) -> Settings:
    few_units = params.n_components <= MOST_TEMPERED_UNITS
    method = params.method if params.method != "auto" else "pt" if few_units and params.k is None else "pcd"
    k = _or(params.k, 1 if method == "pt" else round(8 * max(cost / MOST_COST, 1) ** 0.4))
    batch_size = _or(params.batch_size, 100)
    n_chains = _or(params.n_chains, batch_size)
    n_sweeps = k * (N_BETAS if method == "pt" else 1)
    capacity = min(max(2 * data.n_weights / data.effective_rows, 0.2), 15)
    return Settings(
        method=method,
        k=k,
        batch_size=batch_size,
        n_chains=n_chains,
        learning_rate=params.learning_rate or _rate(params, data, n_sweeps, min(batch_size, n_chains)),
        l2=_or(params.l2, 0.0 if params.l1 else capacity / max(data.effective_rows, 100)),
        l1=_or(params.l1, 0.0),
        centered=params.centered,
    )


def most_updates(params: Params, data: Summary, settings: Settings) -> int:
    if params.n_iter is not None:
        return params.n_iter * -(-data.n_rows // settings.batch_size)
    usual = min(max(UPDATES_PER_ROW * data.n_rows, LEAST_UPDATES), MOST_UPDATES)
    return usual if params.max_time is None else 10 * usual


def _affordable(params: Params, data: Summary, settings: Settings, cost: float) -> int:
    return min(int(cost / update_cost(settings, data.sweep_cost)), most_updates(params, data, settings))


def plan(params: Params, data: Summary, n_threads: int) -> tuple[Stage, ...]:
    """A first trial, which may lead to others; most of the work; and a cooling down on all rows."""
    if params.n_iter is not None:
        settings = settings_for(params, data)
        return (Stage(settings, most_updates(params, data, settings)),)
    cost = min(COST_PER_ROW * data.n_rows, MOST_COST * min(data.n_weights / LARGE_MODEL, 1) ** 0.5)
    cost = max(cost, LEAST_COST)
    if params.max_time is not None:
        cost = params.max_time * n_threads
    settings = settings_for(params, data, cost)
    n_updates = _affordable(params, data, settings, cost)
    # With little work to go round, updates pay better than sweeps.
    if n_updates < min(FEW_UPDATES, most_updates(params, data, settings)) and params.k is None:
        settings = settings_for(params._replace(method=settings.method, k=min(settings.k, 3)), data)
        n_updates = _affordable(params, data, settings, cost)
    if params.max_time is None:
        n_updates = max(n_updates, LEAST_UPDATES // 2)

    # A rate that wins a short trial shakes the modes' shares too much for a long run, unless tempering evens them out.
    tempered = settings.method == "pt"
    top = min(FEW_UPDATES / max(n_updates, 1), 1) ** 0.25 if params.learning_rate is None and not tempered else 1.0
    stages = []
    for share, first, last, sweeps in TEMPERED_STAGES if tempered else STAGES:
        own = settings._replace(k=_or(params.k, sweeps * settings.k))
        stages.append(Stage(own, int(share * n_updates) + 1, top * first, top * last))
    stages[0] = stages[0]._replace(validated=data.n_rows > ROWS_TO_SPARE)
    trial = Stage(settings, int(TRIAL_SHARE * n_updates), validated=True, on_trial=True)
    has_choice = params.learning_rate is None or (params.l2 is None and not params.l1)
    if has_choice and data.n_rows >= LEAST_TRIAL_ROWS and trial.n_updates >= LEAST_TRIAL_UPDATES:
        return trial, *stages
    return tuple(stages)


def judged(trial: Trial, earlier: tuple[Trial, ...], n_updates: int) -> Trial:
    """If a weaker penalty has little time to act, only the trial's shortness curbs overfitting, and the long run will
    lack that. So it must gain more on the validation rows than it adds to the overfit.
    """
    best = max(earlier, key=lambda each: each.score, default=trial)
    if trial.l2 < best.l2 and trial.learning_rate * trial.l2 * n_updates < 2:
        return trial._replace(score=trial.score - max(trial.overfit - best.overfit, 0))
    return trial


def next_trial(params: Params, trials: tuple[Trial, ...], n_updates: int) -> Trial | None:
    """A neighbour of the best trial so far that has not been tried, if there is one worth trying."""
    best = max(trials, key=lambda trial: trial.score)
    moves = [(-1, 0)] if params.learning_rate is None else []
    # A short trial says nothing about a penalty that has no time to act in it.
    if params.l2 is None and best.learning_rate * best.l2 * n_updates > 1:
        moves += [(0, -1), (0, 1)]
    for rate_move, l2_move in moves if len(trials) < MOST_TRIALS else ():
        rate, l2 = best.learning_rate * STEP**rate_move, best.l2 * STEP**l2_move
        tried = [trial.learning_rate / rate if rate_move else trial.l2 / l2 for trial in trials]
        if all(abs(ratio - 1) > 1e-6 for ratio in tried):
            return Trial(rate, l2, 0.0)
    return None


def for_streaming(
    params: Params, earlier: Settings | None, after_fit: bool, chunk: Summary, n_rows_seen: int
) -> Settings:
    """For partial_fit, which keeps the rate that it first chose, and eases the penalty as rows come in."""
    data = chunk._replace(effective_rows=max(n_rows_seen, 10_000))
    if params.learning_rate is None:  # lower than fit's, because a stream never cools down
        rate = (earlier or settings_for(params, data)).learning_rate
        params = params._replace(learning_rate=rate / 4 if after_fit or not earlier else rate)
    return settings_for(params, data)
