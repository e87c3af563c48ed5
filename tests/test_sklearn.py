"""crbm.RBM as a scikit-learn estimator."""

import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils import estimator_checks

import crbm

STOCHASTIC = "Training is by minibatches, in which a row of weight 2 equals two rows only in expectation."
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": STOCHASTIC,
    "check_sample_weight_equivalence_on_sparse_data": STOCHASTIC,
}
takes_whole_numbers = pytest.mark.filterwarnings("ignore:X holds whole numbers")


def small_rbm(**params):
    return crbm.RBM(4, n_iter=2, random_state=0).set_params(**params)


@pytest.fixture(scope="module")
def digits():
    return load_digits(return_X_y=True)


@takes_whole_numbers
def test_check_estimator():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Estimator RBM does not inherit from|Skipping check check_array_api_input")
        results = estimator_checks.check_estimator(small_rbm(), expected_failed_checks=EXPECTED_FAILURES)
    assert {result["check_name"] for result in results if result["status"] == "xfail"} == set(EXPECTED_FAILURES)
    assert sum(result["status"] == "passed" for result in results) > 40


@takes_whole_numbers
@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
        "check_global_set_output_transform_polars",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
    ],
)
def test_checks_that_scikit_learn_keeps_for_its_own_transformers(check):
    getattr(estimator_checks, check)("RBM", small_rbm())


def test_a_min_max_pipeline_learns_useful_features(digits):
    X, y = digits
    rbm = crbm.RBM(64, n_iter=100, batch_size=20, learning_rate=0.3, l2=0, random_state=0)
    pipeline = make_pipeline(MinMaxScaler(), rbm, LogisticRegression(C=10, max_iter=2000)).fit(X[:500], y[:500])
    assert pipeline[0].transform(X[500:]).max() > 1
    assert pipeline.score(X[500:], y[500:]) > 0.8


def test_grid_search_in_two_processes_ranks_by_likelihood(digits):
    rows = digits[0] > 7
    searches = [
        GridSearchCV(small_rbm(n_components=10), {"n_iter": [0, 20]}, cv=2, n_jobs=n_jobs).fit(rows)
        for n_jobs in (1, 2)
    ]
    assert searches[1].best_params_ == {"n_iter": 20}
    np.testing.assert_array_equal(*(search.cv_results_["mean_test_score"] for search in searches))


def test_a_clone_keeps_the_parameters_and_the_output_but_not_the_fit(digits):
    rows = digits[0] > 7
    rbm = small_rbm(hidden="spin").set_output(transform="polars").fit(rows)
    copy = sklearn.clone(rbm)
    assert copy.get_params() == rbm.get_params()
    with pytest.raises(NotFittedError):
        copy.transform(rows)
    assert isinstance(copy.fit_transform(rows), pl.DataFrame)


@pytest.mark.parametrize("n_rows", [1, 5])
def test_the_output_does_not_depend_on_the_number_of_rows(digits, n_rows):
    rows = digits[0] > 7
    rbm, out = small_rbm().fit(rows), np.empty((n_rows, 4), np.float32)
    with sklearn.config_context(transform_output="pandas"):
        frame = rbm.transform(rows[:n_rows])
        assert isinstance(frame, pd.DataFrame) and list(frame) == ["rbm0", "rbm1", "rbm2", "rbm3"]
        assert rbm.transform(rows[:n_rows], out=out) is out
        assert isinstance(rbm.embed(rows[0]), np.ndarray)
        assert isinstance(rbm.set_output(transform="default").transform(rows[:n_rows]), np.ndarray)
    np.testing.assert_array_equal(frame, out)


def test_an_unknown_output_is_refused():
    with pytest.raises(ValueError, match=r"transform must be one of .*'arrow'"):
        small_rbm().set_output(transform="arrow")


def test_a_bernoulli_rbm_moves_over(digits):
    rows = digits[0] / 16
    old = BernoulliRBM(12, n_iter=2, random_state=0).fit(rows)
    new = crbm.RBM.from_weights(old.components_, old.intercept_visible_, old.intercept_hidden_)
    np.testing.assert_allclose(new.transform(rows), old.transform(rows), atol=1e-5)


def test_scikit_learn_and_the_submodules_are_imported_only_when_asked_for():
    script = """
import sys, crbm
crbm.RBM(2, n_iter=1).fit_transform([[0, 1], [1, 0]])
assert not {"sklearn", "crbm.export", "crbm.capi", "crbm.plot", "crbm.sequences"} & set(sys.modules)
assert crbm.export.to_onnx and "onnx" not in sys.modules
assert "export" in dir(crbm) and not hasattr(crbm, "exports")
"""
    subprocess.run([sys.executable, "-c", script], check=True)
