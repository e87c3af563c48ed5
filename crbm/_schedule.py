"""Working through the stages of one `fit`: when to measure, which trial wins, and how to end on time.

All that decides the outcome is in the trainer's state, so a fit that is stopped anywhere resumes as if it had not been.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from . import _balance, _defaults, _monitor
from ._batches import Batches, Part
from ._params import Params
from ._random import derive_seed
from ._state import Fitted, Stage, Trial
from ._trainer import FOR_BALANCE, FOR_SHUFFLE, FOR_SPLIT, Trainer

# Costs are in nominal seconds on one core.
SEGMENT_COST = 0.25  # between returns to Python
LEAST_SEGMENT_UPDATES = 50  # within reason, since each return copies the weights
COST_PER_RECORD, MOST_RECORDS = 0.4, 10  # of training for each line of history; lines in a stage
BALANCE_SHARE, LEAST_BALANCE_COST, LEAST_BALANCE_SWEEPS = 0.04, 0.01, 6e5
MOST_BACK_OFFS = 8
MOST_HELD_OUT = 2000
SETBACK = 0.02  # of the best training likelihood, beyond which the last model is not kept
TIME_FOR_TRIALS, TIME_FOR_STAGES = 0.3, 0.88  # shares of max_time


def diverged(rate: float) -> FloatingPointError:
    return FloatingPointError(f"Training diverged at learning_rate={rate:g}. Lower it, or leave it to be chosen.")


def _split(part: Part, seed: int) -> tuple[Part, Part]:
    rng, n_rows = np.random.default_rng([seed, FOR_SPLIT]), len(part.rows)
    held = np.zeros(n_rows, bool)
    held[rng.choice(n_rows, min(n_rows // 5, MOST_HELD_OUT), replace=False)] = True
    if part.source.schema.container == "sequences":  # whose copies are not independent draws, so they stay together
        rows = np.ascontiguousarray(part.source.cells(part.rows))
        _, firsts, copies = np.unique(rows.view(f"V{rows.strides[0]}").ravel(), return_index=True, return_inverse=True)
        together = held[firsts][copies]
        held = together if 0 < together.sum() < n_rows else held
    return part._replace(rows=part.rows[~held]), part._replace(rows=part.rows[held])


def _rescaled(stage: Stage, factor: float) -> Stage:
    """With that many times the updates left, from the same rate on."""
    n_done = int(stage.n_done * factor)
    return stage._replace(n_done=n_done, n_updates=n_done + int((stage.n_updates - stage.n_done) * factor))


class Schedule:
    def __init__(self, trainer: Trainer, part: Part, params: Params, began: float) -> None:
        self.trainer, self.part, self.params, self.began = trainer, part, params, began
        self._spent, self._first_update_at = 0.0, time.monotonic()
        self._safe: Fitted | None = None
        self._mark_safe()

    def _mark_safe(self) -> None:
        """Keeps a state to back off to, unless the rate is not ours to change."""
        if self.params.learning_rate is None:
            self._safe = self.trainer.snapshot()

    @property
    def stage(self) -> Stage:
        return self.trainer.state.stages[0]

    @property
    def fraction_done(self) -> float:
        return self._spent / (self._spent + self._cost_left() or 1)

    def _cost(self, stage: Stage, n_updates: int) -> float:
        return n_updates * _defaults.update_cost(stage.settings, self.trainer.model.sweep_cost)

    def _cost_left(self) -> float:
        return sum(self._cost(stage, stage.n_updates - stage.n_done) for stage in self.trainer.state.stages)

    def run(self) -> Iterator[None]:
        """Yields a few times a second."""
        n_back_offs = 0
        while self.trainer.state.stages:
            try:
                yield from self._run_stage()
            except FloatingPointError:
                rate, n_back_offs = self.stage.settings.learning_rate, n_back_offs + 1
                if self._safe is None or n_back_offs > MOST_BACK_OFFS:
                    raise diverged(rate) from None
                self.trainer.restore(replace(self._safe, model=self._safe.model.copy()))
                self._set_everywhere(learning_rate=rate / _defaults.STEP)

    def _set_everywhere(self, **changes: float) -> None:
        state = self.trainer.state
        state.stages = tuple(stage._replace(settings=stage.settings._replace(**changes)) for stage in state.stages)  # type: ignore[arg-type]

    def _run_stage(self) -> Iterator[None]:
        trainer, state = self.trainer, self.trainer.state
        train, validation = _split(self.part, state.seed) if self.stage.validated else (self.part, None)
        batches = Batches(
            train, self.stage.settings.batch_size, derive_seed(state.seed, state.first_update, FOR_SHUFFLE)
        )
        trainer.adopt(self.stage.settings, batches)
        while True:
            stage = self.stage
            n_records = self._count_records(stage)
            passed = stage.n_done * n_records // max(stage.n_updates, 1)
            if stage.n_done >= stage.n_updates or passed > max(stage.n_done - 1, 0) * n_records // stage.n_updates:
                self._record(train, validation, _monitor.allowance(self._cost(stage, stage.n_updates)) / n_records)
            if stage.n_done >= stage.n_updates:
                break
            self._run_segment(batches, until=-(-(passed + 1) * stage.n_updates // n_records))
            self._keep_time()
            yield
        if stage.on_trial:
            self._judge()
        elif len(state.stages) > 1:
            state.stages = state.stages[1:]
        else:
            self._finish()

    def _count_records(self, stage: Stage) -> int:
        cost_per_record = min(COST_PER_RECORD, 1e5 * self.trainer.model.sweep_cost)
        affordable = min(int(self._cost(stage, stage.n_updates) / cost_per_record), stage.n_updates)
        most = MOST_RECORDS * (stage.first_share - stage.last_share) + 0.5
        return 1 if stage.on_trial else max(min(affordable, int(most)), 1)

    def _run_segment(self, batches: Batches, until: int) -> None:
        state, stage = self.trainer.state, self.stage
        usual = min(max(SEGMENT_COST, self._cost(stage, LEAST_SEGMENT_UPDATES)), 8 * SEGMENT_COST)
        cost = min(usual, (self.params.max_time or np.inf) / 50)
        until = min(until, stage.n_done + max(int(cost / self._cost(stage, 1)), 1))
        before = state.n_updates
        try:
            self.trainer.advance(batches, before - state.first_update, stage.rates(np.arange(stage.n_done, until)))
        finally:
            state.stages = stage._replace(n_done=stage.n_done + state.n_updates - before), *state.stages[1:]
        self._spent += self._cost(stage, state.n_updates - before)

    def _record(self, train: Part, validation: Part | None, cost: float) -> None:
        trainer, state, stage = self.trainer, self.trainer.state, self.stage
        if trainer.history.get("updates", [None])[-1] == state.n_updates:
            return
        rate = float(stage.rates(np.array(max(stage.n_done - 1, 0))))
        score = _monitor.record(trainer, train, validation, rate, cost * (2 if stage.on_trial else 1))
        if self.params.n_iter is None and not stage.on_trial and (state.best is None or score > state.best_score):
            state.best, state.best_score = trainer.model.copy(), score
        if stage.n_done < stage.n_updates:
            self._mark_safe()

    def _judge(self) -> None:
        """Sets up the next trial, or else the stages that follow with the best trial's settings."""
        trainer, state, stage = self.trainer, self.trainer.state, self.stage
        train, validation = (trainer.history[f"{part}_log_likelihood"][-1] for part in ("train", "validation"))
        score, overfit = float(np.nan_to_num(validation, nan=-np.inf)), float(np.nan_to_num(train - validation))
        latest = Trial(stage.settings.learning_rate, stage.settings.l2, score, overfit)
        trials = (*state.trials, _defaults.judged(latest, state.trials, stage.n_updates))
        best = max(trials, key=lambda trial: trial.score)
        if best is trials[-1]:
            state.best, state.best_score = trainer.model.copy(), train
        following = _defaults.next_trial(self.params, trials, stage.n_updates)
        if time.monotonic() - self.began > TIME_FOR_TRIALS * (self.params.max_time or np.inf):
            following = None
        state.trials, state.stages = trials, (stage._replace(n_done=0),) * bool(following) + state.stages[1:]
        self._set_everywhere(learning_rate=(following or best).learning_rate, l2=(following or best).l2)
        trainer.start_again()
        self._mark_safe()

    def _finish(self) -> None:
        trainer, state = self.trainer, self.trainer.state
        last, candidates = trainer.history["train_log_likelihood"][-1], [trainer.model]
        if state.best is not None and last < state.best_score - SETBACK * abs(state.best_score):
            candidates.append(state.best)
        if cost := self._cost_to_balance(len(candidates)):
            runner = trainer.runner(FOR_BALANCE)
            balanced = [_balance.balanced(each, self.part, trainer.clues, cost, runner) for each in candidates]
            candidates = [max(balanced, key=lambda pair: pair[1])[0]]
        trainer.model = candidates[-1]
        state.stages, state.trials, state.origin, state.best, state.squares = (), (), None, None, None

    def _cost_to_balance(self, n_models: int) -> float:
        """For each model; or 0 if the user has set the updates, or there is too little to measure shares with."""
        model, state, params = self.trainer.model, self.trainer.state, self.params
        is_set = params.method not in ("auto", "ptt") or None not in (params.n_iter, params.learning_rate)
        if is_set or len(model.weights) > _balance.MOST_SLOTS:
            return 0
        cost = BALANCE_SHARE * self._cost(self.stage, state.n_updates - state.first_update)
        if params.max_time is not None:
            speed = self._spent / (time.monotonic() - self._first_update_at)
            cost = min(cost, 0.4 * speed * (self.began + params.max_time - time.monotonic()) / n_models)
            return cost * (cost > LEAST_BALANCE_SWEEPS * model.sweep_cost)
        # It may overrun its share several times, which a fit of a set length should not do by much.
        least = 0 if params.n_iter is None else LEAST_BALANCE_SWEEPS / 6 * model.sweep_cost
        return cost * (cost > max(least, LEAST_BALANCE_COST))

    def _keep_time(self) -> None:
        """Stretches or shrinks what is left, by the speed so far. Trials only shrink, so as to stay comparable."""
        state, max_time, now = self.trainer.state, self.params.max_time, time.monotonic()
        if max_time is None or not self._cost_left():
            return
        speed = self._spent / (now - self._first_update_at)
        share = TIME_FOR_TRIALS if self.stage.on_trial else TIME_FOR_STAGES
        affordable = speed * max(self.began + share * max_time - now, 0)
        if self.stage.on_trial:
            needed = self._cost(self.stage, self.stage.n_updates - self.stage.n_done)
            state.stages = _rescaled(self.stage, min(affordable / (needed or 1), 1)), *state.stages[1:]
            return
        room = state.first_update + state.most_updates - state.n_updates
        left = sum(stage.n_updates - stage.n_done for stage in state.stages)
        factor = min(affordable / self._cost_left(), room / left)
        if abs(factor - 1) > 0.02:
            state.stages = tuple(_rescaled(stage, factor) for stage in state.stages)
