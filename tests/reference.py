"""The truth that the tests compare with: plain float64 NumPy, which knows a model only by its public attributes.

Every unit is a list of levels with a measure on each. For real units those are quadrature nodes, so one sum serves
all types, and shares no closed form with the core.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import optimize, stats
from scipy.special import comb, logsumexp, softmax

import crbm

SIGMAS = 5.5
LEAST_P_VALUE = 2 * stats.norm.sf(SIGMAS)

TWO_LEVELS = {"binary": np.array([0.0, 1.0]), "spin": np.array([-1.0, 1.0])}
VISIBLE_NODES = np.arange(-12, 12.1, 0.5)  # the trapezoid rule, which is all but exact for smooth densities
_nodes, _widths = np.polynomial.legendre.leggauss(48)  # on each side of 0, where a dReLU has its kink
HIDDEN_NODES, HIDDEN_WIDTHS = 8 * np.r_[_nodes - 1, _nodes + 1], 8 * np.r_[_widths, _widths]

# A list of labels stands for a categorical column.
LAYERS = {
    "binary": ["binary"] * 5,
    "spin": ["spin"] * 5,
    "categorical": [[0, 1, 2], [3, 5, 7, 9], [0, 1, 2]],
    "gaussian": ["gaussian"] * 2,
    "mixed": [[3, 5, 7], "spin", [0, 1], "binary"],
    "mixed_real": ["gaussian", [3, 5, 7], "spin", "binary"],
}
HIDDEN = ["binary", "spin", "gaussian", "drelu"]
PAIRS = [(v, h) for v, h in product(LAYERS, HIDDEN) if h in TWO_LEVELS or "gaussian" not in LAYERS[v]]


@dataclass(frozen=True)
class Reference:
    columns: list
    hidden: str
    params: dict  # W, b, c and `unit_params_`

    @classmethod
    def of(cls, rbm):
        params = {"W": rbm.components_, "b": rbm.intercept_visible_, "c": rbm.intercept_hidden_, **rbm.unit_params_}
        columns = [rbm.categories_.get(column, kind) for column, kind in rbm.visible_.items()]
        return cls(columns, rbm.hidden, {name: np.array(values, float) for name, values in params.items()})

    def with_params(self, **params):
        return replace(self, params=self.params | params)

    @property
    def real(self):
        return np.array([kind == "gaussian" for kind in self.columns])

    @property
    def slot_columns(self):
        """The column that each visible weight belongs to."""
        return np.repeat(range(len(self.columns)), [1 if isinstance(kind, str) else len(kind) for kind in self.columns])

    def _column_param(self, name, default):
        return self.params.get(name, np.full(len(self.columns), default))

    def _scaled(self, V):
        return (np.asarray(V, float) - self._column_param("offset", 0)) / self._column_param("scale", 1)

    def encode(self, V):
        """Rows as the weights see them: scaled, and with labels one-hot."""
        cells = self._scaled(V).T[:, :, None]
        return np.hstack(
            [x if isinstance(kind, str) else x == kind for x, kind in zip(cells, self.columns, strict=True)]
        )

    # The energy, and sums over the hidden layer

    def _visible_energy(self, V):
        squares = self._scaled(V) ** 2 / (2 * self._column_param("variance", 1))
        return squares[:, self.real].sum(axis=1) - self.encode(V) @ self.params["b"]

    def _potential(self, H):
        p, up, down = self.params, np.maximum(H, 0), np.minimum(H, 0)
        if self.hidden == "drelu":
            return (p["gamma_plus"] * up / 2 + p["theta_plus"]) * up + (
                p["gamma_minus"] * down / 2 + p["theta_minus"]
            ) * down
        return H**2 / (2 * p["hidden_variance"]) if self.hidden == "gaussian" else 0 * H

    def hidden_inputs(self, V):
        return self.encode(V) @ self.params["W"].T + self.params["c"]

    def energy(self, V, H):
        H = np.asarray(H, float)
        return self._visible_energy(V) + (self._potential(H) - H * self.hidden_inputs(V)).sum(axis=1)

    def _hidden_levels(self, inputs):
        """The levels, and their log-weights as (rows, levels, units)."""
        levels, widths = (TWO_LEVELS[self.hidden], [1]) if self.hidden in TWO_LEVELS else (HIDDEN_NODES, HIDDEN_WIDTHS)
        levels = levels[:, None]
        return levels, inputs[:, None] * levels - self._potential(levels) + np.log(widths)[:, None]

    def free_energy(self, V):
        return self._visible_energy(V) - logsumexp(self._hidden_levels(self.hidden_inputs(V))[1], axis=1).sum(axis=1)

    def hidden_moment(self, inputs, power=1):
        levels, log_weights = self._hidden_levels(inputs)
        return (softmax(log_weights, axis=1) * levels**power).sum(axis=1)

    def transform(self, V):
        return self.hidden_moment(self.hidden_inputs(V))

    # Sums over the visible layer

    def levels(self, column):
        kind = self.columns[column]
        if kind == "gaussian":
            return self._column_param("offset", 0)[column] + self._column_param("scale", 1)[column] * VISIBLE_NODES
        return TWO_LEVELS[kind] if isinstance(kind, str) else np.array(kind, float)

    def completions(self, row=None):
        """Every way to fill the row's gaps (by default, every state), and the log-volume that each stands for."""
        gaps = np.ones(len(self.columns), bool) if row is None else np.isnan(row)
        choices = [self.levels(column) if gap else [row[column]] for column, gap in enumerate(gaps)]
        log_volume = sum(np.log(choices[column][1] - choices[column][0]) for column in np.flatnonzero(gaps & self.real))
        return np.array(list(product(*choices))), log_volume

    def log_partition(self, row=None):
        states, log_volume = self.completions(row)
        return logsumexp(-self.free_energy(states)) + log_volume

    def score_samples(self, X):
        return np.array([self.log_partition(row) for row in X]) - self.log_partition()

    def distribution(self, row=None, beta=1):
        """The completions of the row, and their probabilities under p(v)^beta."""
        states, _ = self.completions(row)
        return states, softmax(-beta * self.free_energy(states))

    def distribution_given_hidden(self, h):
        states, _ = self.completions()
        return states, softmax(-self.energy(states, h[None]))

    def draw(self, n, seed=0):
        """Exact draws, but that real columns lie on their nodes."""
        states, probabilities = self.distribution()
        return np.random.default_rng(seed).choice(states, n, p=probabilities)

    def assert_drawn_from(self, rows, states, probabilities):
        """By chi-square on the discrete columns together, and by all first and second moments if any is real."""
        rows = np.asarray(rows, float)
        cells = np.unique(np.vstack([states, rows])[:, ~self.real], axis=0, return_inverse=True)[1].ravel()
        shares = np.bincount(cells[: len(states)], probabilities)
        assert set(cells[len(states) :]) <= set(cells[: len(states)]), "a state that cannot occur was drawn"
        assert_frequencies(np.bincount(cells[len(states) :], minlength=len(shares)), shares)
        if self.real.any():
            drawn, possible = (np.c_[self.encode(V), np.ones(len(V))] for V in (rows, states))
            means = possible.T * probabilities @ possible
            variances = possible.T**2 * probabilities @ possible**2 - means**2
            assert_within_error(drawn.T @ drawn / len(rows), means, np.sqrt(abs(variances) / len(rows)) + 1e-6)


