"""log Z, estimated and exact."""

from collections.abc import Iterator

from ..data import Data
from ..jobs import Cell, Job
from ..timing import timed
from .wide import train

PEERS = ("numpy", "jax", "torch")


def cells(data: Data) -> Iterator[Cell]:
    def ais() -> Job:
        return Job("ais", data.reference_model(), data.mnist(100), n_chains=100, n_steps=500)

    def exact() -> Job:
        rows = data.mnist()
        return Job("exact_log_z", train(rows, 20), rows)

    yield timed("AIS, 784 x 500, 100 chains", ais)
    yield timed("exact log Z, 784 x 20", exact)
