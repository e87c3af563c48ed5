"""crbm, through its public API."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from crbm import RBM

from ..jobs import CORES, Job, Run
from ..model import BINARY, Parameters, Units
from .shared import call_on_each

SETTINGS: dict[str, Any] = {"n_threads": CORES, "random_state": 0, "verbose": False}


def takes(units: Units) -> bool:
    return True


def from_parameters(parameters: Parameters, **settings: Any) -> RBM:
    weights, visible_bias, hidden_bias, *_ = parameters
    return RBM.from_weights(weights.T, visible_bias, hidden_bias, **(SETTINGS | settings))


def fit(job: Job) -> RBM:
    settings: dict[str, Any] = {
        "method": "pcd",
        "k": job.n_steps if job.task == "epoch" else 1,
        "batch_size": job.n_chains,
        "n_chains": job.n_chains,
        "learning_rate": job.learning_rate,
        "l2": 0,
        "n_iter": 1,
    }
    if job.resume:
        return from_parameters(job.parameters, warm_start=True, **settings).fit(job.rows)
    if job.units.visible == "categorical":
        # Declared, so that every column has as many labels as it has for the peers.
        settings["visible"] = {column: list(range(job.units.n_labels)) for column in range(job.rows.shape[1])}
    elif job.units.visible != "binary":
        settings["visible"] = job.units.visible
    return RBM(job.n_hidden, hidden=job.units.hidden, **settings, **SETTINGS).fit(job.rows)


def embed(job: Job) -> Iterator[Run]:
    embed_row, rows = from_parameters(job.parameters).embed, list(job.rows)
    out = np.empty(job.n_hidden, np.float32)

    # Not `call_on_each`: the wrapper that would pass `out` costs too much beside the call itself.
    def run() -> np.ndarray:
        for row in rows:
            embed_row(row, out)
        return out

    yield run


def transform_row(job: Job) -> Iterator[Run]:
    yield call_on_each(from_parameters(job.parameters).transform, job.rows[:, None])


def features(job: Job) -> Iterator[Run]:
    rbm = from_parameters(job.parameters)
    yield lambda: rbm.transform(job.rows)


def free_energy(job: Job) -> Iterator[Run]:
    rbm = from_parameters(job.parameters)
    yield lambda: rbm.free_energy(job.rows)


def gibbs(job: Job) -> Iterator[Run]:
    # Other units' parameters are laid out differently in each contender, so crbm fits its own.
    rbm = from_parameters(job.parameters) if job.units == BINARY else fit(job)
    start = job.start_rows()
    yield lambda: rbm.gibbs(start, job.n_steps)


def epoch(job: Job) -> Iterator[Run]:
    yield lambda: fit(job)


def log_partition(job: Job, method: str, **settings: Any) -> float:
    # A new model each time, since a model keeps its log Z.
    return from_parameters(job.parameters).log_partition(method, **settings).value


def ais(job: Job) -> Iterator[Run]:
    yield lambda: log_partition(job, "ais", n_chains=job.n_chains, n_steps=job.n_steps, random_state=0)


def exact_log_z(job: Job) -> Iterator[Run]:
    yield lambda: log_partition(job, "exact")
