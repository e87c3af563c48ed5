"""Every public method on every type of unit, from Python on one thread, as the time for one row."""

import argparse
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

import crbm

from .model import Array
from .report import format_value, print_row
from .tables import free_blas
from .timing import seconds_per_call

SIZES = {"small": (12, 16, 1000), "large": (300, 256, 1000)}  # columns, hidden units, rows
MIXED = ["gaussian", "binary", *([*"abcdefghijklmnopqrstuvwxyz"][:n] for n in (5, 7, 16, 26))]
UNITS = {  # the kinds of column, which repeat, and the hidden units
    "binary": (["binary"], "binary"),
    "spin": (["spin"], "spin"),
    "8 labels": ([list(range(8))], "binary"),
    "Gaussian": (["gaussian"], "binary"),
    "frame": (MIXED, "binary"),
    "Gaussian hidden": (["binary"], "gaussian"),
    "dReLU hidden": (["binary"], "drelu"),
}

Call = tuple[str, Callable[[], object], int]  # its name, and how many rows it does


def random_model(kinds: list, hidden: str, n_columns: int, n_hidden: int) -> crbm.RBM:
    visible = {f"c{i}" if len(kinds) > 1 else i: kinds[i % len(kinds)] for i in range(n_columns)}
    n_slots = sum(1 if isinstance(kind, str) else len(kind) for kind in visible.values())
    rng = np.random.default_rng(0)
    W = rng.normal(0, max(n_columns, n_hidden) ** -0.5, (n_hidden, n_slots))
    biases = rng.normal(-1, 0.5, n_slots), rng.normal(-1, 0.5, n_hidden)
    return crbm.RBM.from_weights(W, *biases, visible=visible, hidden=hidden, n_threads=1, random_state=0)


def with_gaps(X: Array | pd.DataFrame, n_gaps: int) -> Array | pd.DataFrame:
    hide = np.random.default_rng(0).random(X.shape).argsort(axis=1) < n_gaps
    return X.mask(hide) if isinstance(X, pd.DataFrame) else np.where(hide, np.nan, X)


