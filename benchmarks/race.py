"""Test log-likelihood against seconds on binarized MNIST with 500 hidden units, for crbm and the packaged peers.

Each peer first tries a few settings briefly, and the best on the validation split gets the long run. The peers' rates
fall in a line to 0, which neither does by itself, and which gains them several nats. Every model is scored by crbm.
"""

import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import crbm

from .launch import REPOSITORY
from .model import Array
from .tables import print_checks

N_HIDDEN, TRIAL_SECONDS, LONG_SECONDS = 500, 10, 300
RESULTS = REPOSITORY / "build" / "race.json"


def falling_shares(seconds: float) -> Iterator[float]:
    end = time.perf_counter() + seconds
    while (left := end - time.perf_counter()) > 0:
        yield left / seconds


def train_sklearn(rows: Array, seconds: float, rate: float, batch_size: int) -> crbm.RBM:
    from sklearn.neural_network import BernoulliRBM

    rbm, random = BernoulliRBM(N_HIDDEN, batch_size=batch_size, random_state=0), np.random.default_rng(0)
    for share in falling_shares(seconds):
        rbm.learning_rate = rate * share
        rbm.partial_fit(rows[random.integers(len(rows), size=batch_size)])
    return crbm.RBM.from_weights(rbm.components_, rbm.intercept_visible_, rbm.intercept_hidden_)


def train_rbms(rows: Array, seconds: float, rate: float, k: int) -> crbm.RBM:
    import torch
    from rbms.bernoulli_bernoulli.classes import BBRBM
    from rbms.training.pcd import fit_batch_pcd

    torch.manual_seed(0)
    data, ones = torch.from_numpy(rows), torch.ones(100)
    machine = BBRBM(0.01 * torch.randn(data.shape[1], N_HIDDEN), data.mean(0).logit(1e-4), torch.zeros(N_HIDDEN))
    chains = machine.init_chains(len(ones), start_v=data[: len(ones)])
    for parameter in machine.parameters():
        parameter.grad = torch.zeros_like(parameter)
    optimizer = torch.optim.SGD(machine.parameters(), lr=rate, maximize=True, weight_decay=1e-4)
    for share in falling_shares(seconds):
        optimizer.param_groups[0]["lr"] = rate * share
        chains, _ = fit_batch_pcd((data[torch.randint(len(data), ones.shape)], ones), chains, machine, k, 1.0)
        optimizer.step()
    return crbm.RBM.from_weights(machine.weight_matrix.T.numpy(), machine.vbias.numpy(), machine.hbias.numpy())


def train_crbm(rows: Array, seconds: float) -> crbm.RBM:
    return crbm.RBM(N_HIDDEN, max_time=seconds, random_state=0).fit(rows)


def likelihood(rbm: crbm.RBM, rows: Array, n_steps: int) -> float:
    """By forward AIS, which if anything flatters the models that mix worst."""
    return float(-rbm.free_energy(rows).mean() - rbm.log_partition("ais", n_steps=n_steps, random_state=0).value)


def race(
    name: str, train: Callable[..., crbm.RBM], settings: list[tuple], budgets: list[float], folder: Path, _: int
) -> str:
    with np.load(folder / "binarized_mnist.npz") as archive:
        rows, validation, test = (archive[split].astype(np.float32) for split in ("train", "valid", "test"))
    best, points = (), []
    if settings:
        trials = {each: train(rows, TRIAL_SECONDS, *each) for each in settings}
        best = max(trials, key=lambda each: likelihood(trials[each], validation, 3000))
        points.append((TRIAL_SECONDS, likelihood(trials[best], test, 20_000)))
    points += [(seconds, likelihood(train(rows, seconds, *best), test, 20_000)) for seconds in budgets]
    RESULTS.parent.mkdir(exist_ok=True)
    RESULTS.write_text(json.dumps((json.loads(RESULTS.read_text()) if RESULTS.exists() else {}) | {name: points}))
    return ", ".join(f"{score:.2f} in {seconds:g} s" for seconds, score in points) + (f", with {best}" if best else "")


def draw(folder: Path, seed: int) -> str:
    from matplotlib import pyplot

    _, axes = pyplot.subplots(figsize=(6, 3.6))
    for name, points in json.loads(RESULTS.read_text()).items():
        axes.semilogx(*zip(*points, strict=True), marker="o", label=name)
    axes.axhline(-86.34, color="grey", linestyle=":", label="published CD-25")
    axes.set(xlabel="seconds of training", ylabel="test log-likelihood (nats)")
    axes.legend(frameon=False)
    pyplot.savefig(REPOSITORY / "docs/images/race.png", dpi=100, bbox_inches="tight")
    return "docs/images/race.png"


CHECKS = {
    "crbm": partial(race, "crbm", train_crbm, [], [1, 3, 10, 30]),
    "scikit-learn (rate, batch)": partial(
        race, "scikit-learn", train_sklearn, [(0.05, 100), (0.15, 100), (0.03, 30)], [LONG_SECONDS]
    ),
    "rbms (rate, k)": partial(race, "rbms", train_rbms, [(0.1, 1), (0.3, 1), (0.3, 5)], [LONG_SECONDS]),
    "plot": draw,
}

if __name__ == "__main__":
    print_checks("race", __doc__, CHECKS)
