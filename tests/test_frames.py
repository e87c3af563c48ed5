"""pandas and Polars frames, in and out."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from test_inputs import bits, fit

import crbm

N = 120
DTYPES = {  # in pandas and in Polars
    "flag": ("boolean", pl.Boolean),
    "sex": ("Int8", pl.Int8),
    "rooms": ("UInt16", pl.UInt16),
    "age": ("Int64", pl.Int64),
    "height": ("float32", pl.Float32),
    "income": ("Float64", pl.Float64),
    "town": ("string", pl.String),
    "pet": (object, pl.Categorical),
    "size": (pd.CategoricalDtype(["S", "M", "L", "XL"], ordered=True), pl.Enum(["S", "M", "L", "XL"])),
}


def people(gap_share=0.0):
    """Lists of cells, from two groups that every column tells apart."""
    rng, group = np.random.default_rng(0), np.arange(N) % 2
    columns = {
        "flag": group == 1,
        "sex": group + 1,
        "rooms": 2 * group + rng.integers(1, 3, N),
        "age": 40 * group + rng.integers(20, 40, N),
        "height": rng.normal(1.5 + 0.3 * group, 0.03).astype(np.float32),
        "income": rng.normal(1e4 + 5e4 * group, 3e3),
        "town": np.take(["Ely", "Århus"], group),
        "pet": np.take(["cat", "dog", "fish"], group + rng.integers(0, 2, N)),
        "size": np.take(["S", "L"], group),
    }
    return {name: np.where(rng.random(N) < gap_share, None, cells).tolist() for name, cells in columns.items()}


def as_pandas(columns):
    frame = pd.DataFrame({name: pd.Series(cells, dtype=DTYPES[name][0]) for name, cells in columns.items()})
    return frame.set_axis([f"row {number // 2}" for number in range(len(frame))])


def as_polars(columns):
    return pl.DataFrame([pl.Series(name, cells, DTYPES[name][1]) for name, cells in columns.items()])


@pytest.fixture(params=[as_pandas, as_polars])
def make(request):
    return request.param


@pytest.fixture(scope="module")
def trained():
    def train(frame):
        return crbm.RBM(6, n_iter=200, k=5, batch_size=20, learning_rate=0.05, l2=0, random_state=0).fit(frame)

    return {make: train(make(people(0.1))) for make in (as_pandas, as_polars)}


@pytest.fixture
def rbm(trained, make):
    return trained[make]


def test_both_libraries_give_the_same_model(trained):
    first, second = trained.values()
    assert list(first.visible_.values()) == ["binary"] * 2 + ["categorical"] + ["gaussian"] * 3 + ["categorical"] * 3
    assert first.categories_["size"] == ["S", "M", "L", "XL"]
    assert first.categories_ == second.categories_
    assert_array_equal(first.components_, second.components_)
    assert_array_equal(first.transform(as_polars(people(0.2))), first.transform(as_pandas(people(0.2))))


def test_columns_are_matched_by_name(rbm, make):
    frame = make(people())
    shuffled = type(frame)(
        {"when": np.zeros(N, "M8[ms]")} | {name: frame[name].to_list() for name in list(DTYPES)[::-1]}
    )
    assert_array_equal(rbm.transform(shuffled), rbm.transform(frame))
    assert_array_equal(rbm.transform(list(zip(*people().values(), strict=True))), rbm.transform(frame))
    with pytest.raises(ValueError, match=r"lacks columns .*\['flag'\]"):
        rbm.transform(frame[list(DTYPES)[1:]])


def test_a_frame_of_one_dtype_is_matched_by_name_too():
    frame = pd.DataFrame(bits(N, 3), columns=[2, 0, 1])
    rbm = fit(frame)
    assert_array_equal(rbm.transform(frame[[0, 1, 2]]), rbm.transform(bits(N, 3)))
    assert_array_equal(rbm.conditional(frame[[0, 1]], 2), rbm.conditional(frame, 2))
    assert rbm.sample(3).dtypes.to_dict() == frame.dtypes.to_dict()


def test_a_few_rows_with_fewer_labels_get_the_same_features(rbm, make):
    frame = make(people(0.1))
    assert_allclose(rbm.transform(frame[7:8]), rbm.transform(frame)[7:8], atol=1e-5)
    row = frame.iloc[7] if make is as_pandas else frame.row(7)
    assert_allclose(rbm.embed(row), rbm.transform(frame)[7], atol=1e-5)


@pytest.mark.parametrize("draw", [False, True])
def test_impute_fills_the_gaps_and_touches_nothing_else(rbm, make, draw):
    holed = people(0.2)
    frame = make(holed)
    filled = rbm.impute(frame, draw=draw, random_state=0)
    assert frame.equals(make(holed))
    assert list(filled.dtypes) == list(frame.dtypes)
    assert make is as_polars or filled.index.equals(frame.index)
    for name, truth in people().items():
        cells, gaps, truth = np.array(filled[name].to_list()), np.equal(holed[name], None), np.array(truth)
        assert cells.dtype != object
        assert_array_equal(cells[~gaps], truth[~gaps])
        if name in ("flag", "sex", "town", "size"):
            assert (cells[gaps] == truth[gaps]).mean() > 0.8
        elif name in ("age", "height", "income"):
            assert abs(cells[gaps] - truth[gaps]).mean() < 0.6 * truth.std()


@pytest.mark.parametrize("name", DTYPES)
def test_a_column_of_only_gaps_is_filled_whatever_its_dtype(rbm, make, name):
    frame = make(people() | {name: [None] * N})
    expected = rbm.impute(frame)[name].to_list()
    if make is as_pandas:
        blanks = [frame.assign(**{name: None}).astype({name: t}) for t in (object, float, "string", "category")]
    else:
        blanks = [frame.with_columns(pl.lit(None, t).alias(name)) for t in (pl.Null, pl.Float64, pl.String)]
    for blank in blanks:
        assert rbm.impute(blank)[name].to_list() == expected


def test_a_polars_nan_is_a_gap_like_null(trained):
    frame = as_polars(people(0.2))
    rbm, with_nans = trained[as_polars], frame.with_columns(pl.col("income").fill_null(np.nan))
    assert rbm.impute(with_nans).equals(rbm.impute(frame))


def test_impute_adds_a_label_that_the_dtype_lacks(trained):
    columns = people() | {"size": ["S", None] * (N // 2)}
    narrow = as_pandas(columns).astype({"size": pd.CategoricalDtype(["S"])})
    assert trained[as_pandas].impute(narrow)["size"].to_list() == people()["size"]
    narrow = as_polars(columns).with_columns(pl.col("size").cast(pl.String).cast(pl.Enum(["S"])))
    assert trained[as_polars].impute(narrow)["size"].to_list() == people()["size"]


def test_new_rows_have_the_columns_labels_and_range_of_the_old(rbm, make):
    frame, columns = make(people()), people()
    for rows in (rbm.sample(500), rbm.gibbs(frame), rbm.inverse_transform(rbm.transform(frame), draw=True)):
        assert type(rows) is type(frame)
        assert list(rows.columns) == list(DTYPES)
        assert rows["size"].dtype == frame["size"].dtype
        for name, cells in columns.items():
            assert {type(cell) for cell in rows[name].to_list()} == {type(cells[0])}
        for name in ("sex", "rooms", "age", "height", "income"):
            assert min(columns[name]) <= rows[name].min() < rows[name].max() <= max(columns[name])
        assert np.isfinite(rbm.score(rows))
    assert rbm.sample(0).shape == (0, len(DTYPES))


def test_means_of_binary_columns_are_fractions(rbm):
    rows = rbm.inverse_transform(np.full((1, 6), 0.5))
    assert 0 < rows["flag"][0] < 1 < rows["sex"][0] < 2


def test_gibbs_keeps_the_index_and_names_of_a_frame():
    X = bits(4, 3)
    for frame in (pd.DataFrame(X, list("wxyz"), list("abc")), pl.DataFrame(X, list("abc"), orient="row")):
        assert np.array_equal(rows := fit(X).gibbs(frame, 0), X)
        assert list(rows.columns) == list("abc")
        assert list(getattr(rows, "index", "wxyz")) == list("wxyz")


def test_given_values_are_held_exactly_and_steer_the_rest(rbm):
    rows = rbm.sample(
        200, given={"town": "Århus", "age": 61.5, "flag": np.True_, "sex": 2, "pet": pd.NA}, random_state=0
    )
    assert {name: set(rows[name]) for name in ("town", "age", "flag", "sex")} == {
        "town": {"Århus"},
        "age": {61.5},
        "flag": {True},
        "sex": {2},
    }
    assert rows["size"].to_list().count("L") > 170


def test_conditional_classifies_a_column_that_is_absent(rbm, make):
    frame = make(people())
    odds = rbm.conditional(frame[list(DTYPES)[:-1]], "size")
    assert np.take(rbm.categories_["size"], odds.argmax(axis=1)).tolist() == people()["size"]
    scores = [rbm.score_samples(make(people() | {"size": [label] * N})) for label in rbm.categories_["size"]]
    assert_allclose(odds, (np.exp(scores) / np.exp(scores).sum(axis=0)).T, atol=1e-4)


def test_an_unseen_label_scores_minus_infinity_and_is_otherwise_missing(rbm, make):
    def with_pet(pet):
        return make(people() | {"pet": [pet, *people()["pet"][1:]]})

    odd = with_pet("yak")
    methods = rbm.score_samples, rbm.pseudo_log_likelihood, rbm.transform, rbm.impute, fit(odd[1:]).partial_fit
    results = []
    for method in methods:
        with pytest.warns(UserWarning, match="Column 'pet' holds 'yak' in row 0"):
            results.append(method(odd))
    for scores in results[:2]:
        assert scores[0] == -np.inf and np.isfinite(scores[1:]).all()
    assert_array_equal(results[2], rbm.transform(with_pet(None)))
    assert results[3].equals(odd)


def test_intervals_are_labels_by_their_text():
    frame = pd.DataFrame({"band": pd.cut([1, 5, np.nan, 1], [0, 2, 9]), "x": pd.arrays.SparseArray([0, 1, np.nan, 0])})
    rbm = fit(frame)
    assert rbm.categories_ == {"band": ["(0, 2]", "(2, 9]"]}
    filled = rbm.impute(frame)
    assert filled.dtypes.equals(frame.dtypes)
    assert filled.iloc[2].tolist() == frame.iloc[0].tolist()


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(
    ("cells", "complaint"),
    [
        (np.arange(N).astype("M8[ms]"), "cannot be modelled.*Drop the column"),
        (np.arange(N).astype("m8[ms]"), "cannot be modelled"),
        ([[1, 2]] * N, "lists or other containers"),
        ([b"x"] * N, "bytes"),
        ([f"id {number}" for number in range(N)], "identifier"),
        ([None] * N, "only gaps"),
    ],
)
def test_a_column_that_cannot_be_modelled_is_refused_by_name(library, cells, complaint):
    with pytest.raises(ValueError, match=f"Column 'odd' .*{complaint}"):
        fit(library.DataFrame({"fine": people()["flag"], "odd": cells}))


@pytest.mark.parametrize("library", [pd, pl])
def test_titanic(shared, library):
    frame = library.read_csv(shared / "tables" / "titanic.csv")
    with pytest.raises(ValueError, match=r"Column 'name' .*identifier"):
        fit(frame)
    frame = frame[[name for name in frame.columns if name not in ("name", "ticket", "cabin")]]
    rbm = crbm.RBM(12, n_iter=150, k=3, batch_size=30, learning_rate=0.1, l2=1e-4, random_state=0).fit(frame)
    assert (rbm.conditional(frame, "survived").argmax(axis=1) == frame["survived"].to_numpy()).mean() > 0.75
    filled = rbm.impute(frame)
    assert list(filled.dtypes) == list(frame.dtypes)
    assert set(filled["embarked"]) == {"C", "Q", "S"}
    assert filled["age"].to_numpy().mean() == pytest.approx(29.5, abs=1.5)


def test_adult(shared):
    frame = pd.read_csv(shared / "tables" / "adult.data.gz", header=None, skipinitialspace=True, na_values="?")
    rbm = crbm.RBM(16, n_iter=1, k=3, batch_size=25, learning_rate=0.1, l2=1e-4, random_state=0).fit(frame)
    test = frame[-3000:]
    assert (np.take(rbm.categories_[14], rbm.conditional(test, 14).argmax(axis=1)) == test[14]).mean() > 0.8
    filled = rbm.impute(test)
    assert filled.notna().all(axis=None) and filled.where(test.notna()).equals(test)
    assert rbm.sample(10).dtypes.equals(frame.dtypes)
