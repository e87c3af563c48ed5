"""log Z and likelihoods in the user's own terms."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from . import _inference, _likelihood, _partition
from ._annealing import Runner
from ._source import read
from ._state import Fitted
from ._types import Array, LogPartition, Seed

if TYPE_CHECKING:
    from concurrent.futures import Executor


def _kept(fitted: Fitted, n_threads: int | None, executor: Executor | None = None) -> LogPartition:
    """The core's log Z. Its seed is fixed, so a model's scores do not depend on when they were first asked for."""
    if "log_partition" not in fitted.cache:
        runner = Runner(np.random.default_rng(0), n_threads, executor)
        fitted.cache["log_partition"] = _partition.automatic(fitted.model, fitted.clues, None, None, runner)
    return fitted.cache["log_partition"]


def log_partition(
    fitted: Fitted,
    method: str,
    n_chains: int | None,
    n_steps: int | None,
    random_state: Seed,
    n_threads: int | None,
    executor: Executor | None,
) -> LogPartition:
    model, shift = fitted.model, float(fitted.schema.log_scales.sum() - fitted.energy_shift)
    if method == "exact":
        known = fitted.cache.get("log_partition")
        if known is None or known.method != "exact":
            known = fitted.cache["log_partition"] = _partition.exact(model, n_threads)
        return known.shifted(shift)
    if method == "auto" and n_chains is None and n_steps is None and random_state is None:
        return _kept(fitted, n_threads, executor).shifted(shift)
    runner = Runner(np.random.default_rng(fitted.stream.next_seed(random_state)), n_threads, executor)
    if method == "ais":
        return _partition.forward(model, n_chains, n_steps, runner).shifted(shift)
    estimate = _partition.automatic if method == "auto" else _partition.bracket
    return estimate(model, fitted.clues, n_chains, n_steps, runner).shifted(shift)


def score_samples(fitted: Fitted, X: Any, n_threads: int | None) -> Array:
    source = read(X, fitted.schema)
    log_weights = _inference.log_weights(fitted, source, n_threads)
    log_z = _kept(fitted, n_threads).cautious
    if source.has_gaps:
        _likelihood.sum_out_gaps(
            log_weights, fitted.model, source, np.arange(len(source)), log_z, fitted.clues, n_threads
        )
    return log_weights - log_z - fitted.schema.log_scales.sum()
