"""Which units the data gets, and that new rows look like it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from test_inputs import bits, fit

import crbm
from crbm._alphabets import DNA, PROTEIN, RNA

N = 60


def cycling(*values, n_columns=4):
    """Columns that each hold all these values."""
    return np.array(values)[np.add.outer(np.arange(N), np.arange(n_columns)) % len(values)]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ((-1, 1), "spin"),
        ((-1, 1, np.nan), "spin"),
        ((False, True), "binary"),
        ((0,), "binary"),
        ((0, 0.3, 1), "binary"),
        ((-5e-7, 0.3, 1 + 5e-7), "binary"),
        ((0, 0.3, 1.00001), "gaussian"),
        ((0, 255), "binary"),
        ((1, 2, np.nan), "binary"),
        ((-1, 0), "binary"),
        ((-1, 0.5, 1), "gaussian"),
        (("ab", "c"), "categorical"),
    ],
)
def test_an_array_has_one_type(values, kind):
    assert fit(cycling(*values)).visible_ == dict.fromkeys(range(4), kind)


def test_a_late_value_counts():
    X = np.zeros((3000, 100))
    X[:5], X[-1, -1] = 255, 7.5
    assert fit(X).visible_[0] == "gaussian"


def test_whole_numbers_are_gaussian_with_a_warning_at_the_callers_line():
    with pytest.warns(UserWarning, match=r"X / 255, X > 0 or visible='categorical'") as caught:
        assert fit(cycling(0, 7, 255)).visible_[0] == "gaussian"
    assert caught[0].filename == fit.__code__.co_filename


def test_a_frame_has_a_type_for_each_column():
    columns = {
        "spin": ((-1, 1), "spin"),
        "bit": ((0, 1), "binary"),
        "flag": ((False, True), "binary"),
        "pair": ((1, 2), "binary"),
        "two fractions": ((0.2, 0.7), "binary"),
        "fractions": ((0.2, 0.5, 0.7), "gaussian"),
        "text": (("yes", "no"), "categorical"),
        "twenty": (range(20), "categorical"),
        "with gaps": ((3, 5, 9, np.nan), "categorical"),
        "twenty-one": (range(21), "gaussian"),
        "constant": ((2.5,), "gaussian"),
    }
    frame = pd.DataFrame({name: cycling(*values)[:, 0] for name, (values, _) in columns.items()})
    rbm = fit(frame)
    assert rbm.visible_ == {name: kind for name, (_, kind) in columns.items()}
    assert rbm.categories_ == {"text": ["no", "yes"], "twenty": list(range(20)), "with gaps": [3, 5, 9]}
    rows = rbm.sample(300)
    for name in columns.keys() - {"fractions"}:
        assert set(rows[name]) <= set(frame[name]), name
    assert fit(frame[["bit", "fractions"]]).visible_ == {"bit": "binary", "fractions": "binary"}


@pytest.mark.parametrize("levels", [(-1, 1), (0, 255)])
def test_constant_columns_of_a_two_valued_frame_go_with_the_rest(levels):
    X = cycling(*levels)
    X[:, :2] = levels
    assert_array_equal(fit(pd.DataFrame(X)).transform(X[:, ::-1]), fit(X).transform(X[:, ::-1]))


@pytest.mark.parametrize(
    ("levels", "dtype"),
    [((0, 255), "f4"), ((1, 2), "f4"), ((-3.3, 0.7), "f4"), ((1e9, 1e9 + 1), "f8"), ((1000.1, 1000.3), "f8")],
)
def test_two_numbers_are_zero_and_one_and_come_back_as_they_were(levels, dtype):
    X = bits(N, 4)
    plain, rbm = fit(X), fit(np.take(levels, X))
    assert_array_equal(rbm.components_, plain.components_)
    rows, plain_rows = rbm.sample(50, random_state=0), plain.sample(50, random_state=0)
    assert_array_equal(rows, np.array(levels, dtype)[plain_rows.astype(int)], strict=True)
    assert_allclose(rbm.score_samples(rows), plain.score_samples(plain_rows), atol=1e-4)


@pytest.mark.parametrize(("dtype", "back"), [("u1", "f4"), ("i8", "f4"), ("f4", "f4"), ("f8", "f8")])
def test_real_rows_are_float64_only_if_they_came_so(dtype, back):
    X = cycling(100, 110, 120).astype(dtype)
    rbm = fit(X, visible="gaussian")
    for rows in (rbm.sample(500), rbm.gibbs(X), rbm.inverse_transform(rbm.transform(X))):
        assert rows.dtype == back
        assert rows.mean() == pytest.approx(110, abs=3)


@pytest.mark.parametrize(
    "labels", [(0, 1, 2), (-4, 10, 70), (0.1, 0.2, 1.5), (2**40, 2**40 + 1, 2**41), ("a", "bb", "c")]
)
def test_labels_are_codes_under_other_names(labels):
    codes = cycling(0, 1, 2, 2)
    plain, rbm = fit(codes, visible="categorical"), fit(np.take(labels, codes), visible="categorical")
    assert rbm.categories_ == {column: list(labels) for column in range(4)}
    assert_array_equal(rbm.components_, plain.components_)
    assert_array_equal(rbm.conditional(np.take(labels, codes), 1), plain.conditional(codes, 1))
    assert_array_equal(rbm.transform([[None, *labels]]), plain.transform([[None, 0, 1, 2]]))
    rows = rbm.sample(20, random_state=0)
    assert rows.tolist() == np.take(labels, plain.sample(20, random_state=0).astype(int)).tolist()


def test_declared_labels_keep_their_order_and_need_not_occur():
    X = cycling(0.1, 0.5).astype(np.float32)
    rbm = fit(X, visible={1: [0.5, 9, 0.1], 2: "gaussian", 3: "auto"})
    assert rbm.visible_ == {0: "binary", 1: "categorical", 2: "gaussian", 3: "binary"}
    assert rbm.categories_ == {1: [0.5, 9, 0.1]}
    assert_allclose(rbm.conditional(X, 1).mean(axis=0), [0.5, 0, 0.5], atol=0.05)
    assert np.isfinite(rbm.score([[0, 9, 0, 0]]))


@pytest.mark.parametrize("scales", [1e-3, 1e6, [1e-3, 1, 1e6]])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_scaling_real_columns_gives_the_same_model(scales, offset):
    rng = np.random.default_rng(0)
    X = 3 * rng.integers(0, 2, (400, 1)) + rng.normal(size=(400, 3))
    moved = X * scales + offset  # which keeps 1e-4 of the smallest scale
    plain, rbm = fit(X), fit(moved, visible="gaussian")
    assert_allclose(rbm.components_, plain.components_, atol=1e-3)
    assert_allclose(rbm.transform(moved), plain.transform(X), atol=1e-3)
    assert rbm.score(moved) == pytest.approx(plain.score(X) - np.log(np.ones(3) * scales).sum(), abs=1e-3)
    assert_allclose((rbm.sample(9, random_state=0) - offset) / scales, plain.sample(9, random_state=0), atol=1e-2)


def test_real_columns_are_scaled_by_their_weighted_moments_without_the_gaps():
    X, weights = np.array([[1.5, 2], [3, np.nan], [7, 5], [99, 99]]), [1, 2, 3, 0]
    params = crbm.RBM(2, n_iter=0).fit(X, sample_weight=weights).unit_params_
    assert_allclose(params["offset"], np.nanmean(X.repeat(weights, axis=0), axis=0))
    assert_allclose(params["scale"], np.nanstd(X.repeat(weights, axis=0), axis=0))


@pytest.mark.parametrize(
    "chunk", [np.zeros((5, 3)), np.ones((5, 3)), cycling(0, 7, 255), pd.DataFrame({"a": [1, 2, 3], "b": [0.5, 2, 7]})]
)
def test_partial_fit_refuses_to_guess_from_too_little(chunk):
    with pytest.raises(ValueError, match=r"ambiguous.*Pass `visible`"):
        crbm.RBM(2).partial_fit(chunk)
    assert crbm.RBM(2, visible="gaussian").partial_fit(chunk).n_features_in_ == chunk.shape[1]


@pytest.mark.parametrize(
    ("sequences", "alphabet"), [(["ACGT", "AC-T"], DNA), (["acgu", "AC.U"], RNA), (["MKVL", "MK-W"], PROTEIN)]
)
def test_every_site_has_the_whole_alphabet(sequences, alphabet):
    for X in (sequences, tuple(sequences), np.array(sequences), pd.Series(sequences, [5, 3])):
        rbm = fit(X)
        assert rbm.categories_ == {site: list(alphabet) for site in range(4)}
        rows = rbm.sample(5) + rbm.gibbs(X) + rbm.inverse_transform(rbm.transform(X))
        assert all(type(row) is str and len(row) == 4 and set(row) <= set(alphabet) for row in rows)


def test_later_sequences_are_read_in_the_models_alphabet():
    rbm = fit(["MKVL", "ACGT", "MKIL"] * 9)
    assert_array_equal(rbm.transform(["ACGN"]), rbm.transform([list("ACGN")]))
    assert_allclose(rbm.embed("ACGN"), rbm.transform(["ACGN", "MKVL"])[0], atol=1e-6)
    assert rbm.impute(["mkvX", "MKI-"]) == ["mkvL", "MKI-"]
    assert {row[1] for row in rbm.sample(20, given={1: "W"})} == {"W"}


def test_an_alphabet_can_be_declared():
    rbm = fit(["AC", "CC"], visible={0: ["C", "A"], 1: ["C", "A"]})
    assert set(rbm.sample(500, random_state=0)) == {"AA", "AC", "CA", "CC"}
    assert rbm.conditional(["AC"], 1).argmax() == 0


def test_near_copies_in_an_alignment_share_one_weight():
    sequences = ["MKVL"] * 3 + ["WWPF"]

    def components(weights):
        return crbm.RBM(2, n_iter=3, random_state=0).fit(sequences, sample_weight=weights).components_

    assert_allclose(components(None), components([1, 1, 1, 3]), atol=1e-6)
    assert not np.allclose(components(None), components([1, 1, 1, 1]), atol=1e-6)
