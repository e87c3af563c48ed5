"""Other shapes, densities and data sets, each with a freshly started and a trained model."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
import scipy.sparse

from ..contenders import GENERAL_PEERS, with_numpy
from ..data import Data, clustered_rows, whole_batches
from ..jobs import Cell, Job, Task
from ..model import Array, Parameters, dense, fresh_parameters
from ..timing import timed

PEERS = GENERAL_PEERS
TASKS: dict[str, Task] = {
    "one row": "embed",
    "features": "features",
    "Gibbs, 100 chains": "gibbs",
    "epoch": "epoch",
}


class Case(NamedTuple):
    name: str
    n_hidden: int
    load: Callable[[], Array]


def cases(data: Data) -> Iterator[Case]:
    yield Case("nltcs 16 x 8", 8, partial(data.rows, "density/nltcs"))
    yield Case("mushrooms 112 x 23", 23, partial(data.rows, "density/mushrooms"))
    yield Case("generated 1000 x 100", 100, partial(clustered_rows, 5000, 1000, 0.1))
    yield Case("MNIST 784 x 4000", 4000, data.mnist)
    yield Case("CSR 40,000 x 200", 200, lambda: scipy.sparse.csr_array(clustered_rows(1000, 40_000, 0.002)))
    for density in (0.001, 0.01, 0.3, 0.5, 0.9):
        yield Case(f"{100 * density:g}% ones 784 x 256", 256, partial(clustered_rows, 5000, 784, density))
    yield Case("silhouettes 784 x 500", 500, partial(data.rows, "caltech101_silhouettes"))
    yield Case("genomes 805 x 100", 100, partial(data.rows, "genomes_805snp"))
    yield Case("msweb 294 x 64", 64, partial(data.rows, "density/msweb"))


def affordable(parameters: Parameters, work: float, least: int, most: int) -> int:
    """How many rows `work` multiply-adds pay for, counting a unit's draw as 200 of them."""
    cost = parameters.weights.size + 200 * sum(parameters.weights.shape)
    return int(np.clip(work / cost, least, most))


def train(rows: Array, n_hidden: int) -> Parameters:
    """Trained by the NumPy peer, so that the model stays the same as crbm changes."""
    job = Job("epoch", fresh_parameters(rows, n_hidden), rows)
    n_updates = affordable(job.parameters, 1.5e10, 3000, 200_000) // job.n_chains
    return with_numpy.train(job, list(islice(cycle(job.batches()), n_updates)))


@lru_cache(maxsize=1)
def rows_of(case: Case) -> Array:
    return whole_batches(case.load())


@lru_cache(maxsize=1)
def parameters_of(case: Case, trained: bool) -> Parameters:
    return (train if trained else fresh_parameters)(rows_of(case), case.n_hidden)


def make_job(case: Case, trained: bool, task: Task) -> Job:
    rows, parameters = rows_of(case), parameters_of(case, trained)
    if task == "embed":
        return Job(task, parameters, dense(rows[: affordable(parameters, 1e8, 20, 200)]))
    if task == "gibbs":
        return Job(task, parameters, rows, n_steps=affordable(parameters, 1.2e9, 1000, 50_000) // 100)
    n_rows = affordable(parameters, 4e9, 2000, 20_000)
    # Small data sets are repeated, so that set-up does not outweigh the work.
    chosen = whole_batches(np.arange(n_rows) % rows.shape[0])
    return Job(task, parameters, rows[chosen], resume=trained)


def cells(data: Data) -> Iterator[Cell]:
    for case in cases(data):
        for state in ("fresh", "trained"):
            for name, task in TASKS.items():
                yield timed(f"{case.name}, {state}: {name}", make_job, case, state == "trained", task)
