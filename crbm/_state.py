"""Everything that a fitted RBM holds. The RBM has one reference to it, and swaps that to change anything."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from . import _core, _weights
from ._model import Model
from ._random import Stream
from ._schema import BINARY, GAUSSIAN, SPIN, Schema
from ._types import Array, LogPartition


class Settings(NamedTuple):
    method: str
    k: int
    batch_size: int
    n_chains: int
    learning_rate: float
    l2: float
    l1: float
    centered: bool


class Stage(NamedTuple):
    """A run of updates, over which the rate falls in a line between two shares of the settings' own."""

    settings: Settings
    n_updates: int
    first_share: float = 1.0
    last_share: float = 0.0
    validated: bool = False  # trained without the validation rows
    on_trial: bool = False  # and judged on them
    n_done: int = 0

    def rates(self, updates: Array) -> Array:
        fall = (self.first_share - self.last_share) * updates / max(self.n_updates, 1)
        return self.settings.learning_rate * (self.first_share - fall)


class Trial(NamedTuple):
    learning_rate: float
    l2: float
    score: float  # on the validation rows
    overfit: float = 0.0  # by how much the training rows score higher


class Clues(NamedTuple):
    """What training leaves behind for finding the modes again."""

    landmarks: Array | None = None  # hidden states of chains that started from the data
    trajectory: tuple[Model, ...] = ()


@dataclass
class Training:
    """What training needs to go on as if it had never stopped. Only a trainer's own copy is ever changed."""

    seed: int
    hidden_means: Array
    started_from_data: bool = True  # rather than from given weights
    n_updates: int = 0
    n_rows_seen: int = 0
    weight_seen: float = 0.0
    n_rows_trained: int = 0  # counting each pass
    next_checkpoint: int = 256  # of the trajectory, which takes one at each doubling of the updates
    trajectory_start: int = 0
    chains: Array | None = None
    hidden_variances: Array | None = None  # of real units, since they were last rescaled
    squares: Array | None = None  # of the gradients, while gains are being measured
    reservoir: Array | None = None  # of trajectory tempering: draws from `checkpoint`,
    reservoir_now: Array | None = None  # and the same after swaps with the chains
    checkpoint: Model | None = None
    acceptances: Array | None = None
    rate_share: float = 1.0  # below 1 while trajectory tempering holds the rate back
    refreshed_at: int = 0  # the update at which the reservoir was last drawn afresh

    # Of the fit in progress; `stages` is empty unless one was interrupted.
    stages: tuple[Stage, ...] = ()
    fingerprint: str = ""  # which outlasts the fit, until partial_fit is called
    first_update: int = 0
    most_updates: int = 0  # that max_time may stretch it to
    origin: Model | None = None  # where each trial starts
    trials: tuple[Trial, ...] = ()
    best: Model | None = None
    best_score: float = 0.0  # on the training rows


@dataclass(frozen=True, eq=False)
class Fitted:
    schema: Schema
    hidden: str
    model: Model
    stream: Stream
    training: Training | None = None
    settings: Settings | None = None
    history: dict[str, list[float]] = field(default_factory=dict)
    landmarks: Array | None = None
    trajectory: tuple[Model, ...] = ()
    cache: dict[str, LogPartition] = field(default_factory=dict, init=False)  # so `replace` starts it afresh

    @property
    def clues(self) -> Clues:
        return Clues(self.landmarks, self.trajectory)

    @cached_property
    def published(self) -> tuple[_weights.Weights, float]:
        return _weights.publish(self.model, self.schema, self.hidden)

    @property
    def energy_shift(self) -> float:
        """The public energy less the core's."""
        return 0.0 if _weights.is_as_stored(self.schema, self.hidden) else self.published[1]

    @cached_property
    def one_row(self) -> _core.OneRow:
        schema = self.schema
        return _core.OneRow(self.model, schema.scaling, schema.harmless, not schema.recoded, self.hidden == "spin")

    @cached_property
    def hidden_schema(self) -> Schema:
        kind = {"binary": BINARY, "spin": SPIN}.get(self.hidden, GAUSSIAN)
        return Schema.uniform(kind, self.model.n_slots(_core.HIDDEN))

    def __reduce__(self) -> tuple[Any, ...]:
        from ._storage import from_arrays, to_arrays

        return from_arrays, (to_arrays(self),)
