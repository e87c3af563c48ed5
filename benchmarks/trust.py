"""Whether log Z and samples are right, on models for which the answer is known."""

import itertools
import time
from pathlib import Path
from unittest import mock

import numpy as np

import crbm
from crbm import _monitor
from tests.reference import TwoModes, clusters

from .data import Data
from .launch import REPOSITORY
from .tables import print_checks, stopwatch

SETS = [
    "binarized_mnist",
    "caltech101_silhouettes",
    "genomes_805snp",
    *(f"density/{name}" for name in ("dna", "mushrooms", "ocr_letters", "plants", "msweb")),
]
# The first two and the last mix badly, and often have a heavy mode far from the data.
RECIPES = [("cd", 1, 0.2), ("cd", 5, 0.5), ("pcd", 1, 0.05), ("pcd", 5, 0.3), ("pcd", 1, 1.0)]


def published_log_z(folder: Path, seed: int) -> str:
    weights, visible_bias, hidden_bias, *_ = Data(folder).reference_model()
    with stopwatch() as seconds:
        log_z = crbm.RBM.from_weights(weights.T, visible_bias, hidden_bias).log_partition(random_state=seed or None)
    return f"{log_z.value:.2f} ± {log_z.stderr:.2f}, from {log_z.lower:.2f} to {log_z.upper:.2f}, in {seconds():.0f} s"


def coverage(folder: Path, seed: int) -> str:
    """Every other model is judged by its weights alone, without what training left behind."""
    widths, misses, n_fooled = [], [], 0
    for number, (name, (method, k, rate)) in enumerate(itertools.product(SETS, RECIPES)):
        rbm = crbm.RBM(20, method=method, k=k, learning_rate=rate, l2=0, n_iter=50, random_state=seed + number)
        rbm.fit(np.resize(rows := Data(folder).stored_rows(name), (4000, rows.shape[1])))
        if number % 2:
            rbm = crbm.RBM.from_weights(rbm.components_, rbm.intercept_visible_, rbm.intercept_hidden_)
        exact, estimate = rbm.log_partition("exact").value, rbm.log_partition("ais+reverse", random_state=seed)
        n_fooled += rbm.log_partition("ais", n_steps=1000, random_state=seed).value < exact - 1
        widths.append(estimate.upper - estimate.lower)
        if not estimate.lower <= exact <= estimate.upper:
            misses.append(f"{name} {method}-{k} at {rate} by {estimate.value - exact:+.2f}")
    return (
        f"{len(widths) - len(misses)} of {len(widths)}, median width {np.median(widths):.2f}; plain AIS is over a nat "
        f"low on {n_fooled}; missed: {', '.join(misses) or 'none'}"
    )


def two_modes(folder: Path, seed: int) -> str:
    truth = TwoModes.with_share("lopsided", 0.3)
    return f"{truth.is_on(crbm.RBM.from_weights(*truth.weights).sample(10_000, random_state=seed)).mean():.3f}"


def cluster_share(method: str, n_hidden: int, seed: int) -> str:
    rows, centres = clusters(1000, 100, [0.8, 0.2], noise=0.05)
    draws = crbm.RBM(n_hidden, method=method, random_state=seed).fit(rows).sample(20_000)
    distances = np.abs(draws[:, None] - centres).sum(axis=2)
    return f"{(distances[:, 0] < distances[:, 1]).mean():.3f}"


def monitor_share(folder: Path, seed: int) -> str:
    record, spent, shares = _monitor.record, [], []

    def timed(*arguments: object) -> float:
        began = time.perf_counter()
        try:
            return record(*arguments)
        finally:
            spent.append(time.perf_counter() - began)

    rows = Data(folder).stored_rows("binarized_mnist")
    for params in ({"n_iter": 1, "k": 1}, {"n_iter": 5}, {"max_time": 20}):
        spent.clear()
        with mock.patch.object(_monitor, "record", timed), stopwatch() as seconds:
            crbm.RBM(500, random_state=seed, **params).fit(rows)
        shares.append(f"{sum(spent) / seconds():.0%} with {params}")
    return "; ".join(shares)


def genomes(folder: Path, seed: int) -> str:
    from matplotlib import pyplot

    rows, path = Data(folder).stored_rows("genomes_805snp"), Path("docs/images/genomes.png")
    with stopwatch() as seconds:
        rbm = crbm.RBM(100, random_state=seed).fit(rows)
    crbm.plot.projection(rbm, rows)
    pyplot.savefig(REPOSITORY / path, dpi=90, bbox_inches="tight")
    return f"{path}, after a fit of {seconds():.0f} s"


CHECKS = {
    "log Z of the published model (451.28)": published_log_z,
    "Bracket holds the exact log Z of trained 20-unit models": coverage,
    "Two modes that Gibbs never crosses: share of the one that holds 0.3": two_modes,
    "Clusters of 80:20, by ptt with 16 hidden units: exact share": lambda _, seed: cluster_share("ptt", 16, seed),
    "Clusters of 80:20, by default with 100 hidden units": lambda _, seed: cluster_share("auto", 100, seed),
    "Share of a fit spent on its history, MNIST with 500": monitor_share,
    "Genomes: samples over the data": genomes,
}

if __name__ == "__main__":
    print_checks("trust", __doc__, CHECKS)
