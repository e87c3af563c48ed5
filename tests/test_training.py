"""Whole fits: what they reach, what they count, and how they go on."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import LAYERS, PAIRS, Reference, assert_same_model, clusters, random_bits, random_model, with_gaps
from scipy import sparse

import crbm

METHODS = ["cd", "pcd", "pt", "ptt"]
BITS, _ = clusters(300, 20, [0.5, 0.3, 0.2], noise=0.1)


def new(n_components=6, **params):
    settings = {
        "method": "pcd",
        "k": 2,
        "batch_size": 50,
        "learning_rate": 0.1,
        "l2": 0,
        "n_iter": 5,
        "random_state": 0,
    }
    return crbm.RBM(n_components, **settings | params)


@pytest.mark.parametrize("centered", [True, False])
@pytest.mark.parametrize("method", METHODS)
def test_each_method_learns_a_known_distribution(method, centered):
    teacher = Reference.of(random_model(["binary"] * 8, spread=1.5))
    states, probabilities = teacher.distribution()
    rbm = new(method=method, centered=centered, k=5, learning_rate=0.3, n_iter=40).fit(teacher.draw(5000))
    assert probabilities @ (np.log(probabilities) - rbm.score_samples(states)) < 0.02


@pytest.mark.parametrize("centered", [True, False])
def test_an_untrained_model_has_the_means_of_the_data(centered):
    X = (random_bits(2000, 12, np.linspace(0.02, 0.98, 12))).astype(float)
    states, probabilities = Reference.of(new(n_iter=0, centered=centered).fit(with_gaps(X, 0.1))).distribution()
    assert_allclose(probabilities @ states, np.nanmean(with_gaps(X, 0.1), axis=0), atol=2e-3)


@pytest.mark.parametrize("batch_size", [1, 7, 300, 1000])
def test_n_iter_counts_passes_in_which_every_row_comes_once(batch_size):
    """Each row has a column to itself that the model never turns on, whose bias so rises only when the row comes."""
    n, rate, n_passes = 21, 1e-2, 40
    rbm = crbm.RBM.from_weights(np.zeros((1, n)), np.full(n, -30), [-30], method="cd", l2=0, centered=False)
    rbm.set_params(batch_size=batch_size, learning_rate=rate, n_iter=n_passes, warm_start=True).fit(np.eye(n))
    n_updates = n_passes * -(-n // batch_size)
    assert rbm.settings_["n_updates"] == n_updates and rbm.history_["rows"][-1] == n * n_passes
    rises = rbm.intercept_visible_ + 30
    assert_allclose(rises, rises.mean(), rtol=0.03)
    assert 0.2 < rises.sum() / (rate * n_updates) < 0.9  # the rate falls


def test_rows_are_shuffled():
    X, patterns = clusters(5000, 8, [0.5, 0.5], noise=0.2)
    in_order = X[np.argsort(abs(X - patterns[0].astype(float)).sum(axis=1))]
    assert new(n_iter=1).fit(in_order).score(X) == pytest.approx(new(n_iter=1).fit(X).score(X), abs=0.02)


@pytest.mark.parametrize("method", METHODS)
def test_only_the_ratios_of_sample_weights_matter_and_weightless_rows_do_not(method):
    weights = np.random.default_rng(0).integers(1, 4, len(BITS)).astype(float)
    expected = new(method=method).fit(BITS, sample_weight=weights)
    padded = new(method=method).fit(np.vstack([BITS, 1 - BITS]), sample_weight=np.r_[weights * 2**40, 0 * weights])
    assert_same_model(padded, expected)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("density", [0.01, 0.5])
def test_sparse_rows_train_as_dense_ones_do(kernels, method, density):
    X = random_bits(100, 70, density)
    dense, listed = (new(method=method, n_iter=1).fit(rows) for rows in (X, sparse.csr_array(X)))
    assert_allclose(listed.components_, dense.components_, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("visible", "hidden"), [("binary", "binary"), ("mixed_real", "spin"), ("mixed", "drelu")])
def test_training_goes_on_after_saving_as_if_never_stopped(method, visible, hidden, tmp_path):
    teacher = random_model(LAYERS[visible])
    first, second = np.split(with_gaps(Reference.of(teacher).draw(1500), 0.05), [650])
    rbm = new(method=method, visible=teacher.visible, hidden=hidden).partial_fit(first)
    rbm.save(tmp_path / "model.npz")
    models = rbm, crbm.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(rbm))
    for each in models:
        each.partial_fit(second).set_params(warm_start=True).fit(first)
        assert_same_model(each, rbm)
        np.testing.assert_equal(each.history_, rbm.history_)


def test_fit_starts_afresh_unless_told_to_go_on():
    once = new().fit(BITS)
    assert_same_model(new().fit(1 - BITS).fit(BITS), once)
    assert_same_model(new().fit(BITS).set_params(warm_start=True, n_iter=0).fit(1 - BITS), once)
    assert once.set_params(warm_start=True).fit(BITS).settings_["n_updates"] == 2 * 5 * 6


def test_using_a_model_does_not_change_how_it_trains():
    used, unused = (new().partial_fit(BITS) for _ in range(2))
    used.sample(5), used.score(BITS), used.gibbs(BITS)
    assert_same_model(used.partial_fit(BITS), unused.partial_fit(BITS))


def test_centred_training_treats_data_and_its_complement_alike():
    X = BITS * random_bits(*BITS.shape, 0.5)
    scores = [new(n_iter=100).fit(rows).score(rows) for rows in (X, 1 - X)]
    assert scores[0] == pytest.approx(scores[1], abs=0.1)


def test_l1_gives_exact_zeros_where_there_is_nothing_to_learn():
    X = np.hstack([BITS, random_bits(len(BITS), 20, 0.5, seed=5)])
    rbm = new(3, l1=0.1, n_iter=300, batch_size=300, n_chains=1000, learning_rate=0.3).fit(X)
    useful, useless = np.hsplit(rbm.components_, 2)
    assert (useless == 0).mean() > 0.5 and abs(useful).max() > 0.5


def test_real_columns_give_the_same_model_on_any_scale():
    X = BITS[:, :3] + np.random.default_rng(0).normal(0, 0.3, (len(BITS), 3))
    scales, offsets = np.array([1e-3, 1, 1e6]), np.array([0, 1e9, 1e9])
    plain, scaled = new().fit(X), new().fit(X * scales + offsets)
    assert_allclose(scaled.transform(X * scales + offsets), plain.transform(X), atol=1e-3)
    assert_allclose(
        scaled.score_samples(X * scales + offsets), plain.score_samples(X) - np.log(scales).sum(), atol=1e-2
    )


@pytest.mark.parametrize(("visible", "hidden"), PAIRS)
@pytest.mark.parametrize("method", METHODS)
def test_a_rate_a_thousand_times_too_high_gives_a_usable_model_or_a_clear_error(visible, hidden, method):
    teacher = random_model(LAYERS[visible])
    X = Reference.of(teacher).draw(200)
    rbm = new(method=method, visible=teacher.visible, hidden=hidden, learning_rate=100, n_iter=10)
    try:
        rbm.fit(X)
    except FloatingPointError as error:
        assert "learning_rate" in str(error)  # noqa: PT017
    else:
        for result in rbm.transform(X), rbm.score_samples(X), rbm.sample(5), rbm.gibbs(X):
            assert np.isfinite(result).all()


def test_a_rate_left_alone_takes_longer_steps_for_rare_values():
    """Both columns are always off in the chains, so each bias rises by its step times the column's mean."""
    X = np.c_[np.arange(1000) < 500, np.arange(1000) < 10]
    start = {"method": "pcd", "n_iter": 1, "batch_size": 1000, "centered": False, "warm_start": True}
    chosen = crbm.RBM.from_weights(np.zeros((1, 2)), [-20, -20], [0], **start).fit(X)
    rate = chosen.settings_["learning_rate"]
    given = crbm.RBM.from_weights(np.zeros((1, 2)), [-20, -20], [0], learning_rate=rate, **start).fit(X)
    assert_allclose((given.intercept_visible_ + 20) / rate, [0.5, 0.01], rtol=0.01)
    assert_allclose((chosen.intercept_visible_ + 20) / rate, [0.5, 0.01 * 0.5 / np.sqrt(0.01 * 0.99)], rtol=0.03)


@pytest.mark.parametrize("hidden", ["gaussian", "drelu"])
@pytest.mark.parametrize("l2", [3, 1e4])
def test_a_heavy_penalty_leaves_the_independent_model_however_large_the_gains(hidden, l2):
    means = BITS.mean(axis=0)
    independent = (means * np.log(means) + (1 - means) * np.log1p(-means)).sum()
    rbm = crbm.RBM(5, hidden=hidden, l2=l2, n_iter=100, random_state=0).fit(BITS)
    assert rbm.score(BITS) == pytest.approx(independent, abs=0.05)


def test_a_stream_takes_a_quarter_of_the_rate_that_fit_chose():
    rbm = crbm.RBM(5, n_iter=3, random_state=0).fit(BITS)
    rate = rbm.settings_["learning_rate"]
    for _ in range(2):
        assert rbm.partial_fit(BITS).settings_["learning_rate"] == rate / 4
