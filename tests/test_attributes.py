"""The fitted attributes: what they mean, and that changing them changes the model."""

import copy
import operator
import pickle

import numpy as np
import pandas as pd
import pytest
from models.make import examples, train
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logsumexp
from test_inputs import bits, fit, random_model

import crbm

NAMES = ["components_", "intercept_visible_", "intercept_hidden_"]
EXAMPLES = examples()


def rebuilt(rbm):
    weights = (getattr(rbm, name) for name in NAMES)
    units = {"visible": rbm.visible_, "categories": rbm.categories_, "unit_params": rbm.unit_params_}
    return crbm.RBM.from_weights(*weights, hidden=rbm.hidden, **units)


def assert_same_answers(rbm, other, rows):
    for method in ("transform", "free_energy", "score_samples"):
        assert_allclose(getattr(rbm, method)(rows), getattr(other, method)(rows), atol=1e-4, err_msg=method)
    assert_allclose(rbm.embed(np.array(rows[0], object)[()]), other.transform(rows)[0], atol=1e-4)


@pytest.mark.parametrize("example", EXAMPLES)
def test_from_weights_takes_the_attributes_back(example):
    rbm, rows = train(*EXAMPLES[example]), EXAMPLES[example][0]
    other = rebuilt(rbm)
    assert_same_answers(rbm, other, rows)
    assert (other.visible_, other.categories_) == (rbm.visible_, rbm.categories_)
    for name, values in rbm.unit_params_.items():
        assert_allclose(other.unit_params_[name], values, rtol=1e-6)
    new, old = other.sample(30), rbm.sample(30)
    assert type(new) is type(old) and np.array(new).dtype == np.array(old).dtype
    assert np.isfinite(rbm.score(new))


def test_from_weights_takes_named_columns_back():
    frame = pd.DataFrame(EXAMPLES["mixed"][0], columns=["real", "size", "spin", "pixel"])
    rbm = fit(frame)
    other = rebuilt(rbm)
    assert_allclose(other.score_samples(frame[frame.columns[::-1]]), rbm.score_samples(frame), atol=1e-4)
    assert list(other.sample(2).columns) == list(frame.columns)


@pytest.mark.parametrize("hidden", ["binary", "spin"])
def test_the_weights_are_those_of_the_energy_in_the_order_of_columns_and_labels(hidden):
    rows, params = EXAMPLES["mixed"]
    rbm = train(rows, params | {"hidden": hidden})
    (W, b, c), units = (getattr(rbm, name) for name in NAMES), rbm.unit_params_
    real, size, spin, pixel = map(np.array, zip(*rows, strict=True))
    real = (real - units["offset"][0]) / units["scale"][0]
    v = np.c_[real, size[:, None] == rbm.categories_[1], spin, pixel / 255]
    h = rbm.transform(rows, draw=True, random_state=0)

    energy = real**2 / (2 * units["variance"][0]) - v @ b - h @ c - (h * (v @ W.T)).sum(axis=1)
    assert_allclose(rbm.energy(rows, h), energy, atol=1e-4)
    assert_allclose(np.r_[W[:, 1:5].sum(axis=1), b[1:5].sum()], 0, atol=1e-5)


def test_weights_in_another_gauge_give_the_same_distribution():
    W, b, c = np.array([[1.0, 2, 6]]), np.array([0.0, 1, -4]), np.array([-3.0])
    rbm = crbm.RBM.from_weights(W, b, c, categories={0: ["a", "b", "c"]})
    log_weights = b + np.logaddexp(0, W[0] + c)
    assert_allclose(rbm.score_samples([["a"], ["b"], ["c"]]), log_weights - logsumexp(log_weights), atol=1e-5)
    assert_allclose(rbm.components_, [[-2, -1, 3]], atol=1e-6)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("example", EXAMPLES)
def test_nothing_stale_is_used_after_an_assignment(example, name):
    rbm, rows = train(*EXAMPLES[example]), EXAMPLES[example][0]
    assert_same_answers(rbm, rbm, rows)  # fills the caches
    score, expected = rbm.score(rows), {each: getattr(rbm, each) for each in NAMES}
    expected[name] = expected[name] * 0.5
    setattr(rbm, name, expected[name].tolist())
    for each, values in expected.items():
        assert_allclose(getattr(rbm, each), values, atol=1e-5)
    assert rbm.score(rows) != score
    assert_same_answers(rbm, rebuilt(rbm), rows)


@pytest.mark.parametrize("operation", [operator.iadd, operator.isub, operator.imul, operator.itruediv])
def test_augmented_assignment_reaches_the_model_and_no_earlier_copy(operation):
    rbm, row = random_model(6), bits(6)
    earlier, twin, W = rbm.components_, copy.copy(rbm), np.array(rbm.components_)
    features = rbm.embed(row)
    rbm.components_ = operation(rbm.components_, 2)  # what `rbm.components_ += 2` does
    assert_array_equal(earlier, W)
    assert_array_equal(twin.embed(row), features)
    assert_allclose(rbm.embed(row), expit(operation(W, 2) @ row + rbm.intercept_hidden_), atol=1e-5)


def test_writing_to_elements_raises_rather_than_being_lost():
    rbm = random_model(6, hidden="drelu")
    with pytest.raises(ValueError, match="read-only"):
        rbm.components_[0, 0] = 1
    with pytest.raises(ValueError, match="read-only"):
        rbm.components_[0] += 1
    with pytest.raises(ValueError, match="read-only"):
        rbm.unit_params_["gamma_plus"][0] = 2


def test_what_is_made_from_the_weights_is_an_ordinary_array():
    W = random_model(6).components_
    assert {type(each) for each in (W + 1, W @ W.T, pickle.loads(pickle.dumps(W)))} == {np.ndarray}
    assert type(W.sum()) is np.float32
    mine = alias = W.copy()
    mine += 1
    assert_array_equal(alias, W + 1)


def test_from_weights_keeps_no_link_to_its_arguments():
    W = np.ones((2, 3), np.float32)
    rbm = crbm.RBM.from_weights(W, W[0], W[:, 0])
    W[...] = 0
    assert rbm.transform([[1, 0, 0]])[0, 0] == pytest.approx(expit(2))


@pytest.mark.parametrize(
    "values", [np.zeros((6, 5)), 0, np.full((5, 6), np.nan), np.full((5, 6), 1e30), [["a"] * 6] * 5]
)
def test_a_bad_assignment_is_refused_and_changes_nothing(values):
    rbm = random_model(6)
    with pytest.raises(ValueError, match="components must be"):
        rbm.components_ = values
    assert_array_equal(rbm.components_, random_model(6).components_)


@pytest.mark.parametrize(
    ("params", "complaint"),
    [
        ({"visible": "categorical"}, "need their labels"),
        ({"categories": {0: list("abcdefg")}}, "do not add up to the 6 columns"),
        ({"categories": {0: ["a", "a"]}}, r"labels in categories\[0\]"),
        ({"categories": [["a", "b"]]}, "categories must be a dict"),
        ({"unit_params": {"gamma_plus": 1}}, r"unit_params has \['gamma_plus'\]"),
        ({"visible": "gaussian", "unit_params": {"variance": 0}}, "variance must be finite"),
        ({"visible": "gaussian", "unit_params": {"scale": [1, 2]}}, r"scale must be .* shape \(6,\)"),
        ({"n_components": 3}, r"components must be .* shape \(3, 6\)"),
    ],
)
def test_from_weights_refuses_what_does_not_fit_the_weights(params, complaint):
    with pytest.raises(ValueError, match=complaint):
        random_model(6, **params)
