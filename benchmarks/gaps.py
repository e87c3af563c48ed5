"""How near `transform`, `impute` and `score_samples` come to the truth on rows with too many gaps to sum."""

from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy.special import softmax

import crbm

from .data import Data
from .model import Array
from .tables import Check, print_checks

N_HIDDEN, N_ROWS = 14, 100


def hide(rows: Array, share: float, seed: int) -> Array:
    return np.where(np.random.default_rng(seed).random(rows.shape) < share, np.nan, rows)


@cache
def small_model(folder: Path, name: str, seed: int) -> crbm.RBM:
    return crbm.RBM(N_HIDDEN, n_iter=20, random_state=seed).fit(Data(folder).rows(name))


def against_enumeration(name: str, share: float, folder: Path, seed: int) -> str:
    rbm, X = small_model(folder, name, seed), hide(Data(folder).rows(name, N_ROWS), share, seed)
    W, b, c = rbm.components_, rbm.intercept_visible_, rbm.intercept_hidden_
    states = np.arange(2**N_HIDDEN)[:, None] >> np.arange(N_HIDDEN) & 1
    inputs = states @ W + b
    exact = softmax(np.nan_to_num(X) @ inputs.T + np.isnan(X) @ np.logaddexp(0, inputs).T + states @ c, axis=1) @ states
    mirrored = crbm.RBM.from_weights(W[:, ::-1], b[::-1], c).transform(X[:, ::-1])
    error = abs(rbm.transform(X) - exact).mean()
    swing = abs(crbm.RBM.from_weights(W, b, c).transform(X) - mirrored).mean()
    return f"features off by {error:.3f}; moved {swing:.3f} by reversing the columns"


@cache
def published_model(folder: Path) -> crbm.RBM:
    weights, visible_bias, hidden_bias, *_ = Data(folder).reference_model()
    return crbm.RBM.from_weights(weights.T, visible_bias, hidden_bias)


def long_annealing(rbm: crbm.RBM, row: Array, seed: int) -> float:
    """The log-partition of a row's gaps, with fifty times the work of `score_samples`."""
    W, b, c, gaps, held = (
        rbm.components_,
        rbm.intercept_visible_,
        rbm.intercept_hidden_,
        np.isnan(row),
        np.nan_to_num(row),
    )
    rest = crbm.RBM.from_weights(W[:, gaps], b[gaps], c + W @ held)
    return held @ b + rest.log_partition("ais", n_chains=32, n_steps=3000, random_state=seed).value


def on_mnist(share: float, folder: Path, seed: int) -> str:
    rbm, whole = published_model(folder), Data(folder).mnist(1000)
    X = hide(whole, share, seed)
    wrong = (rbm.impute(X) != whole)[np.isnan(X)].mean()
    errors = (
        rbm.score_samples(X[:20]) + rbm.log_partition().cautious - [long_annealing(rbm, row, seed) for row in X[:20]]
    )
    return (
        f"{wrong:.1%} of them filled wrong; scores off by {errors.mean():.2f} nats, and {abs(errors).max():.1f} at most"
    )


CHECKS: dict[str, Check] = {
    f"{name}, {N_HIDDEN} hidden units, {share:.0%} gaps": partial(against_enumeration, f"density/{name}", share)
    for name in ("mushrooms", "ocr_letters")
    for share in (0.2, 0.5, 0.8)
} | {f"the published MNIST model, {share:.0%} gaps": partial(on_mnist, share) for share in (0.2, 0.5, 0.8)}

if __name__ == "__main__":
    print_checks("gaps", __doc__, CHECKS)
