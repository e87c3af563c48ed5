"""`sample` on models too large to enumerate gives each mode its right share."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reference import LAYERS, Reference, TwoModes, clusters, from_params, random_model
from scipy.linalg import block_diag

import crbm
from crbm import _balance, _starting
from crbm._annealing import Runner
from crbm._params import check_params

N = 8000
TOLERANCE = 0.05


@pytest.mark.parametrize("share", [0.1, 0.7])
@pytest.mark.parametrize("shape", ["even", "lopsided"])
def test_two_modes_that_gibbs_never_crosses(shape, share):
    truth = TwoModes.with_share(shape, share)
    rbm = crbm.RBM.from_weights(*truth.weights, random_state=0)
    rows = rbm.sample(N)
    assert truth.is_on(rows).mean() == pytest.approx(share, abs=TOLERANCE)
    assert_array_equal(truth.is_on(rbm.gibbs(rows[:200], 100)), truth.is_on(rows[:200]))


def test_the_shares_follow_held_columns():
    truth = TwoModes.with_share("lopsided", 0.3)
    held = (truth.w[:2] > 0) * 1.0
    rows = crbm.RBM.from_weights(*truth.weights).sample(N, given=dict(enumerate(held)), random_state=0)
    assert (rows[:, :2] == held).all()
    assert truth.is_on(rows).mean() == pytest.approx(truth.given(held).share, abs=TOLERANCE)


def test_the_shares_follow_beta():
    truth = TwoModes.with_share("even", 0.3)
    rows = crbm.RBM.from_weights(*truth.weights).sample(N, beta=2, random_state=0)
    assert truth.is_on(rows).mean() == pytest.approx(truth.to_the_power(2).share, abs=TOLERANCE)


def test_eight_modes_made_of_three_independent_choices():
    parts = [TwoModes.with_share(*each, 60, 24) for each in [("even", 0.3), ("lopsided", 0.6), ("lopsided", 0.2)]]
    W, b, c = zip(*(part.weights for part in parts), strict=True)
    rows = crbm.RBM.from_weights(block_diag(*W), np.hstack(b), np.hstack(c)).sample(N, random_state=0)
    shares = [part.is_on(own).mean() for part, own in zip(parts, np.hsplit(rows, 3), strict=True)]
    assert shares == pytest.approx([part.share for part in parts], abs=TOLERANCE)


@pytest.mark.parametrize(("visible", "hidden"), [("mixed_real", "spin"), ("mixed", "drelu"), ("spin", "gaussian")])
def test_other_units_by_annealing(visible, hidden):
    """Twelve copies of a small model, side by side, are too many to enumerate."""
    part, n_copies = Reference.of(random_model(LAYERS[visible], hidden)), 12
    params = {name: np.tile(values, n_copies) for name, values in part.params.items()}
    whole = Reference(part.columns * n_copies, hidden, params | {"W": block_diag(*[part.params["W"]] * n_copies)})
    rows = from_params(whole).sample(500, random_state=0)
    part.assert_drawn_from(rows.reshape(-1, len(part.columns)), *part.distribution())


def share_nearer_the_first(rows, patterns):
    return (abs(rows[:, None] - patterns.astype(float)).sum(axis=2).argmin(axis=1) == 0).mean()


def test_shares_are_set_in_turn_for_modes_that_hide_each_other():
    """The first cluster starts so heavy that annealing meets no other until it is made lighter."""
    X, patterns = clusters(3000, 60, [0.5, 0.3, 0.2])
    rbm = crbm.RBM(30, method="cd", k=5, learning_rate=0.1, n_iter=30, random_state=0).fit(X)
    rbm.intercept_visible_ += 0.5 * (patterns[0] - patterns[1:].mean(axis=0))
    assert share_nearer_the_first(rbm.sample(500, random_state=0), patterns) > 0.99
    fitted, part = _starting.start(rbm._fitted, X, None, check_params(rbm.get_params()), streaming=False)
    model, _ = _balance.balanced(fitted.model, part, fitted.clues, 0.1, Runner(np.random.default_rng(0), 1))
    rbm._fitted = replace(fitted, model=model)
    rows = rbm.sample(N, random_state=0)
    shares = [share_nearer_the_first(rows, np.roll(patterns, -first, axis=0)) for first in range(3)]
    assert shares == pytest.approx([0.5, 0.3, 0.2], abs=TOLERANCE)


@pytest.mark.parametrize("seed", range(3))
def test_trajectory_tempering_learns_the_shares_of_far_apart_clusters(seed):
    X, patterns = clusters(1000, 100, [0.8, 0.2], seed=seed)
    rbm = crbm.RBM(8, method="ptt", k=2, batch_size=100, learning_rate=0.05, l2=0, n_iter=300, random_state=seed).fit(X)
    assert rbm.score(X) > -22  # the source's own entropy is 20.4 nats
    assert share_nearer_the_first(rbm.sample(N), patterns) == pytest.approx(0.8, abs=TOLERANCE)


def test_a_loaded_model_too_large_to_enumerate_gives_the_shares_that_it_learnt(tmp_path):
    X, patterns = clusters(1000, 100, [0.8, 0.2])
    rbm = crbm.RBM(40, method="ptt", k=2, batch_size=100, learning_rate=0.02, l2=0, n_iter=300, random_state=0).fit(X)
    rbm.save(tmp_path / "model.npz")
    rows = crbm.load(tmp_path / "model.npz").sample(N)
    assert share_nearer_the_first(rows, patterns) == pytest.approx(0.8, abs=2 * TOLERANCE)
