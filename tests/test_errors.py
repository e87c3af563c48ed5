"""A refusal names its cause, and leaves the model as it was."""

import pickle
import re

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from test_inputs import bits, fit

import crbm

X = bits(20, 4)
READERS = ["transform", "free_energy", "score", "pseudo_log_likelihood", "gibbs", "impute", "partial_fit"]


def with_cell(rows, value):
    rows = rows.astype(object if isinstance(value, str) else float)
    rows[7, 2] = value
    return rows


def assert_refused(rbm, action, complaint):
    before = pickle.loads(pickle.dumps(rbm))
    with pytest.raises(ValueError, match=complaint):
        action()
    assert rbm.visible_ == before.visible_ and rbm.history_.keys() == before.history_.keys()
    assert np.array_equal(rbm.components_, before.components_)


@pytest.mark.parametrize("method", ["fit", *READERS])
@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        (X[0], r"2-D array.*shape \(4,\).*reshape"),
        (X[None], r"2-D array.*shape \(1, 20, 4\)"),
        (X[:0], "no rows"),
        (pd.DataFrame(X[:0]), "no rows"),
        (X[:, :0], "no columns"),
        (None, "got a NoneType"),
        ("rows.csv", "got a str"),
        ({"a": [0, 1]}, "got a dict"),
        ([[0, 1, 0, 1], [0]], "rows differ in length"),
        (X + 0j, "Complex"),
        (X.astype("M8[s]"), "dtype datetime64"),
        (with_cell(X, np.inf), "Column 2 holds inf"),
        (with_cell(X, -np.inf).astype(np.float32), "Column 2 holds -?inf"),
        (pd.DataFrame(X, columns=list("abca")), "two columns of the same name"),
        (pd.DataFrame(X, columns=[0.5, 1, 2, 3]), "names must be strings or integers, but one is 0.5"),
        (["ACGT", "ACG"], "sequence 0 has 4 letters and sequence 1 has 3"),
        (["ACGT", "AC T"], "Sequence 1 has ' ' at site 2"),
        (["ACGT", 1234], "list of strings"),
        (da.from_array(X)[da.from_array(X[:, 0] > 0)], "compute_chunk_sizes"),
    ],
)
def test_rows_that_are_no_table_of_numbers(method, rows, complaint):
    rbm = fit(X)
    assert_refused(rbm, lambda: getattr(rbm, method)(rows), complaint)


@pytest.mark.parametrize("method", READERS)
@pytest.mark.parametrize(
    ("training", "later", "complaint"),
    [
        (X, X[:, :3], "has 3 features, but RBM is expecting 4"),
        (X, with_cell(X, 255), r"Column 2 holds 255.0 in row 7, .* \[0, 1\]. Rescale it"),
        (X, with_cell(X, -1e-4), "Column 2 holds -0.0001 in row 7"),
        (X, with_cell(X, "yes"), "Column 2 holds the text 'yes'"),
        (X * 255, with_cell(X * 255, 1), "Column 2 holds 1.0 in row 7, but its units take only 0 and 255. Use those"),
        (X + 1e9, with_cell(X + 1e9, 0), "take only 1000000000 and 1000000001"),
        (2.0 * X - 1, with_cell(2.0 * X - 1, 0), "Column 2 holds 0.0 in row 7, but its units take only -1 and 1"),
        (X / 2, X * 255, "holds 255 in row 0.*Rescale it"),
        (with_cell(X, 2.5), with_cell(X, 1e308), r"Column 2 holds 1e\+308 in row 7, which is too far"),
        (pd.DataFrame(X, columns=list("abcd")), pd.DataFrame(X * 3, columns=list("abcd")), "Column '.' holds 3"),
    ],
)
def test_later_rows_that_do_not_fit_the_units(method, training, later, complaint):
    rbm = fit(training)
    assert_refused(rbm, lambda: getattr(rbm, method)(later), complaint)


def test_one_row_is_checked_like_many():
    with pytest.raises(ValueError, match="Column 2 holds 255"):
        fit(X).embed(np.array([0, 1, 255, 0], np.uint8))
    with pytest.raises(ValueError, match="take only 0 and 255"):
        fit(X * 255).transform(np.array([[0, 1, 255, 0]], np.uint8))


def test_a_model_of_fractions_takes_a_stray_value_as_it_is():
    rbm, rows = fit(X / 2), np.array([[0.5, 1.3, 0.2, 0], [-0.2, 0.1, 0.9, 1]])
    assert_allclose(rbm.transform(rows), expit(rows @ rbm.components_.T + rbm.intercept_hidden_), atol=1e-6)


