"""What is measured: jobs that contenders carry out, and the cells of a suite."""

import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, Literal, NamedTuple

import scipy.sparse

from .model import BINARY, Array, Parameters, Units, dense

CORES = len(os.sched_getaffinity(0))

Task = Literal["embed", "transform_row", "features", "free_energy", "gibbs", "epoch", "ais", "exact_log_z"]
Run = Callable[[], Any]
Contenders = dict[str, ModuleType]


@dataclass(frozen=True)
class Job:
    task: Task
    parameters: Parameters
    rows: Array  # float32, dense or CSR; integer codes for categorical units
    units: Units = BINARY
    n_chains: int = 100  # also an epoch's batch size, which must divide its number of rows
    n_steps: int = 1  # sweeps: in all, or for each update of an epoch
    resume: bool = False  # whether a library's epoch starts from `parameters` too, not from its own start

    @property
    def n_hidden(self) -> int:
        return len(self.parameters.hidden_bias)

    @property
    def is_sparse(self) -> bool:
        return scipy.sparse.issparse(self.rows)

    @property
    def learning_rate(self) -> float:
        unbounded = self.units.visible == "gaussian" or self.units.hidden == "drelu"
        return 0.002 if unbounded else 0.05

    def start_rows(self) -> Array:
        return dense(self.rows[: self.n_chains])

    def batches(self) -> list[Array]:
        rows = self.units.encode(self.rows)
        return [rows[start : start + self.n_chains] for start in range(0, rows.shape[0], self.n_chains)]

    def reported_share(self) -> tuple[str, int]:
        """What a reported time is for, and how many of those one run holds."""
        n_rows = self.rows.shape[0]
        match self.task:
            case "embed" | "transform_row":
                return "one row", n_rows
            case "gibbs" | "ais":
                return f"one sweep of {self.n_steps:,}", self.n_steps
            case "exact_log_z":
                return f"2^{self.n_hidden} states", 1
        return f"{n_rows:,} rows", 1

    def runs(self, contender: ModuleType) -> list[Run]:
        """The contender's ways of doing this job; none if it cannot."""
        takes_units = getattr(contender, "takes", BINARY.__eq__)
        if not hasattr(contender, self.task) or not takes_units(self.units):
            return []
        return list(getattr(contender, self.task)(self))


@dataclass
class Result:
    measured: str
    values: dict[str, float] = field(default_factory=dict)
    unit: str = "s"
    failed: list[str] = field(default_factory=list)

    @contextmanager
    def attempt(self, contender: str) -> Iterator[None]:
        """Records a contender's failure, so that the rest of the table is still had."""
        try:
            yield
        except Exception:
            print(f"{contender} failed:\n{traceback.format_exc(limit=-2)}", file=sys.stderr)
            self.failed.append(contender)


class Cell(NamedTuple):
    """A row of a table. Nothing is loaded or built until it is measured."""

    name: str
    measure: Callable[[Contenders], Result]
