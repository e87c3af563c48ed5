"""Every kernel set and both product paths, at the sizes and magnitudes where kernels go wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import (
    Reference,
    assert_frequencies,
    assert_within_error,
    from_params,
    random_bits,
    random_model,
)
from scipy import sparse, stats
from scipy.special import expit, log_ndtr, softmax

import crbm
from crbm._core import kernel_sets

pytestmark = pytest.mark.usefixtures("kernels")

# Around each vector (4, 8, 16), strip (32), word and block (64, 128, 256), panel and span of sums (512).
EDGES = [1, 2, *(edge + step for edge in (4, 8, 16, 32, 64, 80, 96, 128, 256, 512) for step in (-1, 0, 1))]
# Each size serves once for the rows and once for each layer.
SHAPES = list(zip(EDGES, np.roll(EDGES, 11).tolist(), np.roll(EDGES, 22).tolist(), strict=True))
FIXED_POINT_BOUND = 5e-3  # on the change in any conditional probability


def assert_reads_like_the_reference(rbm, V, form=np.asarray):
    truth = Reference.of(rbm)
    assert_allclose(rbm.transform(form(V)), truth.transform(V), atol=1e-5)
    assert_allclose(rbm.embed(V[-1]), truth.transform(V[-1:])[0], atol=1e-5)
    assert_allclose(rbm.free_energy(form(V)), truth.free_energy(V), rtol=2e-6, atol=5e-5)


def test_products_at_every_edge():
    for n_rows, n_visible, n_hidden in SHAPES:
        rbm = random_model(["binary"] * n_visible, n_hidden=n_hidden, spread=0.1)
        assert_reads_like_the_reference(rbm, random_bits(n_rows, n_visible))
        H = random_bits(n_rows, n_hidden)
        assert_allclose(rbm.inverse_transform(H), expit(H @ rbm.components_ + rbm.intercept_visible_), atol=1e-5)


@pytest.mark.parametrize(("column", "hidden"), [("gaussian", "spin"), ([0, 1, 2], "gaussian"), ("spin", "drelu")])
def test_other_units_at_every_edge(column, hidden):
    for _, n_visible, n_hidden in SHAPES:
        rbm = random_model([column] * n_visible, hidden, n_hidden, spread=0.03)
        assert_reads_like_the_reference(rbm, rbm.inverse_transform(np.ones((3, n_hidden)), draw=True, random_state=0))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("density", [0, 0.002, 0.1, 0.5, 0.9, 1])
def test_products_at_every_density(density, form):
    rbm, V = random_model(["binary"] * 300, n_hidden=70, spread=0.1), random_bits(140, 300, density)
    assert_reads_like_the_reference(rbm, V, form)
    assert_reads_like_the_reference(rbm, V * np.random.default_rng(0).random(V.shape), form)


def test_a_product_deeper_than_the_cache():
    rbm = random_model(["binary"] * 2100, n_hidden=70, spread=0.02)
    assert_reads_like_the_reference(rbm, np.random.default_rng(0).random((15, 2100)))


def test_a_large_model_goes_back_to_the_visible_units_without_a_transposed_copy():
    rng = np.random.default_rng(0)
    W, H = rng.normal(0, 0.1, (130, 2**15)), random_bits(3, 130)
    assert_allclose(crbm.RBM.from_weights(W, 0 * W[0], 0 * W[:, 0]).inverse_transform(H), expit(H @ W), atol=1e-5)


def saturated_model(n_visible, n_hidden):
    """Every input is at least 32 from 0, so sweeps are deterministic. Small weights would show any slip by one row."""
    rng = np.random.default_rng(n_visible)
    W = 64.0 * rng.integers(-2, 3, (n_hidden, n_visible))
    return W, 32 - 64 * (W.sum(axis=0) // 128), 32 - 64 * (W.sum(axis=1) // 128)


def deterministic_sweeps(W, b, c, V, n_sweeps):
    for _ in range(n_sweeps):
        V = (V @ W.T + c > 0) @ W + b > 0
    return V


def test_sweeps_and_updates_at_every_edge():
    for n_rows, n_visible, n_hidden in SHAPES:
        (W, b, c), V = saturated_model(n_visible, n_hidden), random_bits(n_rows, n_visible, 0.5)
        rbm = crbm.RBM.from_weights(W, b, c, method="cd", k=3, batch_size=n_rows, learning_rate=1, l2=0, centered=False)
        chains = deterministic_sweeps(W, b, c, V, 3)
        assert_array_equal(rbm.gibbs(V, 3), chains)
        on_data, on_chains = (1.0 * (rows @ W.T + c > 0) for rows in (V, chains))
        rbm.partial_fit(V)
        assert_allclose(rbm.components_, W + (on_data.T @ V - on_chains.T @ chains) / n_rows, atol=1e-4)
        assert_allclose(rbm.intercept_visible_, b + V.mean(axis=0) - chains.mean(axis=0), atol=1e-3)
        assert_allclose(rbm.intercept_hidden_, c + (on_data - on_chains).mean(axis=0), atol=1e-3)


@pytest.mark.parametrize("density", [0.01, 0.5])
@pytest.mark.parametrize("kind", ["bits", "fractions", "sparse fractions"])
def test_an_update_of_many_panels_on_every_path(kind, density):
    """Biases so large that every chain draws the same row, which makes the update something to compute."""
    rng, X = np.random.default_rng(0), random_bits(150, 300, density)
    X = X if kind == "bits" else X * rng.random(X.shape)
    W, c, pinned = rng.normal(0, 0.05, (200, 300)), rng.normal(size=200), random_bits(1, 300, density)
    rbm = crbm.RBM.from_weights(W, 80.0 * pinned[0] - 40, c, method="pcd", k=1, batch_size=150, n_chains=70)
    rbm.set_params(learning_rate=1, l2=0, centered=False).partial_fit(sparse.csr_array(X) if "sparse" in kind else X)
    on_data, on_chains = expit(X @ W.T + c), expit(pinned @ W.T + c)
    assert_allclose(rbm.components_, W + on_data.T @ X / len(X) - on_chains.T @ pinned, atol=1e-5)
    assert_allclose(rbm.intercept_visible_, 79.0 * pinned[0] - 40 + X.mean(axis=0), atol=1e-4)
    assert_allclose(rbm.intercept_hidden_, c + on_data.mean(axis=0) - on_chains[0], atol=1e-5)


def test_a_few_chains_hear_every_panel_and_the_bias_once():
    """Each visible unit is turned on by two hidden ones together, and weights this small may be rounded."""
    rng, n_visible, n_hidden = np.random.default_rng(0), 70, 200
    on, W = rng.random(n_hidden) < 0.1, np.zeros((n_hidden, n_visible))
    for column in W.T:
        column[rng.choice(np.r_[np.flatnonzero(on), :10], 2, replace=False)] = 30
    rbm = crbm.RBM.from_weights(W, np.full(n_visible, -45), 2000.0 * on - 1000, method="pcd", k=1, batch_size=5)
    rbm.set_params(learning_rate=1, l2=0, centered=False, random_state=0).partial_fit(np.zeros((5, n_visible)))
    assert_allclose(-45 - rbm.intercept_visible_, on @ W > 45, atol=1e-5)


def test_long_sweeps_agree_with_half_steps_taken_afresh():
    """Sweeps update cached fixed-point sums by the units that flipped, and single half-steps do neither."""
    n_chains = 600
    for _, n_visible, n_hidden in SHAPES[::3]:
        rbm = random_model(["binary"] * n_visible, n_hidden=n_hidden, spread=2 / max(n_visible, n_hidden) ** 0.5)
        rows = start = np.zeros((n_chains, n_visible))
        for step in range(4):
            H = rbm.transform(rows, draw=True, random_state=step)
            rows = rbm.inverse_transform(H, draw=True, random_state=step + 4)
        means = rbm.inverse_transform(H).mean(axis=0)
        stderr = np.sqrt(2 * (means * (1 - means) + 0.01) / n_chains)
        assert_within_error(rbm.gibbs(start, 4, random_state=9).mean(axis=0), means, stderr)


@pytest.mark.parametrize("spread", [1e-6, 1e3])
def test_extreme_weights_keep_their_relative_accuracy(spread):
    rbm, V = random_model(["binary"] * 40, n_hidden=20, spread=spread), random_bits(50, 40)
    truth = Reference.of(rbm)
    assert_allclose(rbm.free_energy(V), truth.free_energy(V), rtol=2e-6, atol=2e-5)
    assert_allclose(rbm.transform(V), truth.transform(V), atol=1e-6 * max(spread, 1))


@pytest.mark.parametrize("huge", [1, 10, 100, 1e3, 1e5])
def test_one_huge_weight_does_not_round_the_small_ones_away(huge):
    """Visible units 2 and up are always on. Each sends hidden unit 0 a weight that rounding would make 0."""
    n, n_chains = 100, 40_000
    W, b = np.zeros((2, n)), np.r_[-20, -2e5, np.full(n - 2, 40)]
    W[0, 2:], W[1, 1] = min(0.45 * huge / 2**15, 0.02), huge
    W[0, 0] = min(huge, 40)
    b[0] = -W[0, 0] / 2
    start = np.tile(np.arange(n) > 1, (n_chains, 1))
    on = expit(W[0, 2:].sum())
    expected = on * expit(b[0] + W[0, 0]) + (1 - on) * expit(b[0])
    share = crbm.RBM.from_weights(W, b, np.zeros(2)).gibbs(start, random_state=0)[:, 0].mean()
    assert abs(share - expected) < FIXED_POINT_BOUND + 5 * 0.5 / np.sqrt(n_chains)


@pytest.mark.parametrize(
    ("column", "logits", "rare"),
    [("binary", [-13.8], 1), ("binary", [13.8], 0), ([0, 1], [-13.8, 0], 0), ([0, 1], [0, -13.8], 1)],
)
@pytest.mark.parametrize("kernels", [(simd, "auto") for simd in kernel_sets()], indirect=True, ids="-".join)
def test_events_of_probability_one_in_a_million_come_at_their_rate(column, logits, rare):
    n_columns, n_rows, n_batches = 1024, 1024, 40
    b = np.tile(logits, n_columns)
    rbm = from_params(Reference([column] * n_columns, "binary", {"W": 0 * b[None], "b": b, "c": [0]}), random_state=0)
    count = sum((rbm.inverse_transform(np.zeros((n_rows, 1)), draw=True) == rare).sum() for _ in range(n_batches))
    expected = n_columns * n_rows * n_batches * expit(-13.8)
    assert_within_error(count, expected, np.sqrt(expected))


def drelu_unit(inputs, **params):
    """One hidden unit for each input."""
    params = {"gamma_plus": 0.5, "gamma_minus": 3.0, "theta_plus": 0.0, "theta_minus": 0.0} | params
    return crbm.RBM.from_weights(np.zeros((len(inputs), 1)), [0], inputs, hidden="drelu", unit_params=params)


@pytest.mark.parametrize("theta", [-30, -2, 0, 2, 12, 300])
@pytest.mark.parametrize("value", [-400, -11, 0.3, 40])
def test_drelu_in_its_far_tails(theta, value):
    """Against the closed form, as two truncated normals."""
    rbm = drelu_unit([value], theta_plus=theta, theta_minus=-theta)
    deviations = np.array([0.5, 3.0]) ** -0.5
    cuts = np.array([theta - value, value + theta]) * deviations
    log_masses = log_ndtr(-cuts) - stats.norm.logpdf(cuts) + np.log(deviations)
    shares, excesses = softmax(log_masses), np.exp(stats.norm.logpdf(cuts) - log_ndtr(-cuts)) - cuts
    assert_allclose(-rbm.free_energy([[0]]), np.logaddexp(*log_masses), rtol=2e-6, atol=2e-6)
    means = shares * excesses * deviations
    assert_allclose(rbm.transform([[0]])[0], means[0] - means[1], atol=2e-4 * means.sum())

    h = rbm.transform(np.zeros((5000, 1)), draw=True, random_state=0)[:, 0].astype(float)
    side = (h < 0).astype(int)
    beyond = shares[side] * np.exp(log_ndtr(-cuts[side] - abs(h) / deviations[side]) - log_ndtr(-cuts[side]))
    quantiles = np.where(side, beyond, 1 - beyond)
    assert_frequencies(np.histogram(quantiles, 25, (0, 1))[0], np.full(25, 1 / 25))