def calls(rbm: crbm.RBM, n_rows: int) -> Iterator[Call]:
    X = rbm.gibbs(rbm.inverse_transform(np.zeros((n_rows, rbm.n_components)), draw=True), 5)
    H, row = rbm.transform(X, draw=True), X.iloc[0] if isinstance(X, pd.DataFrame) else X[0]
    one, three, half = with_gaps(X, 1), with_gaps(X, 3)[:200], with_gaps(X, X.shape[1] // 2)[:100]
    labelled = [column for column, kind in rbm.visible_.items() if kind != "gaussian"]
    student = crbm.RBM(**rbm.get_params()).set_params(method="pcd", k=1, n_iter=5)
    yield "`fit`, for each pass", lambda: student.fit(X), 5 * n_rows
    yield "`partial_fit`", lambda: student.partial_fit(X), n_rows
    yield "`transform`", lambda: rbm.transform(X), n_rows
    yield "`embed`", lambda: rbm.embed(row), 1
    yield "`inverse_transform`", lambda: rbm.inverse_transform(H), n_rows
    yield "`energy`", lambda: rbm.energy(X, H), n_rows
    yield "`free_energy`", lambda: rbm.free_energy(X), n_rows
    yield "`gibbs`, for each sweep", lambda: rbm.gibbs(X, 20), 20 * n_rows
    yield "`log_partition`, for each sweep", lambda: rbm.log_partition("ais", n_chains=100, n_steps=100), 100 * 100
    yield "`sample`", lambda: rbm.sample(200), 200
    yield "`score_samples`", lambda: rbm.score_samples(X), n_rows
    yield "`score_samples`, 1 gap", lambda: rbm.score_samples(one), n_rows
    yield "`score_samples`, 3 gaps", lambda: rbm.score_samples(three[:50]), 50
    yield "`score_samples`, half gaps", lambda: rbm.score_samples(half[:10]), 10
    yield "`pseudo_log_likelihood`", lambda: rbm.pseudo_log_likelihood(X[:256]), 256
    yield "`conditional`", (lambda: rbm.conditional(X, labelled[-1])) if labelled else None, n_rows
    yield "`transform`, 1 gap", lambda: rbm.transform(one), n_rows
    yield "`transform`, 3 gaps", lambda: rbm.transform(three), 200
    yield "`transform`, half gaps", lambda: rbm.transform(half), 100
    yield "`impute`, half gaps", lambda: rbm.impute(half), 100
    yield "`impute`, half gaps, drawn", lambda: rbm.impute(half, draw=True), 100


def numpy_calls(rbm: crbm.RBM, n_rows: int) -> Iterator[Call]:
    """The plain formulas in float32, for binary units."""
    W, b, c = np.array(rbm.components_.T), np.array(rbm.intercept_visible_), np.array(rbm.intercept_hidden_)
    X = rbm.inverse_transform(np.zeros((n_rows, len(c))), draw=True)
    H, rng = rbm.transform(X, draw=True), np.random.default_rng(0)

    def summed_out(inputs: Array) -> Array:
        return (np.maximum(inputs, 0) + np.log1p(np.exp(-abs(inputs)))).sum(axis=-1)

    def draw(inputs: Array) -> Array:
        return (rng.random(inputs.shape, np.float32) < expit(inputs)).astype(np.float32)

    def both_values(X: Array) -> tuple[Array, Array]:
        rest = X[:, 1:] @ W[1:] + c
        return summed_out(rest), summed_out(rest + W[0]) + b[0]

    def pseudo_log_likelihood(v: Array) -> Array:
        inputs, signs = v @ W + c, 1 - 2 * v
        return -summed_out(summed_out(inputs + signs[:, None] * W) - summed_out(inputs) + signs * b)

    yield "`transform`", lambda: expit(X @ W + c), n_rows
    yield "`embed`", lambda: expit(X[0] @ W + c), 1
    yield "`inverse_transform`", lambda: expit(H @ W.T + b), n_rows
    yield "`energy`", lambda: -(X @ b) - ((X @ W + c) * H).sum(axis=1), n_rows
    yield "`free_energy`", lambda: -(X @ b) - summed_out(X @ W + c), n_rows
    yield "`gibbs`, for each sweep", lambda: draw(draw(X @ W + c) @ W.T + b), n_rows
    yield "`score_samples`", lambda: X @ b + summed_out(X @ W + c), n_rows
    yield "`score_samples`, 1 gap", lambda: X[:, 1:] @ b[1:] + np.logaddexp(*both_values(X)), n_rows
    yield "`pseudo_log_likelihood`", lambda: [pseudo_log_likelihood(v) for v in X[:50]], 50
    yield "`conditional`", lambda: expit(-np.subtract(*both_values(X))), n_rows


def timed(listed: Iterator[Call], only: list[str]) -> dict[str, str]:
    """The better of two timings, of which the first may pay for log Z and the packed weights."""
    return {
        name: format_value(min(seconds_per_call(run), seconds_per_call(run)) / n_rows, "s")
        for name, run, n_rows in listed
        if run and any(text in name for text in only)
    }


def main() -> None:
    free_blas()
    parser = argparse.ArgumentParser("python -m benchmarks.methods", description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--units", nargs="+", choices=UNITS, default=list(UNITS))
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="methods whose name holds any of these")
    options = parser.parse_args()
    print_row(["Method", "Size", "NumPy, binary", *options.units])
    print_row(["---", "---", *["--:"] * (1 + len(options.units))])
    for size in options.sizes:
        *shape, n_rows = SIZES[size]
        with threadpool_limits(1):
            columns = [timed(numpy_calls(random_model(*UNITS["binary"], *shape), n_rows), options.only)]
        columns += [timed(calls(random_model(*UNITS[name], *shape), n_rows), options.only) for name in options.units]
        for method in max(columns, key=len):
            print_row([method, size, *(column.get(method, "-") for column in columns)])


if __name__ == "__main__":
    main()
