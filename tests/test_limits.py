"""Sizes past 16- and 32-bit indices, and past the memory there is."""

import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import Reference, assert_same_model, assert_within_error, random_bits
from scipy import sparse
from scipy.special import expit

import crbm

WIDE = 2**16 + 77


def wide_model(n_hidden, n_visible, **params):
    rng = np.random.default_rng(0)
    W = rng.normal(0, 0.005, (n_hidden, n_visible))
    return crbm.RBM.from_weights(W, rng.normal(size=n_visible), rng.normal(size=n_hidden), **params)


@pytest.mark.parametrize("shape", [(3, WIDE), (WIDE, 3)], ids=["visible", "hidden"])
def test_a_layer_of_more_than_65535_units(kernels, shape):
    rbm = wide_model(*shape, method="cd", k=2, learning_rate=0.01, l2=0, centered=False, random_state=0)
    W, b, c = (np.array(each, float) for each in (rbm.components_, rbm.intercept_visible_, rbm.intercept_hidden_))
    V, H = random_bits(4, shape[1], 0.5), random_bits(4, shape[0], 0.5)
    for rows in V, sparse.csr_array(V):
        assert_allclose(rbm.transform(rows), expit(V @ W.T + c), atol=1e-5)
        assert_allclose(
            rbm.free_energy(rows), -(V @ b) - np.logaddexp(0, V @ W.T + c).sum(axis=1), rtol=1e-6, atol=1e-3
        )
    assert_allclose(rbm.inverse_transform(H), expit(H @ W + b), atol=1e-5)
    rbm.partial_fit(V[:1])
    end = np.round(V[0] - (rbm.intercept_visible_ - b) / 0.01)
    gradient = np.outer(expit(W @ V[0] + c), V[0]) - np.outer(expit(W @ end + c), end)
    assert_allclose(rbm.components_, W + 0.01 * gradient, atol=1e-6)


def test_a_column_of_more_than_65535_labels():
    b = np.zeros(WIDE)
    b[-1] = np.log(WIDE - 1)
    rbm = crbm.RBM.from_weights(np.zeros((1, WIDE)), b, [0], visible={0: list(range(WIDE))}, random_state=0)
    assert_allclose(rbm.score_samples([[WIDE - 1]]), np.log(0.5), atol=1e-3)
    assert_within_error((rbm.gibbs(np.zeros((200, 1))) == WIDE - 1).mean(), 0.5, 0.5 / np.sqrt(200))


@pytest.mark.skipif(sys.platform == "win32" or sys.maxsize < 2**32, reason="Needs zeros that take no memory.")
def test_an_array_of_more_than_two_billion_elements():
    width, tail = 2**12, random_bits(8, 2**12)
    X = np.zeros((2**31 // width + len(tail), width), np.uint8)
    X[-len(tail) :] = tail
    rbm = wide_model(2, width)
    assert_allclose(rbm.transform(X)[-len(tail) :], Reference.of(rbm).transform(tail), atol=1e-5)
    whole, part = (crbm.RBM(2, n_iter=1, random_state=0) for _ in range(2))
    assert_same_model(whole.fit(X, sample_weight=np.arange(len(X)) >= len(X) - len(tail)), part.fit(tail))


@pytest.mark.skipif(sys.platform != "linux" or sys.maxsize < 2**32, reason="Needs a file with holes.")
def test_rows_too_far_apart_for_the_strides_of_blas(kernels, tmp_path):
    rbm, rows = wide_model(200, 100), np.random.default_rng(0).random((2, 100), np.float32)
    apart = np.memmap(tmp_path / "rows", np.float32, "w+", shape=(2, 2**31 + 16))[:, :100]
    (tmp_path / "rows").unlink()
    apart[:] = rows
    assert_allclose(rbm.transform(np.asarray(apart)), Reference.of(rbm).transform(rows), atol=1e-5)


@pytest.mark.parametrize("spread", [1e-6, 1e3])
def test_sweeps_with_extreme_weights_draw_with_the_right_probabilities(kernels, spread):
    """The biases cancel what the weights send, so that any rounding of the weights is all that is left."""
    rng, n_chains, v = np.random.default_rng(0), 4000, random_bits(1, 40, 0.5)[0]
    W = (spread * rng.normal(size=(32, 40))).astype(np.float32).astype(float)
    W = np.c_[W.round() if spread > 1 else W, 40 * np.eye(32)]  # the last columns copy the hidden units
    logits = rng.integers(-8, 9, 32) / 4
    rbm = crbm.RBM.from_weights(W, np.r_[np.zeros(40), np.full(32, -20)], logits - W[:, :40] @ v)
    shares = rbm.gibbs(np.tile(np.r_[v, np.zeros(32)], (n_chains, 1)), random_state=0)[:, 40:].mean(axis=0)
    assert_allclose(shares, expit(logits), atol=5e-3 + 5 * 0.5 / np.sqrt(n_chains))


@contextmanager
def only_free(n_bytes):
    import resource

    earlier = resource.getrlimit(resource.RLIMIT_AS)
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + n_bytes, earlier[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, earlier)


ROWS = random_bits(512, 4)
GREEDY_CALLS = {
    "new_model": lambda rbm: rbm.set_params(n_components=2**25).fit(ROWS),
    "training": lambda rbm: rbm.set_params(method="cd", batch_size=512).partial_fit(ROWS),
    "inference": lambda rbm: rbm.free_energy(ROWS),
    "tables": lambda rbm: rbm.pseudo_log_likelihood(ROWS[:1]),
    "sampling": lambda rbm: rbm.gibbs(ROWS),
}


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces a limit on the address space.")
@pytest.mark.parametrize("call", GREEDY_CALLS.values(), ids=GREEDY_CALLS)
def test_a_failed_allocation_is_a_memory_error_and_spoils_nothing(call):
    rbm = wide_model(2**19, 4, n_threads=1, n_iter=1)
    before = rbm.transform(ROWS[:2])
    with only_free(64 * 2**20), pytest.raises(MemoryError):
        call(rbm)
    assert_array_equal(rbm.transform(ROWS[:2]), before)
    assert rbm.gibbs(ROWS[:2]).shape == (2, 4)