def assert_within_error(actual, expected, stderr):
    sigmas = np.abs(np.asarray(actual, float) - expected) / stderr
    assert sigmas.max() < SIGMAS, f"{sigmas.max():.1f} standard errors off:\n{actual}\n{expected}"


def assert_frequencies(counts, probabilities):
    """Pearson's test, with the rarest cells pooled until it applies."""
    order = np.argsort(probabilities)
    counts, expected = np.asarray(counts)[order], np.asarray(probabilities)[order] * np.sum(counts)
    starts = np.unique(np.r_[0, np.flatnonzero(np.minimum(expected, expected.cumsum() - expected) >= 20)])
    counts, expected = np.add.reduceat(counts, starts), np.add.reduceat(expected, starts)
    if len(counts) > 1:
        assert stats.chi2.sf(((counts - expected) ** 2 / expected).sum(), len(counts) - 1) > LEAST_P_VALUE


def random_model(columns, hidden="binary", n_hidden=3, *, spread=0.5, scaled=False, seed=0, **params):
    """An RBM in which no parameter has a special value. With `scaled`, real columns have an offset and a scale too."""
    rng, blank = np.random.default_rng(seed), Reference(columns, hidden, {})
    unit_params = {}
    if blank.real.any():
        unit_params["variance"] = rng.uniform(0.5, 1.2, len(columns))
        if scaled:
            unit_params["offset"] = np.where(blank.real, rng.uniform(-9, 9, len(columns)), 0)
            unit_params["scale"] = np.where(blank.real, rng.uniform(2, 5, len(columns)), 1)
    if hidden == "gaussian":
        unit_params["hidden_variance"] = rng.uniform(0.5, 1.2, n_hidden)
    if hidden == "drelu":
        unit_params |= {f"gamma_{side}": rng.uniform(0.8, 2, n_hidden) for side in ("plus", "minus")}
        unit_params |= {f"theta_{side}": rng.uniform(-0.7, 0.7, n_hidden) for side in ("plus", "minus")}
    n_slots = len(blank.slot_columns)
    W, b, c = rng.normal(0, spread, (n_hidden, n_slots)), rng.normal(0, 0.5, n_slots), rng.normal(0, 0.5, n_hidden)
    return from_params(Reference(columns, hidden, zero_sum(columns, W, b, c) | unit_params), **params)


