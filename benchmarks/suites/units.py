"""Categorical, Gaussian and dReLU units."""

from collections.abc import Callable, Iterator

from ..data import AMINO_ACIDS, Data
from ..jobs import Cell, Job, Task
from ..model import Array, Units, fresh_parameters
from ..timing import timed

PEERS = ("numpy", "jax", "rbms")


def make_job(task: Task, load: Callable[[], Array], n_hidden: int, units: Units, n_steps: int) -> Job:
    rows = load()
    return Job(task, fresh_parameters(rows, n_hidden, units), rows, units, n_steps=n_steps)


def cells(data: Data) -> Iterator[Cell]:
    def standardised_mnist() -> Array:
        rows = data.noisy_grey_mnist()
        return (rows - rows.mean(axis=0)) / rows.std(axis=0)

    n_labels = len(AMINO_ACIDS)
    cases = {
        "Kunitz categorical, 100 binary": (data.kunitz, 100, Units("categorical", "binary", n_labels)),
        "Kunitz categorical, 100 dReLU": (data.kunitz, 100, Units("categorical", "drelu", n_labels)),
        "MNIST Gaussian, 500 binary": (standardised_mnist, 500, Units("gaussian", "binary")),
        "MNIST binary, 100 dReLU": (data.mnist, 100, Units("binary", "drelu")),
    }
    for name, case in cases.items():
        yield timed(f"{name}: Gibbs, 100 chains", make_job, "gibbs", *case, n_steps=100)
        yield timed(f"{name}: epoch", make_job, "epoch", *case, n_steps=1)
