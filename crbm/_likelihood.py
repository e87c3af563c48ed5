"""-F(v) of rows that may have gaps, which are summed out."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from . import _exact, _modes, _partition
from ._annealing import Runner
from ._model import Model
from ._source import Source
from ._state import Clues
from ._table import cut
from ._types import Array

ROW_OVERHEAD = 3e-4  # nominal seconds to set up one row's conditional model
SWEEPS_PER_ROW = 2000


def gap_cost(model: Model) -> float:
    return ROW_OVERHEAD + SWEEPS_PER_ROW * model.sweep_cost / 2


def _sum_out(model: Model, row: Array, find_modes: Callable[[], Array | None], n_threads: int | None) -> float:
    rest, held = model.given(row)
    cost = max(SWEEPS_PER_ROW * rest.sweep_cost, 2e-3)
    # One seed for every row, so that a row's score does not depend on where it stands.
    runner = Runner(np.random.default_rng(0), n_threads)
    if _exact.cost(rest) <= cost or (modes := find_modes()) is None:
        return held + _partition.within(cost, rest, None, runner)
    return held + _partition.along(_modes.revisit(rest, modes), cost, runner)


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

    places, log_scales = np.flatnonzero(np.isnan(log_weights)), source.schema.log_scales[source.schema.order]
    known: dict[bytes, float] = {}
    for part in cut(len(places), 256):
        rows = picks[places[part]]
        impossible: Any = source.unknown_labels(source.cells(rows)).any(axis=1)
        for place, row, is_impossible in zip(places[part], source.units(rows), impossible, strict=True):
            key = row.tobytes()
            if not is_impossible and key not in known:
                gaps = np.isnan(row)
                known[key] = (log_z if gaps.all() else _sum_out(model, row, find_modes, n_threads)) + log_scales[
                    gaps
                ].sum()
            log_weights[place] = -np.inf if is_impossible else known[key]
        if len(known) > 2**14:
            known.clear()
