"""Threads change how long a call takes and nothing else, whoever else is in the process."""

import multiprocessing
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal
from reference import LAYERS, assert_same_model, random_bits, random_model, with_gaps
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

import crbm
from crbm import _helpers, _threads

BITS = random_bits(3000, 300)
GAPPY = with_gaps(BITS[:600], 0.1)


@pytest.fixture
def assert_same_on_any_threads(monkeypatch):
    """Given a function of n_threads. Fails too if the job is so small that no thread starts."""
    started, start = [], _helpers.lend
    monkeypatch.setattr(_helpers, "lend", lambda *call: (started.append(call), start(*call))[1])

    def check(job):
        alone = job(1)
        assert not started
        for n_threads in 2, 5:
            assert_equal(job(n_threads), alone)
        assert started

    return check


def model(n_hidden=200, **params):
    return random_model(["binary"] * BITS.shape[1], n_hidden=n_hidden, spread=0.05, random_state=0, **params)


def trained(X, **params):
    settings = {"k": 2, "batch_size": 200, "n_chains": 150, "n_iter": 3, "learning_rate": 0.02, "l1": 0.01} | params
    rbm = crbm.RBM(150, random_state=0, **settings).fit(X)
    return rbm.components_, rbm.intercept_visible_, rbm.intercept_hidden_, rbm.unit_params_, rbm.history_


@pytest.mark.parametrize("method", ["cd", "pcd", "pt", "ptt"])
def test_each_training_method(assert_same_on_any_threads, method):
    assert_same_on_any_threads(lambda n: trained(BITS[:800], method=method, n_threads=n))


def test_training_on_small_batches(assert_same_on_any_threads):
    assert_same_on_any_threads(
        lambda n: trained(np.tile(BITS[:400], 4), k=1, batch_size=10, n_chains=None, method="pcd", n_threads=n)
    )


def test_training_on_each_kernel_set(assert_same_on_any_threads, kernels):
    assert_same_on_any_threads(lambda n: trained(BITS[:400], method="pcd", n_threads=n))


@pytest.mark.parametrize(("kind", "hidden"), [("sparse", "binary"), ("gaps", "drelu"), ("mixed", "spin")])
def test_training_on_each_kind_of_data(assert_same_on_any_threads, kind, hidden):
    mixed = random_model(LAYERS["mixed_real"] * 40)
    X, visible = {
        "sparse": (sparse.csr_array(random_bits(600, 2000, 0.01)), "auto"),
        "gaps": (GAPPY, "auto"),
        "mixed": (mixed.inverse_transform(random_bits(600, 3), draw=True, random_state=0), mixed.visible),
    }[kind]
    assert_same_on_any_threads(
        lambda n: trained(X, visible=visible, hidden=hidden, method="pcd", n_iter=6, n_threads=n)
    )


def test_training_with_measured_gains(assert_same_on_any_threads):
    assert_same_on_any_threads(
        lambda n: trained(BITS, hidden="drelu", method="pcd", learning_rate=None, n_iter=6, n_threads=n)
    )


CALLS = {
    "transform": lambda rbm: (rbm.transform(BITS), rbm.transform(BITS, draw=True), rbm.transform(GAPPY)),
    "inverse_transform": lambda rbm: rbm.inverse_transform(BITS[:, :200], draw=True),
    "energies": lambda rbm: (rbm.free_energy(BITS), rbm.energy(BITS, BITS[:, :200])),
    "conditionals": lambda rbm: (rbm.conditional(BITS, 3), rbm.pseudo_log_likelihood(BITS[:50])),
    "gibbs": lambda rbm: rbm.gibbs(BITS[:500], 10),
    "impute": lambda rbm: (rbm.impute(GAPPY), rbm.impute(GAPPY[:200], draw=True)),
    "ais": lambda rbm: rbm.log_partition("ais", n_chains=150, n_steps=50),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("hidden", ["binary", "gaussian"])
def test_inference_and_sampling(assert_same_on_any_threads, call, hidden):
    assert_same_on_any_threads(lambda n: call(model(hidden=hidden, n_threads=n)))


@pytest.mark.parametrize("n_hidden", [16, 40], ids=["exact", "annealed"])
def test_samples_and_log_partition(assert_same_on_any_threads, n_hidden):
    def job(n_threads):
        rbm = random_model(["binary"] * 50, n_hidden=n_hidden, spread=0.1, n_threads=n_threads, random_state=0)
        return rbm.sample(50), rbm.log_partition()

    assert_same_on_any_threads(job)


def test_an_executor_changes_nothing():
    rbm = random_model(["binary"] * 50, n_hidden=40, spread=0.1)
    with ThreadPoolExecutor(3) as pool:
        assert_array_equal(rbm.sample(50, random_state=0, executor=pool), rbm.sample(50, random_state=0))
        assert rbm.log_partition(random_state=0, executor=pool) == rbm.log_partition(random_state=0)


def sweep(rbm):
    return rbm.gibbs(BITS[:500], 10, random_state=0)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="This system cannot fork.")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
