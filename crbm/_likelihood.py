"""-F(v) of rows that may have gaps, which are summed out."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from . import _chains, _exact, _modes, _partition
from ._annealing import Runner
from ._core import HIDDEN, VISIBLE, Rows
from ._model import Model
from ._source import Source
from ._state import Clues
from ._table import cut
from ._threads import team
from ._types import Array

ROW_OVERHEAD = 3e-4  # nominal seconds to set up one row's conditional model
SWEEPS_PER_ROW, LEAST_ROW_COST = 2000, 2e-3


def gap_cost(model: Model) -> float:
    return ROW_OVERHEAD + SWEEPS_PER_ROW * model.sweep_cost / 2


def _most_completions(model: Model) -> int:
    """Beyond this many ways to fill a row's gaps, making them a model of their own is quicker than trying each."""
    if model.is_discrete(VISIBLE):  # such a model is enumerated at several times the speed
        return 1024
    otherwise = min(LEAST_ROW_COST, ROW_OVERHEAD + 20e-9 * model.n_states(HIDDEN))
    return max(int(otherwise / (30e-9 + 0.3e-9 * model.n_slots(HIDDEN))), 1024)


def _sum_out(model: Model, row: Array, find_modes: Callable[[], Array | None], n_threads: int | None) -> float:
    rest, held = model.given(row)
    cost = max(SWEEPS_PER_ROW * rest.sweep_cost, LEAST_ROW_COST)
    # One seed for every row, so that a row's score does not depend on where it stands.
    runner = Runner(np.random.default_rng(0), n_threads)
    if _exact.cost(rest) <= cost or (modes := find_modes()) is None:
        return held + _partition.within(cost, rest, None, runner)
    settled = _chains.respond(model, VISIBLE, row[None], None, n_threads)  # often far from every mode of the model
    return held + _partition.along(_modes.revisit(rest, np.vstack([settled, *modes])), cost, runner)


def sum_out_gaps(
    log_weights: Array,
    model: Model,
    source: Source,
    picks: Array,
    log_z: float,
    clues: Clues | None,
    n_threads: int | None,
) -> None:
    """Replaces the NaNs among the log-weights of rows `picks` with the log-partition of each row's own gaps.

    The result is for the rows in the core's scale, but for a term that makes the scaling's Jacobian right.
    Without `clues`, no search is made for modes, which is quicker and may come out low.
    """

    @cache
    def find_modes() -> Array | None:
        return None if clues is None else _modes.survey(model, clues, 128, np.random.default_rng(0), n_threads).modes

    @lru_cache(2**14)
    def sum_out_alone(row: bytes) -> float:
        units = np.frombuffer(row, np.float32)
        return log_z if np.isnan(units).all() else _sum_out(model, units, find_modes, n_threads)

    places, log_scales = np.flatnonzero(np.isnan(log_weights)), source.schema.log_scales[source.schema.order]
    for part in cut(len(places), max(source.dense_chunk_rows // 4, 1)):
        rows = picks[places[part]]
        units, sums = source.units(rows), np.empty(len(rows))
        with team(n_threads, 10 * len(rows) * model.sweep_cost) as workers:
            workers.sum_out_gaps(model, Rows.dense(units), sums, _most_completions(model))
        if source.schema.labels:
            sums[source.unknown_labels(source.cells(rows)).any(axis=1)] = -np.inf
        for row in np.flatnonzero(np.isnan(sums)):
            sums[row] = sum_out_alone(units[row].tobytes())
        if log_scales.any():
            sums += np.where(np.isnan(units), log_scales, 0).sum(axis=1)
        log_weights[places[part]] = sums
