"""What every public method promises, for every pair of unit types, against enumeration and quadrature."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import (
    LAYERS,
    PAIRS,
    Reference,
    assert_same_model,
    assert_within_error,
    from_params,
    random_model,
    with_gaps,
)

import crbm

N_DRAWS = 20_000
ATOL = 2e-5


@pytest.fixture(params=PAIRS, ids="-".join)
def rbm(request):
    visible, hidden = request.param
    return random_model(LAYERS[visible], hidden, scaled=True, random_state=0)


@pytest.fixture
def truth(rbm):
    return Reference.of(rbm)


@pytest.fixture
def V(truth):
    return truth.draw(12)


def without(row, *columns):
    return np.where(np.isin(range(len(row)), columns), np.nan, row)


def test_exact_methods_on_every_kernel_set(kernels, rbm, truth, V):
    H = rbm.transform(V, draw=True)
    assert_allclose(rbm.transform(V), truth.transform(V), atol=ATOL)
    assert_allclose([rbm.embed(row) for row in V], truth.transform(V), atol=ATOL)
    assert_allclose(rbm.energy(V, H), truth.energy(V, H), atol=ATOL)
    assert_allclose(rbm.free_energy(V), truth.free_energy(V), atol=ATOL)
    assert_allclose(rbm.log_partition("exact").value, truth.log_partition(), atol=ATOL)


def test_probabilities_sum_to_one(rbm, truth):
    states, log_volume = truth.completions()
    assert np.exp(rbm.score_samples(states) + log_volume).sum() == pytest.approx(1, abs=ATOL)


def test_scores_sum_out_gaps(rbm, truth, V):
    X = np.vstack([V[:2], with_gaps(V, 0.4), np.nan * V[:1]])
    weights = np.arange(len(X))
    assert_allclose(rbm.score_samples(X), truth.score_samples(X), atol=ATOL)
    assert_allclose(rbm.score(X, sample_weight=weights), np.average(truth.score_samples(X), weights=weights), atol=ATOL)


def test_pseudo_likelihood_sums_each_column_given_the_rest(rbm, truth, V):
    expected = [sum(truth.log_partition(v) - truth.log_partition(without(v, i)) for i in range(len(v))) for v in V[:4]]
    assert_allclose(rbm.pseudo_log_likelihood(V[:4]), expected, atol=5 * ATOL)


def test_conditional_is_exact_for_discrete_columns_and_refuses_real_ones(rbm, truth, V):
    for column, is_real in enumerate(truth.real):
        if is_real:
            with pytest.raises(ValueError, match="Gaussian"):
                rbm.conditional(V, column)
        else:
            expected = [truth.distribution(without(v, column))[1] for v in V[:4]]
            assert_allclose(rbm.conditional(V[:4], column), expected, atol=ATOL)


def test_inverse_transform_gives_means_and_most_probable_labels(rbm, truth, V):
    H = rbm.transform(V)
    for h, row in zip(H, rbm.inverse_transform(H), strict=True):
        states, probabilities = truth.distribution_given_hidden(h)
        labelled = [not isinstance(kind, str) for kind in truth.columns]
        assert_allclose(row, np.where(labelled, states[probabilities.argmax()], probabilities @ states), atol=ATOL)


def test_hidden_draws_have_the_right_moments(kernels, rbm, truth, V):
    H = rbm.transform(np.tile(V[0], (N_DRAWS, 1)), draw=True).astype(float)
    for power in (1, 2, 3):
        mean, square = (truth.hidden_moment(truth.hidden_inputs(V[:1]), n) for n in (power, 2 * power))
        assert_within_error((H**power).mean(axis=0), mean, np.sqrt(abs(square - mean**2) / N_DRAWS) + 1e-9)


def test_visible_draws_follow_the_hidden_state(rbm, truth, V):
    (h,) = rbm.transform(V[:1], draw=True)
    rows = rbm.inverse_transform(np.tile(h, (N_DRAWS, 1)), draw=True)
    truth.assert_drawn_from(rows, *truth.distribution_given_hidden(h))


def test_gibbs_converges_to_the_model(kernels, rbm, truth, V):
    truth.assert_drawn_from(rbm.gibbs(np.tile(V[0], (N_DRAWS // 4, 1)), 20), *truth.distribution())


@pytest.mark.parametrize(("n_held", "beta"), [(0, 1), (1, 1), (0, 2), (1, 3)])
def test_samples_follow_the_model_with_held_columns_and_beta(rbm, truth, V, n_held, beta):
    rows = rbm.sample(N_DRAWS, given=dict(enumerate(V[0, :n_held])), beta=beta)
    truth.assert_drawn_from(rows, *truth.distribution(without(V[0], *range(n_held, len(V[0]))), beta))


def test_imputed_draws_follow_the_rest_of_the_row(rbm, truth, V):
    row = without(V[0], 0, 2)
    truth.assert_drawn_from(rbm.impute(np.tile(row, (N_DRAWS // 4, 1)), draw=True), *truth.distribution(row))


def test_best_guesses_at_a_single_gap_are_exact(rbm, truth, V):
    X = np.array([without(v, 0) for v in V])
    filled, features = rbm.impute(X), rbm.transform(X)
    assert_array_equal(filled[:, 1:], V[:, 1:])
    for row, guess, h in zip(X, filled[:, 0], features, strict=True):
        states, probabilities = truth.distribution(row)
        assert_allclose(h, probabilities @ truth.transform(states), atol=ATOL)
        best = probabilities @ states if truth.real[0] else states[probabilities.argmax()]
        assert guess == pytest.approx(best[0], abs=5 * ATOL)


def test_best_guesses_at_several_gaps_repeat_and_are_near_the_truth(rbm, V):
    rbm.components_ *= 0.4  # an approximation, which only weak weights make close
    truth, X = Reference.of(rbm), with_gaps(V, 0.5)
    assert_array_equal(rbm.impute(X), rbm.impute(X))
    expected = [probabilities @ truth.transform(states) for states, probabilities in map(truth.distribution, X)]
    assert_allclose(rbm.transform(X), expected, atol=0.1)


def test_annealing_finds_the_exact_log_partition(rbm, truth):
    estimate = rbm.log_partition("ais", n_chains=200, n_steps=100)
    assert estimate.stderr < 0.06
    assert_within_error(estimate.value, truth.log_partition(), estimate.stderr)


def test_training_with_gaps_and_weights_learns_the_distribution(rbm, truth):
    """The rows are every state once, so all that there is to learn is in the weights."""
    states, probabilities = truth.distribution()
    n_copies = -(-2000 // len(states))
    X, weights = with_gaps(np.repeat(states, n_copies, axis=0), 0.05), np.repeat(probabilities, n_copies)
    if truth.real.any():  # most nodes have next to no weight
        X, weights = with_gaps(truth.draw(2000), 0.05), None
    student = crbm.RBM(6, visible=rbm.visible, hidden=rbm.hidden, method="pcd", k=1, batch_size=100, n_iter=200)
    student.set_params(learning_rate=0.4, l2=0, l1=0, random_state=0).fit(X, sample_weight=weights)
    assert probabilities @ (rbm.score_samples(states) - student.score_samples(states)) < 0.03
    assert_allclose(student.score_samples(states[:50]), Reference.of(student).score_samples(states[:50]), rtol=1e-4)


def test_a_model_survives_saving_pickling_and_its_own_attributes(rbm, truth, V, tmp_path):
    rbm.save(tmp_path / "model.npz")
    for copy in crbm.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(rbm)):
        assert_same_model(copy, rbm)
        assert_array_equal(copy.gibbs(V, random_state=1), rbm.gibbs(V, random_state=1))
    assert_allclose(from_params(truth).score_samples(V), rbm.score_samples(V), atol=ATOL)


def test_assigned_weights_reach_every_cache(rbm, truth, V):
    rbm.score(V), rbm.embed(V[0]), rbm.gibbs(V)
    rbm.components_ *= -1
    changed = truth.with_params(W=-truth.params["W"])
    assert_allclose(rbm.score_samples(V), changed.score_samples(V), atol=ATOL)
    assert_allclose(rbm.embed(V[0]), changed.transform(V)[0], atol=ATOL)
    changed.assert_drawn_from(rbm.gibbs(np.tile(V[0], (2000, 1)), 30), *changed.distribution())


@pytest.mark.parametrize("hidden", ["gaussian", "drelu"])
@pytest.mark.parametrize("visible", ["gaussian", "mixed_real"])
def test_real_units_on_both_sides_are_refused(visible, hidden):
    with pytest.raises(ValueError, match="normaliser"):
        random_model(LAYERS[visible], hidden)
    with pytest.raises(ValueError, match="normaliser"):
        crbm.RBM(2, hidden=hidden, n_iter=1).fit(Reference.of(random_model(LAYERS[visible])).draw(50))
