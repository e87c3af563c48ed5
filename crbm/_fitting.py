"""`fit` and `partial_fit`: which updates to make, when to measure, and what to keep."""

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
from ._state import Fitted, Stage
from ._trainer import FOR_SHUFFLE, FOR_SPLIT, Trainer

Keep = Callable[[Fitted], None]

# While set, `fit` passes it a state that can be resumed from, about every CHECKPOINT_SECONDS.
checkpoints: ContextVar[Keep | None] = ContextVar("checkpoints", default=None)
CHECKPOINT_SECONDS = 10.0

SEGMENT_COST = 0.25  # nominal seconds between returns to Python
COST_PER_RECORD, MOST_RECORDS = (
    0.15,
    12,
)  # nominal seconds of training for each line of history; lines in a stage
MOST_BACK_OFFS = 8
HALVING_UPDATES = 1000  # of partial_fit, whose rate falls as 1 / sqrt(1 + updates / this)


def _diverged(rate: float) -> FloatingPointError:
    return FloatingPointError(f"Training diverged at learning_rate={rate:g}. Lower it, or leave it to be chosen.")


def _split(part: Part, seed: int) -> tuple[Part, Part]:
    """Identical rows stay on one side, or validation would reward learning them by heart."""
    n_held = int(np.clip(len(part.rows) // 8, 1, 3000))
    held = np.zeros(len(part.rows), bool)
    held[np.random.default_rng([seed, FOR_SPLIT]).choice(len(held), n_held, replace=False)] = True
    return part._replace(rows=part.rows[~held]), part._replace(rows=part.rows[held])


class _Fit:
    def __init__(self, trainer: Trainer, part: Part, params: Params, deadline: float | None) -> None:
        self.trainer, self.part, self.params, self.deadline = trainer, part, params, deadline
        self.progress = Progress(params.verbose)
        self.n_back_offs = 0
        self.saved_at = time.monotonic()
        self.spent = 0.0  # nominal seconds

    def cost(self, stage: Stage, n_updates: int | None = None) -> float:
        n_updates = stage.n_updates - stage.n_done if n_updates is None else n_updates
        return n_updates * _defaults.update_cost(stage.settings, self.trainer.model.sweep_cost)

    def run(self) -> None:
        trainer = self.trainer
        self.safe, self.began = trainer.snapshot(), time.monotonic()
        while trainer.state.stages:
            try:
                self.run_stage()
            except FloatingPointError:
                self.back_off()

    def back_off(self) -> None:
        rate = self.trainer.state.stages[0].settings.learning_rate
        self.n_back_offs += 1
        if self.params.learning_rate is not None or self.n_back_offs > MOST_BACK_OFFS:
            raise _diverged(rate) from None
        self.trainer.restore(self.safe)
        state = self.trainer.state
        state.stages = tuple(
            stage._replace(settings=stage.settings._replace(learning_rate=rate / 3)) for stage in state.stages
        )

    def run_stage(self) -> None:
        trainer, state = self.trainer, self.trainer.state
        stage = state.stages[0]
        train, validation = _split(self.part, state.seed) if stage.on_trial else (self.part, None)
        batches = Batches(train, stage.settings.batch_size, derive_seed(state.seed, state.first_update, FOR_SHUFFLE))
        trainer.adopt(stage.settings, batches)
        score = np.nan
        while (stage := state.stages[0]).n_done < stage.n_updates:
            n_records = 1 if stage.on_trial else self.count_records(stage, batches)
            due = -(-(stage.n_done * n_records // stage.n_updates + 1) * stage.n_updates // n_records)
            rate = self.run_segment(stage, batches, due)
            if state.stages[0].n_done == due:
                cost = _monitor.SHARE * self.cost(stage, stage.n_updates) / n_records
                score = _monitor.record(trainer, train, validation, rate, cost)
                if due < stage.n_updates:
                    self.safe = trainer.snapshot()
            self.keep_time()
            if (save := checkpoints.get()) and time.monotonic() > self.saved_at + CHECKPOINT_SECONDS:
                save(trainer.snapshot())
                self.saved_at = time.monotonic()
        state.stages = state.stages[1:]
        if stage.on_trial:
            self.judge(stage, score)

    def count_records(self, stage: Stage, batches: Batches) -> int:
        """One for each pass, as far as the work can pay for; small models afford them almost free."""
        cost_per_record = min(COST_PER_RECORD, 1e5 * self.trainer.model.sweep_cost)
        affordable = int(self.cost(stage, stage.n_updates) / cost_per_record)
        return int(np.clip(min(affordable, stage.n_updates), 1, MOST_RECORDS))

    def run_segment(self, stage: Stage, batches: Batches, due: int) -> float:
        """Returns the last rate."""
        state = self.trainer.state
        end = min(due, stage.n_done + max(int(SEGMENT_COST / self.cost(stage, 1)), 1))
        rates = stage.settings.learning_rate * (
            1 - (1 - stage.last_share) * np.arange(stage.n_done, end) / stage.n_updates
        )
        before = state.n_updates
        try:
            self.trainer.advance(batches, before - state.first_update, rates)
        finally:
            state.stages = stage._replace(n_done=stage.n_done + state.n_updates - before), *state.stages[1:]
        self.spent += self.cost(stage, state.n_updates - before)
        scores = self.trainer.history.get("train_log_likelihood")
        left = sum(map(self.cost, state.stages))
        self.progress.show(self.spent / (self.spent + left), f"log-likelihood {scores[-1]:.2f}" if scores else "")
        return float(rates[state.n_updates - before - 1])

    def keep_time(self) -> None:
        pass

    def judge(self, stage: Stage, score: float) -> None:
        pass


def _fingerprint(part: Part, params: Params) -> str:
    """Tells whether an interrupted fit was of the same job."""
    job = (
        params.method,
        params.k,
        params.batch_size,
        params.n_chains,
        params.learning_rate,
        params.l2,
        params.l1,
    )
    sample = part.source.units(part.thinned(8).rows)
    return repr((*job, params.centered, params.n_iter, params.max_time, len(part.rows), zlib.crc32(sample.tobytes())))


def fit(earlier: Fitted | None, X: Any, sample_weight: Any, params: Params, keep: Keep) -> None:
    deadline = None if params.max_time is None else time.monotonic() + params.max_time
    fitted, part = _starting.start(earlier, X, sample_weight, params, streaming=False)
    trainer = Trainer(fitted, params.n_threads)
    state, fingerprint = trainer.state, _fingerprint(part, params)
    if not state.stages or state.fingerprint != fingerprint:
        state.stages = _defaults.plan(params, _starting.summarise(trainer.model, part))
        state.fingerprint, state.first_update, state.best = fingerprint, state.n_updates, None
    job, first_update = _Fit(trainer, part, params, deadline), state.n_updates
    try:
        job.run()
    except KeyboardInterrupt:
        if trainer.state.n_updates > first_update:
            keep(trainer.snapshot())
        raise
    finally:
        job.progress.close()
    keep(trainer.snapshot())


def partial_fit(earlier: Fitted | None, X: Any, sample_weight: Any, params: Params, keep: Keep) -> None:
    fitted, part = _starting.start(earlier, X, sample_weight, params, streaming=True)
    if not len(part.rows):
        return
    trainer = Trainer(fitted, params.n_threads)
    state, first_update = trainer.state, trainer.state.n_updates
    settings = _defaults.for_streaming(
        params, fitted.settings, _starting.summarise(trainer.model, part), state.n_rows_seen
    )
    batches = Batches(part, settings.batch_size, derive_seed(state.seed, first_update, FOR_SHUFFLE), most_passes=1)
    rates = settings.learning_rate / np.sqrt(1 + (first_update + np.arange(batches.per_pass)) / HALVING_UPDATES)
    # A chosen rate suits full batches, and chunks of a few rows would be far too noisy at it.
    full_batch = settings.batch_size if params.learning_rate is None else None
    state.stages, state.best = (), None
    try:
        trainer.adopt(settings, batches)
        while (n_done := state.n_updates - first_update) < len(rates):
            trainer.advance(batches, n_done, rates[n_done:], full_batch)
        recorded = trainer.history["updates"][-1] if trainer.history else 0
        if state.n_updates >= 1.25 * recorded:
            cost = (
                _monitor.SHARE
                * (state.n_updates - recorded)
                * _defaults.update_cost(settings, trainer.model.sweep_cost)
            )
            _monitor.record(trainer, part, None, float(rates[-1]), min(cost, 1.0))
    except FloatingPointError:
        raise _diverged(settings.learning_rate) from None
    except KeyboardInterrupt:
        if state.n_updates > first_update:
            keep(trainer.snapshot())
        raise
    keep(trainer.snapshot())
