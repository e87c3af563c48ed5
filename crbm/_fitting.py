"""`fit` and `partial_fit`: each trains a private copy, and hands it over only when it is whole."""

from __future__ import annotations

import time
import zlib
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np

from . import _defaults, _monitor, _starting
from ._batches import Batches, Part
from ._params import Params
from ._progress import Progress
from ._random import derive_seed
from ._schedule import Schedule, diverged
from ._state import Fitted
from ._threads import count_threads
from ._trainer import FOR_SHUFFLE, Trainer

Keep = Callable[[Fitted], None]

# While set, `fit` passes it a state that can be resumed from, about every CHECKPOINT_SECONDS; and it takes
# up an interrupted fit only to finish the same job.
checkpoints: ContextVar[Keep | None] = ContextVar("checkpoints", default=None)
CHECKPOINT_SECONDS = 10.0

HALVING_UPDATES = 1000  # of partial_fit, whose rate falls as 1 / sqrt(1 + updates / this)


def _fingerprint(part: Part, params: Params) -> str:
    """Tells whether an interrupted fit was of the same job."""
    job = params.method, params.k, params.batch_size, params.n_chains, params.learning_rate, params.l2, params.l1
    sample = part.source.units(part.thinned(8).rows)
    return repr((*job, params.centered, params.n_iter, params.max_time, len(part.rows), zlib.crc32(sample.tobytes())))


def _plan(trainer: Trainer, part: Part, params: Params, fingerprint: str) -> None:
    state, summary = trainer.state, _starting.summarise(trainer.model, part, trainer.gains)
    state.stages = _defaults.plan(params, summary, count_threads(params.n_threads))
    state.most_updates = _defaults.most_updates(params, summary, state.stages[0].settings)
    state.fingerprint, state.first_update, state.trials, state.best = fingerprint, state.n_updates, (), None
    state.origin = trainer.model.copy() if state.stages[0].on_trial else None


def fit(earlier: Fitted | None, X: Any, sample_weight: Any, params: Params, keep: Keep) -> None:
    began = saved_at = time.monotonic()
    fitted, part = _starting.start(earlier, X, sample_weight, params, streaming=False)
    trainer = Trainer(fitted, params.n_threads, with_gains=params.learning_rate is None)
    fingerprint = _fingerprint(part, params)
    if not trainer.state.stages or trainer.state.fingerprint != fingerprint:
        if trainer.state.stages and checkpoints.get():
            raise ValueError("The checkpoint is of a fit to other data. Give the same file, or leave out --resume.")
        _plan(trainer, part, params, fingerprint)
    schedule, progress = Schedule(trainer, part, params, began), Progress(params.verbose)
    first_update = trainer.state.n_updates
    try:
        for _ in schedule.run():
            scores = trainer.history.get("train_log_likelihood")
            progress.show(schedule.fraction_done, f"log-likelihood {scores[-1]:.2f}" if scores else "")
            if (save := checkpoints.get()) and time.monotonic() > saved_at + CHECKPOINT_SECONDS:
                save(trainer.snapshot())
                saved_at = time.monotonic()
    except KeyboardInterrupt:
        if trainer.state.n_updates > first_update:
            keep(trainer.result())
        raise
    finally:
        progress.close()
    keep(trainer.result())


def partial_fit(earlier: Fitted | None, X: Any, sample_weight: Any, params: Params, keep: Keep) -> None:
    fitted, part = _starting.start(earlier, X, sample_weight, params, streaming=True)
    if not len(part.rows):
        return
    trainer = Trainer(fitted, params.n_threads)
    state, first_update = trainer.state, trainer.state.n_updates
    summary = _starting.summarise(trainer.model, part, trainer.gains)
    settings = _defaults.for_streaming(params, fitted.settings, bool(state.fingerprint), summary, state.n_rows_seen)
    batches = Batches(part, settings.batch_size, derive_seed(state.seed, first_update, FOR_SHUFFLE), most_passes=1)
    rates = settings.learning_rate / np.sqrt(1 + (first_update + np.arange(batches.per_pass)) / HALVING_UPDATES)
    # A chosen rate suits full batches, and chunks of a few rows would be far too noisy at it.
    full_batch = settings.batch_size if params.learning_rate is None else None
    state.stages, state.trials, state.origin, state.best, state.fingerprint = (), (), None, None, ""
    try:
        trainer.adopt(settings, batches)
        while (n_done := state.n_updates - first_update) < len(rates):
            trainer.advance(batches, n_done, rates[n_done:], full_batch)
        recorded = trainer.history["updates"][-1] if trainer.history else 0
        if state.n_updates >= 1.25 * recorded:
            cost = (state.n_updates - recorded) * _defaults.update_cost(settings, trainer.model.sweep_cost)
            _monitor.record(trainer, part, None, float(rates[-1]), min(_monitor.allowance(cost), 1.0))
    except FloatingPointError:
        raise diverged(settings.learning_rate) from None
    except KeyboardInterrupt:
        if state.n_updates > first_update:
            keep(trainer.result())
        raise
    keep(trainer.result())
