"""Estimates of log Z and of likelihoods, against values that are known exactly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import (
    LAYERS,
    PAIRS,
    Reference,
    TwoModes,
    assert_within_error,
    clusters,
    random_bits,
    random_model,
    with_gaps,
)
from scipy.special import logsumexp

import crbm


def assert_brackets(estimate, exact):
    assert estimate.method == "ais+reverse" and estimate.converged
    # The bounds are three standard errors wide, which is too close for a test that must never fail by chance.
    assert estimate.lower - 2 * estimate.stderr <= exact <= estimate.upper + 2 * estimate.stderr
    assert abs(estimate.value - exact) < 0.25


@pytest.mark.parametrize(("n_visible", "n_hidden"), [(1, 1), (14, 40), (300, 13)])
def test_the_exact_sum_over_either_layer(kernels, n_visible, n_hidden):
    rbm = random_model(["binary"] * n_visible, n_hidden=n_hidden)
    W, b, c = (Reference.of(rbm).params[name] for name in "Wbc")
    if n_hidden < n_visible:
        W, b, c = W.T, c, b
    states = np.arange(2 ** len(b))[:, None] >> np.arange(len(b)) & 1
    exact = logsumexp(states @ b + np.logaddexp(0, states @ W.T + c).sum(axis=1))
    estimate = rbm.log_partition()
    assert (estimate.method, estimate.stderr, estimate.lower, estimate.upper) == ("exact", 0, *[estimate.value] * 2)
    assert_allclose(estimate.value, exact, rtol=1e-6)


def test_the_exact_sum_is_refused_where_it_would_never_end():
    with pytest.raises(ValueError, match="method='auto'"):
        random_model(["binary"] * 70, n_hidden=70).log_partition("exact")


@pytest.mark.parametrize(("visible", "hidden"), PAIRS)
def test_the_bracket_holds_for_every_pair_of_units(visible, hidden):
    rbm = random_model(LAYERS[visible], hidden, scaled=True)
    assert_brackets(rbm.log_partition("ais+reverse", random_state=0), Reference.of(rbm).log_partition())


@pytest.mark.parametrize(("method", "shares"), [("cd", [0.5, 0.5]), ("cd", [0.2] * 5), ("pcd", [0.9, 0.05, 0.05])])
@pytest.mark.parametrize("with_clues", [True, False], ids=["trained", "from_weights"])
def test_the_bracket_holds_on_badly_mixing_trained_models(method, shares, with_clues):
    X, _ = clusters(500, 80, shares, noise=0.03)
    rbm = crbm.RBM(14, method=method, k=1, batch_size=50, learning_rate=0.1, l2=0, n_iter=100, random_state=0).fit(X)
    if not with_clues:
        rbm = crbm.RBM.from_weights(rbm.components_, rbm.intercept_visible_, rbm.intercept_hidden_)
    assert_brackets(rbm.log_partition("ais+reverse", random_state=0), rbm.log_partition("exact").value)


@pytest.mark.parametrize("share", [1e-5, 0.5, 1 - 1e-5])
@pytest.mark.parametrize("shape", ["even", "lopsided"])
def test_the_default_finds_both_modes_of_a_model_too_large_to_enumerate(shape, share):
    truth = TwoModes.with_share(shape, share)
    rbm, V = crbm.RBM.from_weights(*truth.weights), random_bits(3, len(truth.b))
    assert_brackets(rbm.log_partition(), truth.log_partition)
    assert_allclose(rbm.score_samples(V), -rbm.free_energy(V) - rbm.log_partition().value)


def test_forward_ais_is_unbiased_and_knows_its_error(kernels):
    rbm, n_runs = random_model(["binary"] * 30, n_hidden=10, spread=0.3), 100
    runs = [rbm.log_partition("ais", n_chains=50, n_steps=30, random_state=seed) for seed in range(n_runs)]
    ratios = np.exp(np.array([run.value for run in runs]) - rbm.log_partition("exact").value)
    assert_within_error(ratios.mean(), 1, ratios.std() / np.sqrt(n_runs))
    assert 0.6 < np.mean([run.stderr for run in runs]) / ratios.std() < 1.5
    assert not any(run.converged for run in runs)


def test_rows_with_too_many_gaps_to_enumerate():
    truth, n_held = TwoModes.with_share("even", 0.5), 4
    rbm, held = crbm.RBM.from_weights(*truth.weights), random_bits(6, n_held, 0.5)
    X = np.hstack([held, np.full((len(held), len(truth.b) - n_held), np.nan)])
    exact = [truth.given(row).log_partition + truth.b[:n_held] @ row - truth.log_partition for row in held]
    assert_allclose(rbm.score_samples(X), exact, atol=0.3)


@pytest.mark.parametrize("kind", ["bits", "gaps", "weights", "scaled", "annealed"])
def test_the_history_holds_real_likelihoods(kind):
    X, _ = clusters(200, 60 if kind == "annealed" else 8, [0.5, 0.3, 0.2], noise=0.15)
    weights = 1 + 9.0 * X[:, 0] if kind == "weights" else None
    if kind == "gaps":
        X = with_gaps(np.tile(X[0], (200, 1)), 0.1)
    if kind == "scaled":
        X = 1000 * (X + np.random.default_rng(0).normal(0, 0.3, X.shape))
    rbm = crbm.RBM(22 if kind == "annealed" else 4, k=3, batch_size=20, learning_rate=0.05, n_iter=500, random_state=0)
    history = rbm.fit(X, sample_weight=weights).history_
    assert len({len(values) for values in history.values()}) == 1 and history["updates"][-1] == 5000
    last = history["train_log_likelihood"][-1]
    assert last == pytest.approx(rbm.score(X, sample_weight=weights), abs=0.5 if kind == "annealed" else 0.02)
