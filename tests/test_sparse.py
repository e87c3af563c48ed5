"""A sparse matrix stands for its `toarray()`, but is never made into it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from test_inputs import bits, fit, peak_bytes, random_model

import crbm
from crbm import _source
from crbm._table import Table

FORMATS = ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"]
METHODS = {
    "transform": lambda rbm, X: rbm.transform(X),
    "draw": lambda rbm, X: rbm.transform(X, draw=True, random_state=0),
    "free_energy": lambda rbm, X: rbm.free_energy(X),
    "energy": lambda rbm, X: rbm.energy(X, sparse.csr_array(bits(X.shape[0], 4))),
    "score_samples": lambda rbm, X: rbm.score_samples(X),
    "pseudo_log_likelihood": lambda rbm, X: rbm.pseudo_log_likelihood(X),
    "conditional": lambda rbm, X: rbm.conditional(X, 3),
    "gibbs": lambda rbm, X: rbm.gibbs(X, 2, random_state=0),
    "impute": lambda rbm, X: sparse.csr_array(rbm.impute(X)).toarray(),
    "fit": lambda rbm, X: fit(X, visible=rbm.visible).components_,
    "partial_fit": lambda rbm, X: crbm.RBM(4, visible=rbm.visible, random_state=0).partial_fit(X).components_,
}


def untidy(X):
    """CSR with each entry in two halves, a stored zero in each row, and no order."""
    rng, values, indices, starts = np.random.default_rng(0), [], [], [0]
    for row in X:
        columns = np.flatnonzero(row)
        order = rng.permutation(2 * len(columns) + 1)
        values += np.r_[row[columns] / 2, row[columns] / 2, 0][order].tolist()
        indices += np.r_[columns, columns, 1][order].tolist()
        starts.append(len(values))
    return sparse.csr_array((values, indices, starts), X.shape)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("visible", "top"), [("auto", 1), ("auto", 0.25), ("auto", 4), ({0: "gaussian"}, 2.5)])
def test_every_format_gives_the_dense_result(method, visible, top):
    X = bits(24, 10) * float(top)
    rbm = fit(X, visible=visible)
    expected = METHODS[method](rbm, X)
    matrices = [sparse.csr_array(X).asformat(name) for name in FORMATS]
    for matrix in (*matrices, sparse.csr_matrix(X), untidy(X), untidy(X).tocoo(), untidy(X.T).T):
        assert_allclose(METHODS[method](rbm, matrix), expected, atol=2e-5)


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "i8", "f4", "g"])
@pytest.mark.parametrize("index_dtype", [np.int32, np.int64])
def test_any_value_and_index_type(dtype, index_dtype):
    rbm, X = random_model(10), bits(24, 10)
    matrix = sparse.csr_array(X.astype(dtype))
    matrix.indices, matrix.indptr = matrix.indices.astype(index_dtype), matrix.indptr.astype(index_dtype)
    assert_allclose(rbm.transform(matrix), rbm.transform(X), atol=1e-6)
    assert_allclose(rbm.embed(matrix[2]), rbm.embed(X[2]), atol=1e-6)
    assert_allclose(rbm.embed(matrix[[2]]), rbm.embed(X[2]), atol=1e-6)


def test_hidden_rows_may_be_sparse():
    rbm, H = random_model(10), bits(24, 5)
    assert_allclose(rbm.inverse_transform(sparse.coo_array(H)), rbm.inverse_transform(H), atol=1e-6)


def test_true_twice_is_true_but_one_twice_is_two():
    rbm, twice = fit(bits(9, 3)), (np.ones(2, bool), [1, 1], [0, 2])
    assert_allclose(rbm.transform(sparse.csr_array(twice, (1, 3))), rbm.transform([[0, 1, 0]]), atol=1e-6)
    with pytest.raises(ValueError, match="Column 1 holds 2 in row 0"):
        rbm.transform(sparse.csr_array(twice, (1, 3), dtype=int))


def test_the_callers_matrix_is_left_untidy():
    matrix = untidy(bits(24, 10))
    indices = matrix.indices.copy()
    for method in METHODS.values():
        method(fit(matrix), matrix)
    assert_array_equal(matrix.indices, indices)


@pytest.mark.parametrize("name", FORMATS)
def test_stored_nans_are_gaps(name):
    rbm, X = random_model(10), bits(24, 10).astype(float)
    X[::3, 4] = X[1, :2] = np.nan
    matrix = sparse.csr_array(X).asformat(name)
    assert rbm.impute(matrix).format == name
    assert_array_equal(rbm.impute(matrix).toarray(), rbm.impute(X))
    assert_allclose(rbm.transform(matrix), rbm.transform(X), atol=1e-5)
    assert_allclose(rbm.score_samples(matrix), rbm.score_samples(X), atol=1e-4)
    assert_allclose(rbm.conditional(matrix, 4), rbm.conditional(X, 4), atol=1e-5)
    assert_allclose(fit(matrix).components_, fit(X).components_, atol=1e-5)


@pytest.mark.parametrize("visible", ["auto", {0: "gaussian"}])
@pytest.mark.parametrize("bad", [-1, 2**20, 2**32 + 1])
@pytest.mark.parametrize(
    ("name", "part"),
    [*((name, part) for name in ("csr", "csc", "bsr") for part in ("indices", "indptr")), ("coo", 0), ("coo", 1)],
)
def test_malformed_indices_are_refused_by_every_method(name, part, bad, visible):
    X = bits(24, 10)
    rbm, matrix = fit(X, visible=visible), sparse.csr_array(X).asformat(name)
    if name == "coo":
        matrix.coords = tuple(each.astype(np.int64) for each in matrix.coords)
        matrix.coords[part][2] = bad
    else:
        setattr(matrix, part, getattr(matrix, part).astype(np.int64))
        getattr(matrix, part)[2] = bad
    for method in METHODS.values():
        with pytest.raises(ValueError, match="sparse matrix is malformed"):
            method(rbm, matrix)


@pytest.mark.parametrize("part", ["data", "indices", "indptr"])
def test_arrays_of_the_wrong_length_are_refused(part):
    matrix = sparse.csr_array(bits(24, 10))
    setattr(matrix, part, getattr(matrix, part)[:-1])
    with pytest.raises(ValueError, match="sparse matrix is malformed"):
        random_model(10).transform(matrix)


@pytest.fixture(scope="module")
def wide():
    """2 GB as dense float32."""
    n_rows, n_columns, per_row = 12_500, 40_000, 8
    columns = np.random.default_rng(0).integers(0, n_columns // per_row, (n_rows, per_row)) * per_row + range(per_row)
    return sparse.csr_array(
        (np.ones(columns.size), columns.ravel(), np.arange(n_rows + 1) * per_row), (n_rows, n_columns)
    )


def test_a_wide_matrix_is_read_in_little_memory_and_hardly_ever_dense(wide, monkeypatch):
    rbm, dense_rows, dense = crbm.RBM(4, n_iter=1, k=1, n_chains=4, verbose=False), [], Table.dense
    monkeypatch.setattr(Table, "dense", lambda *args: dense_rows.append(len(block := dense(*args))) or block)
    with_a_gap, with_a_seven = wide.copy(), wide.copy()
    with_a_gap.data[-1], with_a_seven.data[-1] = np.nan, 7

    def use():
        rbm.fit(wide).transform(wide), rbm.score(wide), rbm.conditional(wide, 5), rbm.impute(with_a_gap)
        with pytest.raises(ValueError, match=r"holds 7\.0 in row 12499"):
            rbm.transform(with_a_seven)

    assert peak_bytes(use) < 150e6
    assert sum(dense_rows) < 500


def test_chunks_of_a_sparse_matrix_line_up(monkeypatch):
    monkeypatch.setattr(_source, "SPARSE_CHUNK_ROWS", 7)
    rbm, X = random_model(10), bits(24, 10)
    assert_allclose(rbm.transform(sparse.csr_array(X)), rbm.transform(X), atol=1e-6)
