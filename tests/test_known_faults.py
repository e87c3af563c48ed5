"""Faults that users of other RBM libraries run into. None may happen here."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import HIDDEN, LAYERS, PAIRS, Reference, TwoModes, clusters, random_bits, random_model, with_gaps
from scipy import sparse

import crbm

BITS, _ = clusters(2000, 40, [0.4, 0.3, 0.3], noise=0.1)


def new(n_components=8, **params):
    return crbm.RBM(n_components, **{"n_iter": 10, "random_state": 0} | params)


def assert_usable(rbm, X):
    for result in rbm.transform(X), rbm.score_samples(X), rbm.pseudo_log_likelihood(X), rbm.sample(5), rbm.gibbs(X):
        assert np.isfinite(result).all()


@pytest.mark.parametrize("chunk", [1, 7, 1000])
def test_partial_fit_in_chunks_of_any_size_does_not_saturate(chunk):
    rbm = new(visible="binary")
    for first in range(0, len(BITS), chunk):
        rbm.partial_fit(BITS[first : first + chunk])
    assert 0.05 < rbm.transform(BITS).mean() < 0.95
    assert rbm.score(BITS) > new(n_iter=0).fit(BITS).score(BITS) - 0.5  # that of independent units


def test_pixels_as_0_and_255_give_the_features_of_0_and_1():
    assert_allclose(new().fit(255 * BITS).transform(255 * BITS), new().fit(BITS).transform(BITS), atol=1e-5)


def test_real_values_given_to_binary_units_are_refused():
    X = np.random.default_rng(0).uniform(0, 255, BITS.shape)
    for call in new(visible="binary").fit, new().fit(BITS).transform:
        with pytest.raises(ValueError, match="gaussian"):
            call(X)


def test_two_gibbs_calls_on_a_seeded_model_draw_different_numbers():
    rbm = new().fit(BITS)
    assert (rbm.gibbs(BITS) != rbm.gibbs(BITS)).any()


@pytest.mark.parametrize(
    ("kind", "value"), [("binary", 0), ("binary", 1), ("spin", -1), ("categorical", 4), ("gaussian", 7.5)]
)
def test_a_constant_column_stays_constant_and_buys_no_likelihood(kind, value):
    X = np.c_[BITS[:, :6], np.full(len(BITS), value)]
    rbm = new(visible={6: kind}).fit(X)
    assert_usable(rbm, X)
    assert rbm.score(X) < new().fit(X[:, :6]).score(X[:, :6]) + 0.1
    for rows in rbm.sample(500), rbm.gibbs(X), rbm.inverse_transform(rbm.transform(X)):
        assert np.isclose(rows[:, 6], value, atol=0.05).mean() > 0.98


def test_a_declared_label_that_never_occurs_is_rare_but_possible():
    rbm = new(visible={0: [0, 1, 2]}).fit(BITS)
    assert_usable(rbm, np.c_[np.full(len(BITS), 2), BITS[:, 1:]])
    assert 0 < rbm.conditional(BITS, 0)[:, 2].mean() < 0.01


@pytest.mark.parametrize("hidden", HIDDEN)
def test_all_zero_weights(hidden):
    rbm = crbm.RBM.from_weights(np.zeros((3, 40)), np.zeros(40), np.zeros(3), hidden=hidden, l1=0.1)
    assert_allclose(rbm.score_samples(BITS), -40 * np.log(2), rtol=1e-6)
    assert_usable(rbm.partial_fit(BITS), BITS[:50])


def test_batches_whose_sample_weights_are_all_zero():
    rbm = new(batch_size=10).fit(BITS, sample_weight=np.arange(len(BITS)) < 5)
    before = rbm.components_
    assert_array_equal(rbm.partial_fit(BITS, sample_weight=np.zeros(len(BITS))).components_, before)
    assert_usable(rbm, BITS[:50])


@pytest.mark.parametrize("learning_rate", [None, 2])
def test_real_columns_on_far_apart_scales_keep_positive_variances(learning_rate):
    X = (BITS[:, :2] + np.random.default_rng(0).normal(0, 0.1, (len(BITS), 2))) * [1e-3, 1e3]
    rbm = new(learning_rate=learning_rate).fit(X)
    assert (rbm.unit_params_["variance"] > 0).all()
    assert_usable(rbm, X)


def test_showing_progress_adds_no_measurement_and_a_short_fit_makes_few(capsys):
    quiet, watched = (new(n_iter=200, verbose=verbose).fit(random_bits(500, 30)) for verbose in (False, True))
    assert "100%" in capsys.readouterr().err
    np.testing.assert_equal(watched.history_, quiet.history_)
    assert len(watched.history_["updates"]) < watched.settings_["n_updates"] / 20


def test_a_very_wide_sparse_matrix_is_never_densified_even_with_progress_on(capsys):
    n_rows, width = 20_000, 100_000
    X = sparse.random_array((n_rows, width), density=1e-4, format="csr", rng=0).sign()
    tracemalloc.start()
    try:
        rbm = new(2, n_iter=1, k=1, batch_size=100, n_chains=4, verbose=True).fit(X)
        assert np.isfinite(rbm.score(X)) and rbm.transform(X).shape == (n_rows, 2)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < n_rows * width / 8
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(("visible", "hidden"), PAIRS)
def test_every_parameter_of_every_pair_of_units_moves(visible, hidden):
    rbm = random_model(LAYERS[visible], hidden, random_state=0)
    before = Reference.of(rbm)
    after = Reference.of(rbm.partial_fit(before.draw(100)))
    for name in before.params.keys() - {"offset", "scale"}:
        moved = after.params[name] != before.params[name]
        assert (moved[before.real] if name == "variance" else moved).all(), name


@pytest.mark.parametrize("gap_share", [0, 0.1])
def test_a_row_has_the_same_features_in_any_batch(kernels, gap_share):
    rbm = random_model(["binary"] * 200, n_hidden=50, spread=0.2)
    rows = with_gaps(random_bits(5, 200), gap_share)
    alone = [rbm.embed(row) for row in rows]
    for company in np.zeros((300, 200)), np.full((77, 200), 0.5), np.full((20, 200), np.nan):
        assert_allclose(rbm.transform(np.vstack([company, rows]))[len(company) :], alone, atol=1e-5)


def test_sample_weights_reach_every_term_with_categorical_units():
    """Unweighted, the two columns are independent. Only the weights say that they agree."""
    X = np.tile(list(np.ndindex(3, 3)), (100, 1))
    weights = np.where(X[:, 0] == X[:, 1], 4.0 * (1 + X[:, 0]), 1)
    rbm = new(visible="categorical", learning_rate=0.3, l2=0, n_iter=300).fit(X, sample_weight=weights)
    assert_allclose(np.exp(rbm.score_samples(X[:9])), weights[:9] / weights[:9].sum(), atol=0.015)


def test_sample_is_right_where_gibbs_from_noise_gets_the_shares_wrong():
    truth = TwoModes.with_share("lopsided", 0.9)
    rbm = crbm.RBM.from_weights(*truth.weights, random_state=0)
    assert truth.is_on(rbm.gibbs(random_bits(200, len(truth.b), 0.5), 200)).mean() < 0.1
    assert truth.is_on(rbm.sample(2000)).mean() == pytest.approx(0.9, abs=0.05)
