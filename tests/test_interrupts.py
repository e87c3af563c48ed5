"""Ctrl-C is answered in every long call, and no failure spoils a model."""

import signal
import time
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reference import assert_same_model, random_bits, random_model, with_gaps

import crbm
from crbm.sequences import sequence_weights

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="This system has no interval timers.")

BITS = random_bits(1000, 100)
PATIENCE = 1.0  # seconds


@contextmanager
def interrupted_after(seconds, error=KeyboardInterrupt):
    """Time is this process's own, so a busy machine makes no difference."""

    def interrupt(*_):
        raise error

    earlier, began = signal.signal(signal.SIGPROF, interrupt), time.process_time()
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        with pytest.raises(error):
            yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, earlier)
    assert time.process_time() - began < seconds + PATIENCE


def repeated(row, n_rows=10**6):
    return np.broadcast_to(row, (n_rows, len(row)))


def far_reaching(weight):
    """The larger the weights, the more values a real column has to be tried at."""
    W = np.full((12, 2), weight)
    return crbm.RBM.from_weights(W, np.zeros(2), np.zeros(12), visible="gaussian", unit_params={"variance": 100})


ROW = random_bits(1, 1000)[0]
GAPPY = with_gaps(ROW, 0.5)
LONG_CALLS = {
    "transform": lambda rbm: rbm.transform(repeated(GAPPY, 10**5)),
    "inverse_transform": lambda rbm: rbm.inverse_transform(repeated(ROW, 2 * 10**5)),
    "energy": lambda rbm: rbm.energy(repeated(ROW), repeated(ROW)),
    "free_energy": lambda rbm: rbm.free_energy(repeated(ROW)),
    "conditional": lambda rbm: rbm.conditional(repeated(GAPPY), 0),
    "pseudo_log_likelihood": lambda rbm: rbm.pseudo_log_likelihood(repeated(ROW, 10**5)),
    "impute": lambda rbm: rbm.impute(repeated(GAPPY, 10**4), draw=True),
    "one_chain": lambda rbm: rbm.gibbs(ROW[None], 10**7),
    "many_chains": lambda rbm: rbm.gibbs(repeated(ROW, 1000), 10**4),
    "sample": lambda rbm: rbm.sample(10**4),
    "score": lambda rbm: rbm.score(GAPPY[None]),
    "few_gaps": lambda _: far_reaching(1).score(repeated([np.nan, 0], 10**7)),
    "one_wide_gap": lambda _: far_reaching(1e6).transform([[np.nan, 0]]),
    "two_wide_gaps": lambda _: far_reaching(1e6).impute([[np.nan, np.nan]]),
    "one_wide_column": lambda _: far_reaching(1e6).pseudo_log_likelihood([[0, 0]]),
    "sequence_weights": lambda _: sequence_weights(["ACGT" * 100] * 50_000),
    "ais": lambda rbm: rbm.log_partition("ais", n_steps=10**5),
    "exact": lambda _: random_model(["binary"] * 200, n_hidden=29).log_partition("exact"),
    "one_long_update": lambda rbm: rbm.set_params(method="pcd", k=10**5).partial_fit(ROW[None]),
    "one_wide_update": lambda rbm: rbm.set_params(method="pt", k=1, n_chains=5000).fit(repeated(ROW, 10**4)),
}


@pytest.fixture(scope="module")
def weights():
    rbm = random_model(["binary"] * 1000, n_hidden=1000, spread=0.1)
    return rbm.components_, rbm.intercept_visible_, rbm.intercept_hidden_


@pytest.mark.parametrize("call", LONG_CALLS.values(), ids=LONG_CALLS)
@pytest.mark.parametrize("n_threads", [1, 2])
def test_long_calls_stop_and_leave_the_model_usable(weights, call, n_threads):
    rbm = crbm.RBM.from_weights(*weights, n_threads=n_threads)
    before = rbm.gibbs(ROW[None], random_state=0)
    with interrupted_after(0.08):
        call(rbm)
    assert_array_equal(rbm.gibbs(ROW[None], random_state=0), before)


@pytest.mark.parametrize(
    ("visible", "hidden", "settings"),
    [
        ("binary", "binary", {"method": "cd", "n_iter": 200}),
        ("binary", "binary", {"method": "pcd", "n_iter": 200}),
        ("binary", "binary", {"method": "pcd", "n_iter": 6, "batch_size": 1000, "n_chains": 20_000, "k": 10}),
        ("binary", "drelu", {"method": "pcd", "n_iter": 100}),
        ("binary", "drelu", {"method": "pcd", "n_iter": 100, "learning_rate": None}),
        ("binary", "binary", {"method": "pt", "n_iter": 50}),
        ("gaussian", "binary", {"method": "pt", "n_iter": 30}),
        ("binary", "binary", {"method": "ptt", "n_iter": 100}),
    ],
    ids=["cd", "pcd", "pcd-long-updates", "pcd-drelu", "pcd-drelu-with-gains", "pt", "pt-gaussian", "ptt"],
)
def test_an_interrupted_fit_resumes_as_if_never_stopped(visible, hidden, settings, tmp_path):
    """The weights are strong, or chains that had been disturbed would soon fall back into step."""

    def new():
        rbm = random_model([visible] * BITS.shape[1], hidden, 12, k=2, n_threads=1, random_state=0)
        return rbm.set_params(batch_size=50, learning_rate=1e-3, warm_start=True).set_params(**settings)

    new().set_params(n_iter=1).fit(BITS)  # so that no import is timed
    began = time.process_time()
    unbroken, rbm = new().fit(BITS), new()
    with interrupted_after(0.4 * (time.process_time() - began)):
        rbm.fit(BITS)
    assert 0 < rbm.settings_["n_updates"] < unbroken.settings_["n_updates"]
    rbm.save(tmp_path / "model.npz")
    assert_same_model(crbm.load(tmp_path / "model.npz").fit(BITS), unbroken)
    assert_same_model(rbm.fit(BITS), unbroken)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_any_other_failure_leaves_the_earlier_model_and_its_training_state(method):
    rbm, twin = (crbm.RBM(60, n_iter=1, warm_start=True, random_state=0).fit(BITS) for _ in range(2))
    params = rbm.get_params()
    with interrupted_after(0.1, RuntimeError):
        getattr(rbm.set_params(n_iter=10**4, k=10**4), method)(BITS)
    with pytest.raises(FloatingPointError, match="learning_rate"):
        getattr(rbm.set_params(k=1, learning_rate=1e12), method)(BITS)
    with pytest.raises(ValueError, match="Infinity"):
        getattr(rbm, method)(np.vstack([BITS, np.full(100, np.inf)]))
    assert_same_model(rbm.set_params(**params).partial_fit(BITS), twin.partial_fit(BITS))
