from collections.abc import Sequence
from typing import Any, Self

from ._types import Array

VISIBLE: int
HIDDEN: int
BINARY: int
CATEGORICAL: int
GAUSSIAN: int
DRELU: int
GAPS: int
FRACTIONS: int
OUTSIDE: int
UNKNOWN_LABEL: int
BAD_INDEX: int
RESERVOIR_ROWS: int
TILE_ROWS: int
MOST_SLOTS: int

def kernel_sets() -> list[str]:
    """The kernel sets that this CPU can run, best first."""

def configure(simd: str, product: str) -> None:
    """Choose the kernels of models made from now on, and the product's path. "" is the default."""

def configuration() -> tuple[str, str]: ...
def is_readable(array: Array) -> bool:
    """Whether the core can read the array's rows where they lie."""

class Model:
    """Arrays are views of the model's own memory. Write to them only before the model's first job."""

    def __new__(cls, visible: Sequence[tuple[int, int, int]], hidden: Sequence[tuple[int, int, int]]) -> Self: ...
    @property
    def weights(self) -> Array: ...
    @property
    def visible_means(self) -> Array: ...
    def bias(self, side: int) -> Array: ...
    def params(self, side: int) -> Array: ...
    def n_slots(self, side: int) -> int: ...
    def n_columns(self, side: int) -> int: ...
    def is_discrete(self, side: int) -> bool: ...
    def means(self, side: int, inputs: Array) -> Array: ...
    def log_normaliser(self, side: int, inputs: Array) -> float: ...

class Scaling:
    def __new__(cls, order: Array | None, offsets: Array, factors: Array) -> Self: ...

class Rows:
    def __len__(self) -> int: ...
    @staticmethod
    def dense(values: Array, scaling: Scaling | None = None, picks: Array | None = None) -> Rows: ...
    @staticmethod
    def sparse(values: Array, indices: Array, starts: Array, width: int, picks: Array | None = None) -> Rows: ...

class Team:
    """Jobs that read rows return what they found in them. See csrc/job.h and csrc/train.h."""

    def __new__(cls, n_workers: int, gemm: object | None) -> Self: ...
    def serve(self, worker: int) -> None: ...
    def close(self) -> None: ...
    def respond(self, model: Model, rows: Rows, out: Array, side: int, seed: int | None) -> int: ...
    def impute(self, model: Model, rows: Rows, out: Array, seed: int | None) -> int: ...
    def log_weights(self, model: Model, rows: Rows, out: Array, hidden: Rows | None = None) -> int: ...
    def column_log_weights(self, model: Model, rows: Rows, out: Array, column: int) -> int: ...
    def pseudo_log_likelihood(self, model: Model, rows: Rows, out: Array) -> int: ...
    def add_totals(self, model: Model, rows: Rows, totals: Array, weights: Array | None) -> int: ...
    def enumerate(self, model: Model, out: Array, side: int, first: int) -> None: ...
    def count_similar(self, counts: Array, tiles: Array, most: int) -> None: ...
    def walk(
        self,
        model: Model,
        start: Rows | None,
        out: Array,
        n_sweeps: int,
        seed: int,
        path: tuple[tuple[Array, Array], Array, Array] | None = None,
    ) -> int: ...
    def train(
        self,
        model: Model,
        state: Any,
        settings: Any,
        batches: tuple[Rows, Array | None, Array, Array],
        scales: Array,
        tempering: tuple[tuple[Array, Array], Array] | None = None,
        reservoir: Any = None,
    ) -> None: ...

class OneRow:
    def __new__(cls, model: Model, scaling: Scaling | None, harmless: int, as_given: bool, spins: bool) -> Self:
        """Without `as_given`, labels need recoding, and so every call needs care."""

    def features(self, row: object, out: object, n_dims: int, /) -> Array | None:
        """The features of a row with n_dims dimensions, or None if anything about the call needs care."""
