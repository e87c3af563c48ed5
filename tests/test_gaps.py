"""Rows with gaps, and the other methods that try a column's values, where strong weights make guesses go wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import LAYERS, PAIRS, Reference, TwoModes, assert_within_error, random_bits, random_model, with_gaps
from scipy.special import expit, logsumexp, softmax

import crbm
from crbm import _partition
from crbm._types import LogPartition


def hide(rows, *columns):
    return np.where(np.isin(range(rows.shape[-1]), columns), np.nan, rows)


def marginal(truth, row, column):
    states, probabilities = truth.distribution(hide(row, column))
    return [probabilities[states[:, column] == level].sum() for level in truth.levels(column)]


@pytest.mark.parametrize(("visible", "hidden"), [pair for pair in PAIRS if pair[0] != "gaussian"])
def test_rows_with_few_completions_are_exact(visible, hidden):
    rbm = random_model(LAYERS[visible], hidden, spread=0.8 if hidden in ("binary", "spin") else 0.5, scaled=True)
    truth, last = Reference.of(rbm), len(LAYERS[visible]) - 1
    X = hide(truth.draw(4), 0, 1)
    features = [probabilities @ truth.transform(states) for states, probabilities in map(truth.distribution, X)]
    assert_allclose(rbm.transform(X), features, atol=1e-4)
    assert_array_equal(rbm.impute(X)[:, 1], [truth.levels(1)[np.argmax(marginal(truth, row, 1))] for row in X])
    for column in 1, last:
        assert_allclose(rbm.conditional(X, column), [marginal(truth, row, column) for row in X], atol=1e-4)


def test_draws_of_a_few_gaps_get_the_shares_of_modes_that_gibbs_never_crosses():
    truth = TwoModes.with_share("even", 0.2, n_visible=5, n_hidden=40, strength=4)
    rbm, n = crbm.RBM.from_weights(*truth.weights), 2000
    share = truth.is_on(rbm.impute(np.full((n, 5), np.nan), draw=True, random_state=0)).mean()
    assert_within_error(share, 0.2, np.sqrt(0.16 / n))


def given_hidden_states(rbm, X):
    """For a binary model: every hidden state, the visible inputs under each, and its log-weight with each row."""
    W, b, c = (Reference.of(rbm).params[name] for name in "Wbc")
    states = np.arange(2 ** len(c))[:, None] >> np.arange(len(c)) & 1
    inputs = states @ W + b
    return states, inputs, np.nan_to_num(X) @ inputs.T + np.isnan(X) @ np.logaddexp(0, inputs).T + states @ c


def test_a_few_observed_cells_pick_their_cluster(kernels):
    """The data's means are those of the first cluster, and gaps that start there would outvote the few cells seen."""
    patterns = random_bits(2, 200, 0.5)
    logits = np.where(patterns, 2.5, -2.5)
    own = np.logaddexp(0, logits).sum(axis=1)
    rbm = crbm.RBM.from_weights(logits[1:] - logits[0], logits[0], own[0] - own[1:])
    X = with_gaps(np.repeat(patterns, 10, axis=0), 0.8)
    states, inputs, log_weights = given_hidden_states(rbm, X)
    shares = softmax(log_weights, axis=1)
    assert_allclose(rbm.transform(X), shares @ states, atol=0.01)
    assert_array_equal(rbm.impute(X), np.where(np.isnan(X), (shares @ expit(inputs)).round(), X))


def test_many_gaps_are_near_the_truth_in_any_order_of_the_columns(kernels):
    rbm = random_model(["binary"] * 60, n_hidden=8, spread=0.4)
    X = with_gaps(rbm.sample(150, random_state=0), 0.5)
    X[:, 0] = np.nan
    states, inputs, log_weights = given_hidden_states(rbm, X)
    shares = softmax(log_weights, axis=1)
    mirror = crbm.RBM.from_weights(rbm.components_[:, ::-1], rbm.intercept_visible_[::-1], rbm.intercept_hidden_)
    assert abs(rbm.transform(X) - shares @ states).mean() < 0.01
    assert abs(rbm.transform(X) - mirror.transform(X[:, ::-1])).mean() < 0.001
    assert abs(rbm.conditional(X, 0)[:, 1] - shares @ expit(inputs[:, 0])).mean() < 0.01