@pytest.mark.parametrize("labels", [(0, 1), (3, 8), (3, 8.5)])
@pytest.mark.parametrize("unknown", [-1, 0.5, 2, 3.5, 9, 1e30])
def test_an_unknown_number_label_is_named_in_a_warning(labels, unknown):
    rows = np.take(labels, X)
    with pytest.warns(UserWarning, match=re.escape(f"Column 2 holds {float(unknown)} in row 7")) as caught:
        scores = fit(rows, visible="categorical").score_samples(with_cell(rows, unknown))
    assert np.flatnonzero(~np.isfinite(scores)).tolist() == [7] and scores[7] == -np.inf
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("action", "complaint"),
    [
        (lambda rbm: rbm.free_energy(with_cell(X, np.nan)), "free_energy needs complete rows.*impute"),
        (lambda rbm: rbm.energy(with_cell(X, np.nan), X), "energy needs complete rows"),
        (lambda rbm: rbm.energy(X, with_cell(X, np.nan)), "energy needs complete rows"),
        (lambda rbm: rbm.energy(X, X[:3]), "V has 20 rows and H has 3"),
        (lambda rbm: rbm.energy(X, X[:, :3]), "H has 3 features"),
        (lambda rbm: rbm.inverse_transform(X * 5), r"holds 5 .* \[0, 1\]. Pass what transform gives"),
        (lambda rbm: rbm.embed(X), r"one 1-D row, but got shape \(20, 4\)"),
        (lambda rbm: rbm.conditional(X, 4), "no column 4. The columns are 0 to 3"),
        (lambda rbm: rbm.conditional(X, [1]), r"no column \[1\]"),
        (lambda rbm: rbm.conditional(X, 0), "Column 0 is Gaussian.*Use impute"),
        (lambda rbm: rbm.sample(2, given={"age": 1}), "no column 'age'"),
        (lambda rbm: rbm.sample(2, given={1: 7}), r"Column 1 has no label 7. Its labels are \[0, 1\]"),
        (lambda rbm: rbm.sample(2, given={2: 7}), "Column 2 holds 7"),
        (lambda rbm: rbm.sample(2, given={0: np.inf}), "Column 0 holds inf"),
        (lambda rbm: rbm.sample(2, given={2: X[:2, 0]}), "one value for each column"),
        (lambda rbm: rbm.sample(2, given=[1]), "given must be a dict"),
        (lambda rbm: rbm.sample(-1), "n must be a whole number"),
        (lambda rbm: rbm.fit(X, sample_weight=np.ones(3)), "one number for each of the 20 rows"),
        (lambda rbm: rbm.fit(X, sample_weight=-np.ones(20)), "not negative"),
        (lambda rbm: rbm.fit(X, sample_weight=np.full(20, np.nan)), "finite"),
        (lambda rbm: rbm.fit(X, sample_weight=np.zeros(20)), "zero for every row"),
        (lambda rbm: rbm.fit(np.full((5, 4), np.nan)), "only gaps|0 labels"),
    ],
)
def test_bad_arguments(action, complaint):
    rbm = fit(X, visible={0: "gaussian", 1: "categorical"})
    assert_refused(rbm, lambda: action(rbm), complaint)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("n_components", value) for value in (0, 2.0, True, None, 2**40)),
        *(("visible", value) for value in ("real", None, ["binary"], {0: "real"}, {0: 3})),
        *(("visible", {0: labels}) for labels in ([], [1, 1], [[1], [2]], [np.nan], {"a", "b"})),
        *(("learning_rate", value) for value in (0, -1, np.nan, np.inf, "0.1")),
        ("hidden", "relu"),
        ("method", "CD"),
        ("k", 0),
        ("batch_size", 1.5),
        ("n_chains", -1),
        ("n_iter", -1),
        ("l1", -1),
        ("l2", np.nan),
        ("max_time", 0),
        ("centered", "yes"),
        ("warm_start", None),
        ("n_threads", 0),
        ("random_state", -1),
        ("random_state", "seed"),
        ("verbose", "loud"),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    rbm = fit(X).set_params(**{name: value})
    assert_refused(rbm, lambda: rbm.fit(X), f"{name}.* must be")


@pytest.mark.parametrize(
    ("rows", "visible", "complaint"),
    [
        (with_cell(X, 2), "binary", "Column 2 holds 2.0 in row 7"),
        (X, "spin", "take only -1 and 1"),
        (with_cell(X, "yes"), "gaussian", "Column 2 holds labels, so it cannot be gaussian"),
        (X, {9: "binary"}, "no column 9"),
        (np.arange(20_000)[:, None], "categorical", "Column 0 has 20000 labels or more"),
        (X.astype(int) + 2**60, "categorical", "Column 0 has a label near 1.15e.18.*Convert the column to text"),
        (["AC", "CC"], {0: ["A", "C"]}, "sites of an alignment share one alphabet"),
        (np.array([[0.5, 3, 7]]), "auto", "1 sample"),
    ],
)
def test_units_that_do_not_suit_the_data(rows, visible, complaint):
    with pytest.raises(ValueError, match=complaint):
        fit(rows, visible=visible)


def test_an_unfitted_model_says_so(tmp_path):
    rbm = crbm.RBM()
    for method, argument in [("embed", X[0]), ("sample", 1), ("save", tmp_path / "m"), *((m, X) for m in READERS[:-1])]:
        with pytest.raises(ValueError, match="not fitted yet"):
            getattr(rbm, method)(argument)
    assert not hasattr(rbm, "components_")
