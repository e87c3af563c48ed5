"""What to do with the parameters that were left alone. docs/training.md gives the reasons."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from ._params import Params
from ._state import Settings, Stage

T = TypeVar("T")

N_BETAS = 8  # rungs of parallel tempering


class Summary(NamedTuple):
    n_rows: int
    effective_rows: float  # fewer than n_rows if the weights are uneven
    n_weights: int
    real_hidden: bool
    sweep_cost: float
    top_variance: Callable[[], float]  # of the visible units along any direction; computed only if asked for


def _or(given: T | None, chosen: T) -> T:
    return chosen if given is None else given


def update_cost(settings: Settings, sweep_cost: float) -> float:
    """In nominal seconds: the sweeps, both phases' products and gradients, and one pass over the weights."""
    n_sweeps = settings.k * settings.n_chains * {"pt": N_BETAS}.get(settings.method, 1)
    return sweep_cost * (n_sweeps + 1.5 * (settings.batch_size + settings.n_chains) + 50) + 3e-6


def settings_for(params: Params, data: Summary) -> Settings:
    batch_size = _or(params.batch_size, 100)
    return Settings(
        method="pcd" if params.method == "auto" else params.method,
        k=_or(params.k, 10),
        batch_size=batch_size,
        n_chains=_or(params.n_chains, batch_size),
        learning_rate=params.learning_rate or min(0.2, 1 / data.top_variance()) * (0.25 if data.real_hidden else 1),
        l2=_or(params.l2, 10 / data.effective_rows),
        l1=_or(params.l1, 0.0),
        centered=params.centered,
    )


def plan(params: Params, data: Summary) -> tuple[Stage, ...]:
    settings = settings_for(params, data)
    if params.n_iter is not None:
        return (Stage(settings, params.n_iter * -(-data.n_rows // settings.batch_size)),)
    return (Stage(settings, 5000),)


def for_streaming(params: Params, earlier: Settings | None, chunk: Summary, n_rows_seen: int) -> Settings:
    """For partial_fit, which keeps the rate that it first chose, and eases the penalty as rows come in."""
    if earlier and params.learning_rate is None:
        params = params._replace(learning_rate=earlier.learning_rate)
    return settings_for(params, chunk._replace(effective_rows=max(n_rows_seen, 10_000)))
