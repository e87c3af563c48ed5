"""The same numbers give the same answers, however they are stored."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import crbm
from crbm import _source

DTYPES = ["?", "u1", "i1", "<u2", ">i2", "<i4", ">u4", "i8", ">u8", "f2", "<f4", ">f4", "<f8", ">f8", "g", "O"]


def unaligned(X):
    if X.dtype == object:
        return X
    moved = np.empty(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    moved[...] = X
    return moved


LAYOUTS = {
    "plain": lambda X: X,
    "fortran": np.asfortranarray,
    "spaced rows": lambda X: X.repeat(2, axis=0)[::2],
    "spaced columns": lambda X: X.repeat(3, axis=1)[:, ::3],
    "rows backward": lambda X: X[::-1].copy()[::-1],
    "columns backward": lambda X: X[:, ::-1].copy()[:, ::-1],
    "read-only": lambda X: np.broadcast_to(X, X.shape),
    "unaligned": unaligned,
    "list": np.ndarray.tolist,
    "masked": np.ma.masked_array,
    "matrix": lambda X: X.view(np.matrix),
}


def random_model(n_visible, n_hidden=5, **params):
    rng = np.random.default_rng(n_visible)
    W, b, c = rng.normal(size=(n_hidden, n_visible)), rng.normal(size=n_visible), rng.normal(size=n_hidden)
    return crbm.RBM.from_weights(W / np.sqrt(n_visible), b, c, **params)


def bits(*shape):
    return np.random.default_rng(0).integers(0, 2, shape, np.uint8)


def fit(X, **params):
    return crbm.RBM(4, n_iter=2, k=1, random_state=0, **params).fit(X)


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from(DTYPES), st.sampled_from(list(LAYOUTS)), st.booleans())
def test_features_and_free_energy_follow_the_formulas(n_rows, n_columns, dtype, layout, is_scaled):
    units = {"visible": "gaussian", "unit_params": {"offset": 0.25, "scale": 2}} if is_scaled else {}
    rbm, X = random_model(n_columns, **units), bits(n_rows, n_columns)
    stored, v = LAYOUTS[layout](X.astype(dtype)), (X - 0.25) / 2 if is_scaled else X
    inputs = v @ rbm.components_.T + rbm.intercept_hidden_
    free_energy = is_scaled * (v**2).sum(axis=1) / 2 - v @ rbm.intercept_visible_ - np.logaddexp(0, inputs).sum(axis=1)

    assert rbm.transform(stored).dtype == np.float32
    assert_allclose(rbm.transform(stored), expit(inputs), atol=1e-5)
    assert_allclose(rbm.free_energy(stored), free_energy, atol=1e-4)
    if layout != "matrix":
        assert_allclose(rbm.embed(stored[-1]), expit(inputs[-1]), atol=1e-5)


@pytest.mark.parametrize(("visible", "top"), [("auto", 1), ("auto", 100), ("gaussian", 3), ("categorical", 3)])
def test_fit_does_not_depend_on_storage(visible, top):
    X = bits(40, 9) * np.uint8(top)
    expected = fit(X, visible=visible).components_
    for stored in [X.astype(dtype) for dtype in DTYPES[1:]] + [layout(X) for layout in LAYOUTS.values()]:
        assert_array_equal(fit(stored, visible=visible).components_, expected)


@pytest.mark.parametrize("visible", ["auto", "categorical"])
def test_data_too_large_to_convert_at_once_trains_alike(monkeypatch, visible):
    X = bits(300, 9) + np.uint8(3)
    expected = fit(X, visible=visible, batch_size=10).components_
    monkeypatch.setattr(_source, "CHUNK_CELLS", 9 * 100)
    assert_array_equal(fit(X.astype(">i8"), visible=visible, batch_size=10).components_, expected)


def test_chunks_draw_different_numbers(monkeypatch):
    monkeypatch.setattr(_source, "CHUNK_CELLS", 9 * 20)
    rbm, X = random_model(9), np.zeros((40, 9))
    for draws in (
        rbm.transform(X, draw=True, random_state=0),
        rbm.gibbs(X, random_state=0),
        rbm.impute(X + np.nan, draw=True, random_state=0),
    ):
        assert not np.array_equal(draws[:20], draws[20:])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("top", [1, 255])
def test_a_uint8_memory_map_is_never_converted_whole(tmp_path, monkeypatch, order, top):
    monkeypatch.setattr(_source, "CHUNK_CELLS", 2**16)
    np.save(tmp_path / "rows.npy", np.asarray(bits(20_000, 500) * np.uint8(top), order=order))
    X = np.load(tmp_path / "rows.npy", mmap_mode="r")
    rbm = crbm.RBM(2, n_iter=1, k=1, learning_rate=0.01).fit(X[:50])
    assert peak_bytes(lambda: rbm.fit(X).free_energy(X)) < X.nbytes / 2


@pytest.mark.parametrize("dtype", ["?", "u1", "i8", "f4", "f8"])
def test_masked_cells_are_gaps_whatever_lies_beneath(dtype):
    rbm, X = random_model(6), bits(30, 6)
    mask = np.random.default_rng(1).random(X.shape) < 0.3
    masked, with_nans = np.ma.masked_array(np.where(mask, 9, X).astype(dtype), mask), np.where(mask, np.nan, X)
    assert_array_equal(rbm.transform(masked), rbm.transform(with_nans))
    assert_array_equal(rbm.embed(masked[1]), rbm.embed(with_nans[1]))
    assert_array_equal(fit(masked).components_, fit(with_nans).components_)
    assert_array_equal(rbm.impute(masked), rbm.impute(with_nans).astype(dtype), strict=True)


def test_none_in_a_list_is_a_gap():
    rbm = random_model(3)
    assert_array_equal(rbm.impute([[1, None, 0]]), rbm.impute(np.array([[1, np.nan, 0]])), strict=True)


def test_impute_gives_the_likelier_bit_and_leaves_its_input_alone():
    rbm, X = random_model(6), bits(30, 6).astype(np.float32)
    odds = rbm.conditional(X, 2)
    X[:, 2] = np.nan
    filled = rbm.impute(X)
    assert np.isnan(X[:, 2]).all()
    X[:, 2] = odds.argmax(axis=1)
    assert_array_equal(filled, X, strict=True)


def test_a_gap_among_fractions_gets_its_probability():
    rbm, X = random_model(6), np.array([[0.2, 0.9, np.nan, 0, 1, 0.5]])
    assert rbm.impute(X)[0, 2] == pytest.approx(rbm.conditional(X, 2)[0, 1], abs=0.02)


def test_imputed_reals_stay_within_their_integer_dtype():
    rbm = crbm.RBM.from_weights(np.zeros((1, 2)), [300, -5], [0], visible="gaussian")
    assert rbm.impute(np.ma.masked_all((1, 2), np.uint8)).tolist() == [[255, 0]]
    rbm = crbm.RBM.from_weights([[0]], [3], [0], visible="gaussian", unit_params={"scale": 1e19})
    assert rbm.impute(np.ma.masked_all((1, 1), np.int64)).item() > 9e18


def test_conditional_is_the_ratio_of_probabilities_whatever_the_column_holds():
    rbm, X = random_model(6), bits(30, 6).astype(float)
    gain = rbm.free_energy(X * [1, 1, 0, 1, 1, 1]) - rbm.free_energy(np.maximum(X, [0, 0, 1, 0, 0, 0]))
    for cell in (0, np.nan, 77, "?"):
        rows = X.astype(object)
        rows[:, 2] = cell
        assert_allclose(rbm.conditional(rows, 2), np.c_[expit(-gain), expit(gain)], atol=1e-5)


def test_out_is_filled_and_returned():
    rbm, X, out = random_model(6, hidden="spin"), bits(30, 6), np.empty((30, 5), np.float32)
    assert rbm.transform(X, out=out) is out
    assert_allclose(out, np.tanh(X @ rbm.components_.T + rbm.intercept_hidden_), atol=1e-5)
    for row in (X[3], X[3].tolist()):
        one = np.empty(5, np.float32)
        assert rbm.embed(row, one) is one
        assert_allclose(one, out[3], atol=1e-5)


@pytest.mark.parametrize("n_rows", [1, 500])
@pytest.mark.parametrize("shift", [0, 3, 40])
def test_out_may_overlap_the_input(n_rows, shift):
    rbm, memory = random_model(6, 9), np.zeros(9 * n_rows + shift, np.float32)
    X, out = memory[: 6 * n_rows].reshape(-1, 6), memory[shift:].reshape(-1, 9)
    X[...] = bits(n_rows, 6)
    expected = rbm.transform(X)
    assert_array_equal(rbm.transform(X, out=out), expected)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda out: out.astype(float),
        lambda out: out.astype(out.dtype.newbyteorder()),
        lambda out: out[:, 1:].copy(),
        lambda out: out[None],
        *(LAYOUTS[name] for name in ("spaced columns", "read-only", "unaligned", "list")),
    ],
)
@pytest.mark.parametrize("n_rows", [1, 4])
def test_a_wrong_out_is_refused(spoil, n_rows):
    rbm, out = random_model(6), spoil(np.zeros((n_rows, 5), np.float32))
    with pytest.raises(ValueError, match=rf"out must be .* float32 array of shape \({n_rows}, 5\)"):
        rbm.transform(bits(n_rows, 6), out=out)
    with pytest.raises(ValueError, match=r"out must be .* \(5,\)"):
        rbm.embed(bits(6), out[0])


@pytest.mark.parametrize(("library", "convert"), [("torch", "tensor"), ("jax.numpy", "array")])
def test_tensors_are_read_in_place(library, convert):
    X = bits(4000, 300).astype(np.float32)
    rbm, tensor = fit(X, learning_rate=0.1), getattr(pytest.importorskip(library), convert)(X)
    assert_array_equal(rbm.transform(tensor), rbm.transform(X))
    assert_allclose(rbm.embed(tensor[0]), rbm.embed(X[0]), atol=1e-6)
    assert_array_equal(rbm.impute(tensor[:5]), X[:5], strict=True)
    assert np.shares_memory(_source.read(tensor, rbm._state.schema).cells(slice(0, 9)), np.from_dlpack(tensor))
    assert peak_bytes(lambda: rbm.fit(tensor).transform(tensor)) < X.nbytes / 2


@pytest.mark.parametrize(("layer", "name"), [("visible", "variance"), ("hidden", "hidden_variance")])
def test_a_small_half_precision_variance_is_kept(layer, name):
    small = np.float16(1e-5)
    rbm = crbm.RBM.from_weights([[0]], [0], [0], unit_params={name: small}, **{layer: "gaussian"})
    assert np.allclose(rbm.unit_params_[name], float(small), rtol=1e-6, atol=0)
