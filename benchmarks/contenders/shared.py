"""What several contenders need."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..jobs import Job, Run
from ..model import Array

BLOCK_ROWS = 500  # rows whose product is still in cache for the elementwise passes


def call_on_each(function: Callable[[Array], Array], rows: Array) -> Run:
    """A run of one call for each row, which returns the last result."""
    *first_rows, last_row = rows

    def run() -> Array:
        for row in first_rows:
            function(row)
        return function(last_row)

    return run


def blocks(n_rows: int) -> list[slice]:
    return [slice(start, start + BLOCK_ROWS) for start in range(0, n_rows, BLOCK_ROWS)]


def phase_rates(job: Job) -> Array:
    """Each row's factor in an update, for a batch stacked on top of the chains."""
    return np.repeat(np.array([1, -1], np.float32), job.n_chains) * (job.learning_rate / job.n_chains)


def annealing_steps(job: Job) -> Array:
    """Pairs of successive inverse temperatures. They scale the weights and the hidden biases."""
    betas = np.linspace(0, 1, job.n_steps + 1, dtype=np.float32)
    return np.column_stack([betas[:-1], betas[1:]])


def annealed_log_z(job: Job, log_weights: Any) -> float:
    base_log_z = np.logaddexp(0, job.parameters.visible_bias).sum() + job.n_hidden * np.log(2)
    return float(base_log_z + np.logaddexp.reduce(np.asarray(log_weights)) - np.log(job.n_chains))
