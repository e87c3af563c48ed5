"""The headline jobs: the reference model, on real rows."""

from collections.abc import Callable, Iterator
from functools import cache, partial

from ..contenders import GENERAL_PEERS
from ..data import Data
from ..jobs import Cell, Job, Task
from ..model import Array, fresh_parameters
from ..timing import timed

PEERS = GENERAL_PEERS


def cells(data: Data) -> Iterator[Cell]:
    mnist, grey = cache(data.mnist), cache(data.noisy_grey_mnist)

    def on_reference(task: Task, load: Callable[[], Array], n_chains: int = 100, n_steps: int = 1) -> Job:
        return Job(task, data.reference_model(), load(), n_chains=n_chains, n_steps=n_steps)

    def epoch(load: Callable[[], Array], n_hidden: int = 500, batch_size: int = 100, k: int = 1) -> Job:
        rows = load()
        return Job("epoch", fresh_parameters(rows, n_hidden), rows, n_chains=batch_size, n_steps=k)

    yield timed("one row: embed", on_reference, "embed", partial(data.mnist, 1000))
    yield timed("one row: transform", on_reference, "transform_row", partial(data.mnist, 1000))
    yield timed("features", on_reference, "features", mnist)
    yield timed("free energy", on_reference, "free_energy", mnist)
    yield timed("Gibbs, 1 chain", on_reference, "gibbs", mnist, n_chains=1, n_steps=2000)
    yield timed("Gibbs, 100 chains", on_reference, "gibbs", mnist, n_chains=100, n_steps=100)
    yield timed("Gibbs, 1000 chains", on_reference, "gibbs", mnist, n_chains=1000, n_steps=50)
    yield timed("PCD-1 epoch, batch 100", epoch, partial(data.mnist, 20_000))
    yield timed("PCD-1 epoch, batch 10", epoch, mnist, batch_size=10)
    yield timed("PCD-10 epoch, batch 100", epoch, mnist, k=10)
    yield timed("20 Newsgroups CSR epoch, 256 hidden", epoch, data.newsgroups, n_hidden=256)
    yield timed("dense real rows: features", on_reference, "features", grey)
    yield timed("dense real rows: free energy", on_reference, "free_energy", grey)
    yield timed("dense real rows: epoch", epoch, grey)