def from_params(model, **params):
    unit_params = dict(model.params)
    weights = [unit_params.pop(name) for name in "Wbc"]
    visible = dict(enumerate(model.columns))
    return crbm.RBM.from_weights(*weights, visible=visible, hidden=model.hidden, unit_params=unit_params, **params)


def zero_sum(columns, W, b, c):
    """The same distribution, with each categorical column's weights summing to 0."""
    W, b, c, slot_columns = W.copy(), b.copy(), c.copy(), Reference(columns, "", {}).slot_columns
    for own in (slot_columns == column for column, kind in enumerate(columns) if not isinstance(kind, str)):
        c += W[:, own].mean(axis=1)
        W[:, own] -= W[:, own].mean(axis=1, keepdims=True)
        b[own] -= b[own].mean()
    return {"W": W, "b": b, "c": c}


def with_gaps(X, share, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def random_bits(n_rows, n_columns, density=0.3, seed=0):
    return (np.random.default_rng(seed).random((n_rows, n_columns)) < density).astype(np.uint8)


def assert_same_model(actual, expected):
    """Bit for bit."""
    np.testing.assert_equal(Reference.of(actual).params, Reference.of(expected).params)


def clusters(n_rows, n_columns, shares, noise=0.05, seed=0):
    """Noisy copies of random patterns, in these shares exactly; and the patterns."""
    patterns = random_bits(len(shares), n_columns, 0.5, seed)
    rows = np.repeat(patterns, np.round(np.multiply(shares, n_rows)).astype(int), axis=0)
    return np.random.default_rng(seed).permutation(rows ^ random_bits(*rows.shape, noise, seed + 1)), patterns


@dataclass(frozen=True)
class TwoModes:
    """A binary model of any size that can be summed exactly, because its hidden units are all alike: only the number
    that are on matters. In one mode most are off, in the other most are on, and Gibbs sampling never crosses."""

    w: np.ndarray
    b: np.ndarray
    c: float
    n_hidden: int

    @classmethod
    def with_share(cls, shape, share, n_visible=100, n_hidden=40, strength=1):
        """In a "lopsided" model the mode that is on has all the energy, and the other all the entropy."""
        w = strength * np.resize([0.3, -0.4, 0.5], n_visible)
        b = {"even": -w * n_hidden / 2, "lopsided": 0 * w}[shape]
        c = optimize.brentq(lambda c: cls(w, b, c, n_hidden).share - share, -1000, 1000)
        return cls(w, b, c, n_hidden)

    @property
    def _log_weights(self):
        n_on = np.arange(self.n_hidden + 1)
        visible = np.logaddexp(0, self.b + np.outer(n_on, self.w)).sum(axis=1)
        return np.log(comb(self.n_hidden, n_on)) + self.c * n_on + visible

    @property
    def log_partition(self):
        return logsumexp(self._log_weights)

    @property
    def share(self):
        """Of the mode that is on."""
        return softmax(self._log_weights)[self.n_hidden // 2 :].sum()

    def is_on(self, V):
        return V @ self.w + self.c > 0

    def given(self, values):
        """The model of the other columns, with the first ones held."""
        n = len(values)
        return TwoModes(self.w[n:], self.b[n:], self.c + self.w[:n] @ values, self.n_hidden)

    def to_the_power(self, beta):
        return TwoModes(self.w, beta * self.b, self.c, beta * self.n_hidden)

    @property
    def weights(self):
        return np.tile(self.w, (self.n_hidden, 1)), self.b, np.full(self.n_hidden, self.c)