@pytest.mark.parametrize("columns", [["gaussian"] * 3, [list(range(40))] * 2], ids=["real", "labels"])
def test_features_allow_for_the_spread_of_gaps_with_many_values(columns):
    rbm = random_model([*columns, "binary"], n_hidden=2, spread=0.6)
    truth, row = Reference.of(rbm), np.array([*[np.nan] * len(columns), 1])
    states, probabilities = truth.distribution(row)
    exact = probabilities @ truth.transform(states)
    at_the_means = truth.hidden_moment(probabilities[None] @ truth.hidden_inputs(states))[0]
    features = rbm.embed(row)
    assert abs(features - exact).max() < 0.6 * abs(at_the_means - exact).max()
    assert_array_equal(rbm.transform(np.tile(row, (50, 1)))[-1], features)


@pytest.mark.parametrize("spread", [1e-6, 3, 12, 1e3])
@pytest.mark.parametrize("column", ["binary", list(range(35))], ids=["binary", "labels"])
def test_weights_of_any_size(kernels, column, spread):
    """Exponentials of weights are tabulated only while they fit a float."""
    rbm = random_model([column] * 3, n_hidden=150, spread=spread)
    truth, V = Reference.of(rbm), random_bits(3, 3, 0.5)
    accuracy = 1e-4 * max(spread, 1) ** 1.3
    sums = np.array([[truth.log_partition(hide(v, i)) for i in range(3)] for v in V])
    expected = (-truth.free_energy(V)[:, None] - sums).sum(axis=1)
    assert_allclose(rbm.pseudo_log_likelihood(V), expected, atol=accuracy)
    assert_allclose(rbm.score_samples(hide(V, 0)) + rbm.log_partition().value, sums[:, 0], atol=accuracy)
    assert_allclose(rbm.conditional(V, 0), [marginal(truth, v, 0) for v in V], atol=accuracy)
    assert np.isfinite(rbm.transform(np.full((2, 3), np.nan))).all()


def test_the_pseudo_likelihood_of_fractions_and_of_the_bits_beside_them():
    rbm, V = random_model(["binary"] * 40, n_hidden=20), random_bits(4, 40).astype(float)
    V[0] = np.linspace(0, 1, 40)
    truth = Reference.of(rbm)
    expected = [sum(truth.log_partition(v) - truth.log_partition(hide(v, i)) for i in range(40)) for v in V]
    assert_allclose(rbm.pseudo_log_likelihood(V), expected, rtol=1e-5, atol=1e-4)
    assert_allclose(rbm.pseudo_log_likelihood(V[1:]), expected[1:], atol=1e-4)


def test_scores_are_exact_on_both_sides_of_the_most_completions_that_are_tried():
    rbm = random_model(["binary"] * 16, n_hidden=6)
    X = np.where(np.tri(17, 16, -1), np.nan, random_bits(17, 16))
    exact = logsumexp(given_hidden_states(rbm, X)[2], axis=1)
    assert_allclose(rbm.score_samples(X), exact - exact[-1], atol=1e-4)


def test_a_score_finds_the_mode_that_the_row_picks_among_too_many_to_survey(monkeypatch):
    """The model is twelve independent parts with two modes each, and a tenth of each part is observed."""
    part, n_parts, n_held = TwoModes.with_share("even", 0.5, 60, 16, strength=1.5), 12, 6
    W, b, c = part.weights
    rbm = crbm.RBM.from_weights(np.kron(np.eye(n_parts), W), np.tile(b, n_parts), np.tile(c, n_parts))
    log_z = n_parts * part.log_partition
    monkeypatch.setattr(_partition, "automatic", lambda *_: LogPartition(log_z, 0, "exact", log_z, log_z, True))
    held = np.where(random_bits(n_parts, 1, 0.5), part.w[:n_held] > 0, part.w[:n_held] < 0)
    row = np.hstack([held, np.full((n_parts, 60 - n_held), np.nan)]).reshape(1, -1)
    exact = sum(part.given(each).log_partition + b[:n_held] @ each for each in held) - log_z
    assert_allclose(rbm.score_samples(row), exact, atol=0.3)