@pytest.mark.filterwarnings("ignore:.*JAX is multithreaded:RuntimeWarning")  # if another test has loaded it
def test_a_child_forked_during_threaded_work_can_use_threads():
    rbm = model(n_threads=3)
    expected = sweep(rbm)
    with ThreadPoolExecutor(1) as background:
        background.submit(rbm.gibbs, BITS, 30)
        with multiprocessing.get_context("fork").Pool(2) as children:
            assert_array_equal(children.map_async(sweep, [rbm, rbm]).get(timeout=60), [expected, expected])


@pytest.mark.parametrize("train", [crbm.RBM.fit, crbm.RBM.partial_fit], ids=["fit", "partial_fit"])
def test_readers_see_whole_models_while_another_thread_trains(train):
    def new():
        return crbm.RBM(12, method="pcd", k=1, learning_rate=0.1, n_iter=2, n_threads=2, random_state=0).fit(BITS[:100])

    reads = [
        lambda rbm: rbm.embed(BITS[0]),
        lambda rbm: rbm.transform(BITS[:300]),
        lambda rbm: rbm.transform(GAPPY[:20]),
        lambda rbm: rbm.gibbs(BITS[:20], 2, random_state=0),
        lambda rbm: rbm.score_samples(BITS[:20]),
        lambda rbm: rbm.conditional(BITS[:20], 0),
        lambda rbm: rbm.free_energy(BITS[:300]),
        lambda rbm: rbm.components_,
    ]
    chunks, rbm, twin, done = np.split(BITS, 10), new(), new(), threading.Event()
    versions = {read(twin).tobytes() for read in reads}
    for chunk in chunks:
        train(twin, chunk)
        versions |= {read(twin).tobytes() for read in reads}

    def keep_reading(read):
        seen = {read(rbm).tobytes()}
        while not done.wait(1e-3):
            seen.add(read(rbm).tobytes())
        return seen

    with ThreadPoolExecutor(len(reads)) as pool:
        results = pool.map(keep_reading, reads)
        try:
            for chunk in chunks:
                train(rbm, chunk)
                done.wait(0.01)
        finally:
            done.set()
        seen = set().union(*results)
    assert seen <= versions and len(seen) > len(reads)
    assert_same_model(rbm, twin)


def test_overlapping_and_failing_calls_leave_blas_threads_as_they_were():
    rbm = model()
    expected = sweep(rbm)
    with threadpool_limits(3, "blas"), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        assert_array_equal(list(pool.map(sweep, [rbm] * 12)), [expected] * 12)
        with pytest.raises(FloatingPointError):
            crbm.RBM(4, learning_rate=1e9, n_iter=5).fit(BITS)
        assert threadpool_info() == before


def test_beside_pytorch():
    rbm = model(n_threads=3)
    expected = sweep(rbm)
    torch = pytest.importorskip("torch")
    ones, n_threads = torch.ones(300, 300), torch.get_num_threads()
    with ThreadPoolExecutor(1) as pool:
        totals = pool.map(lambda _: float((ones @ ones).mean()), range(30))
        assert_array_equal(sweep(rbm), expected)
        assert set(totals) == {300}
    assert torch.get_num_threads() == n_threads


@pytest.mark.parametrize("dtype", [np.uint8, bool, np.float32, np.float64])
def test_embed_with_out_allocates_nothing(dtype):
    embed, row, out = model().embed, BITS[0].astype(dtype), np.empty(200, np.float32)
    assert embed(row, out) is out
    tracemalloc.start()
    try:
        embed(row, out)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak == 0


def test_any_thread_can_limit_blas_and_lift_the_limit():
    def counts():
        return {library.get_num_threads() for library in _threads.load_blas()[1]}

    def counts_inside():
        with _threads.one_blas_thread:
            return counts()

    _threads.load_blas()
    with threadpool_limits(3, "blas"), ThreadPoolExecutor(1) as pool:
        before = counts()
        assert pool.submit(counts_inside).result() == {1}
        assert counts() == before
