"""The timed code against float64 formulas on a small model, so that none of it is fast by being wrong."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from .. import contenders, reference
from ..data import Data
from ..jobs import Cell, Contenders, Job, Result, Task
from ..model import BINARY, Array, Parameters, Units

PEERS = contenders.PEERS
N_ROWS, N_COLUMNS, N_HIDDEN = 40_000, 5, 4
EXACT, SAMPLED = 1e-4, 0.03  # tolerances
OTHER_UNITS = (Units("categorical", "binary", 3), Units("gaussian"), Units("binary", "drelu"))


def small_job(task: Task, units: Units = BINARY, sparse: bool = False, n_steps: int = 2) -> Job:
    random = np.random.default_rng(0)
    n_inputs, sides = N_COLUMNS * max(units.n_labels, 1), (2, 1, N_HIDDEN)
    arrays = (
        random.normal(0, 0.7, (n_inputs, N_HIDDEN)),
        random.normal(0, 0.5, n_inputs),
        random.normal(0, 0.5, N_HIDDEN),
        random.uniform(-1.5, -0.5, n_inputs),
        random.uniform(1.5, 3, sides),
        random.normal(0, 0.5, sides),
    )
    # Rows far from the model's own distribution, so that a missing sweep shows.
    rows = (random.random((N_ROWS, N_COLUMNS)) < 0.15).astype(int if units.n_labels else np.float32)
    if task in ("embed", "transform_row"):
        rows = np.array([[0, 0, 0, 0, 0], [0, 0, 0, 1, 0]], np.float32)
    parameters = Parameters(*(array.astype(np.float32) for array in arrays))
    return Job(task, parameters, scipy.sparse.csr_array(rows) if sparse else rows, units, N_ROWS, n_steps)


def moments(visible: Array) -> Array:
    visible = np.asarray(visible, np.float64)
    return np.append(visible.mean(axis=0), visible.T @ visible / len(visible))


def gradient_taken(job: Job, trained: Parameters) -> Array:
    steps = [np.ravel(np.asarray(after) - before) for before, after in zip(job.parameters, trained, strict=True)]
    return np.concatenate(steps) / job.learning_rate


def expectation(job: Job) -> tuple[Array, Callable[[Any], Array], float]:
    """The right answer, how to read it from a run's output, and the tolerance."""
    match job.task:
        case "embed" | "transform_row":
            return reference.features(job)[-1], np.asarray, EXACT
        case "features" | "free_energy":
            return getattr(reference, job.task)(job), np.asarray, EXACT
        case "gibbs":
            return moments(reference.gibbs(job)), moments, SAMPLED
        case "epoch":
            return reference.gradient(job), partial(gradient_taken, job), SAMPLED
    return reference.log_z(job), np.asarray, SAMPLED if job.task == "ais" else EXACT


def starts_from_own_model(name: str, job: Job) -> bool:
    if job.task == "epoch":
        return name in ("crbm", "sklearn", "rbms")
    return name == "crbm" and job.units != BINARY


def check(job: Job, entrants: Contenders) -> Result:
    expected, read, tolerance = expectation(job)
    result = Result(f"largest error, allowed {tolerance:g}", unit="")
    for name, contender in entrants.items():
        with result.attempt(name):
            if not starts_from_own_model(name, job) and (runs := job.runs(contender)):
                error = float(np.max([np.abs(read(run()) - expected).max() for run in runs]))
                if not error <= tolerance:
                    raise ArithmeticError(f"{job.task} is off by {error:g}")
                result.values[name] = error
    return result


def cells(data: Data) -> Iterator[Cell]:
    def cell(name: str, task: Task, **settings: Any) -> Cell:
        return Cell(name, lambda entrants: check(small_job(task, **settings), entrants))

    yield cell("one row: embed", "embed")
    yield cell("one row: transform", "transform_row")
    yield cell("features", "features")
    yield cell("features, CSR", "features", sparse=True)
    yield cell("free energy", "free_energy")
    for units in (BINARY, *OTHER_UNITS):
        yield cell(f"Gibbs, {units.visible} x {units.hidden}", "gibbs", units=units)
        yield cell(f"update, {units.visible} x {units.hidden}", "epoch", units=units)
    yield cell("update, CSR", "epoch", sparse=True)
    yield cell("AIS", "ais", n_steps=10)
    yield cell("exact log Z", "exact_log_z")
