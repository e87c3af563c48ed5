"""Rows that are not in memory, and work that is spread over a Dask cluster."""

import os

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from test_inputs import bits, fit, peak_bytes, random_model

import crbm
from crbm import _lazy, _source
from crbm._batches import Batches, Part

N_CLASSES = 8


@pytest.fixture(params=["memory map", "dask"])
def store(request, tmp_path, monkeypatch):
    """Moves an array out of memory, where 200 kB of it fit at a time."""
    monkeypatch.setattr(_lazy, "BUFFER_BYTES", 200_000)
    monkeypatch.setattr(_source, "CHUNK_CELLS", 50_000)

    def store(X):
        np.save(tmp_path / "rows.npy", X)
        mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
        if request.param == "memory map":
            return mapped
        starts = range(0, len(X), size := len(X) // 16 + 1)
        read = dask.delayed(lambda start: mapped[start : start + size].copy())
        return da.concatenate([da.from_delayed(read(at), mapped[at : at + size].shape, X.dtype) for at in starts])

    with dask.config.set(scheduler="synchronous"):
        yield store


def sorted_classes(n_rows, width):
    rng = np.random.default_rng(0)
    patterns = rng.random((N_CLASSES, width)) < 0.5
    return (patterns.repeat(n_rows // N_CLASSES, axis=0) ^ (rng.random((n_rows, width)) < 0.05)).astype(np.uint8)


def batch_rows(batches, numbers):
    """The rows of each batch, told by their weights."""
    return [batches.take(number, 1)[1].astype(int) for number in numbers]


@pytest.mark.parametrize("batch_size", [97, 9000])
def test_each_pass_takes_each_row_once_and_any_batch_can_be_had_alone(store, batch_size):
    source = _source.read(store(np.zeros((30_011, 8), np.uint8)), random_model(8)._state.schema)
    assert source.table.is_streamed
    part = Part(source, np.flatnonzero(np.arange(len(source)) % 7), np.arange(len(source), dtype=np.float32))
    batches = Batches(part, batch_size, seed=1)
    taken = batch_rows(batches, range(2 * batches.per_pass))
    first, second = np.concatenate(taken).reshape(2, -1)
    assert_array_equal(np.sort(first), part.rows)
    assert_array_equal(np.sort(second), part.rows)
    assert (first == second).mean() < 0.01
    assert max(map(len, taken)) - min(map(len, taken)) <= 1

    numbers = [len(taken) - 1, 1, batches.per_pass]
    for number, rows in zip(numbers, batch_rows(Batches(part, batch_size, seed=1), numbers), strict=True):
        assert_array_equal(rows, taken[number])
    for rows in taken:
        assert len(np.unique(rows * N_CLASSES // len(source))) == N_CLASSES


def test_sorted_rows_train_as_well_as_in_memory(store):
    X = sorted_classes(24_000, 24)
    weights = np.where(np.arange(len(X)) < len(X) // N_CLASSES, 0.01, 1)  # a row with another's weight would show

    def score(rows):
        rbm = crbm.RBM(12, n_iter=2, k=5, batch_size=20, learning_rate=0.1, random_state=0)
        return rbm.fit(rows, sample_weight=weights).score(X, sample_weight=weights)

    assert score(store(X)) == pytest.approx(score(X), abs=0.3)
    assert score(X) > -8  # independent pixels get about -15


@pytest.mark.parametrize(("visible", "dtype"), [("auto", "u1"), ("gaussian", "f8"), ("categorical", ">i4")])
def test_stored_rows_that_fit_the_buffer_give_the_model_of_an_array(store, visible, dtype):
    X = (bits(400, 9) * 3).astype(dtype)
    assert_array_equal(fit(store(X), visible=visible).components_, fit(X, visible=visible).components_)


def test_streaming_holds_a_fraction_of_the_rows(store, monkeypatch):
    monkeypatch.setattr(_lazy, "BUFFER_BYTES", 2_000_000)
    X = bits(8000, 500) * 2.5
    rows, rbm = store(X), fit(X[:50], learning_rate=0.01, visible="gaussian").set_params(n_iter=1, warm_start=True)
    assert peak_bytes(lambda: rbm.fit(rows).free_energy(rows)) < X.nbytes / 3


def test_every_method_reads_stored_rows(store):
    X = bits(5000, 12).astype(float)
    X[::500, 3] = np.nan
    rbm, rows = random_model(12), store(X)
    for method in (rbm.transform, rbm.score_samples, rbm.impute, lambda rows: rbm.conditional(rows, 0)):
        assert_allclose(method(rows), method(X), atol=1e-5)
    X[4321, 5] = np.inf
    with pytest.raises(ValueError, match="Column 5 holds inf in row 4321"):
        rbm.transform(store(X))


def test_a_dask_array_trains_like_a_memory_map_and_is_not_computed_for_each_pass(tmp_path, monkeypatch):
    monkeypatch.setattr(_lazy, "BUFFER_BYTES", 50_000)
    X, computed = sorted_classes(8000, 24), []
    np.save(tmp_path / "rows.npy", X)
    lazy = da.from_array(X, (1500, 10)).map_blocks(lambda block: computed.append(block.size) or block, meta=X[:0])
    assert_array_equal(fit(lazy).components_, fit(np.load(tmp_path / "rows.npy", mmap_mode="r")).components_)
    assert sum(computed) == 2 * X.size  # to check the rows, and to store them


def test_masked_cells_of_a_dask_array_are_gaps():
    rbm, X = random_model(6), np.ma.masked_array(bits(30, 6), np.eye(30, 6))
    assert_array_equal(rbm.transform(da.from_array(X, 7, asarray=False)), rbm.transform(X))


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        assert len({os.getpid(), *client.run(os.getpid).values()}) == 3
        yield client


def count_tasks(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_a_model_works_in_map_blocks_on_a_cluster(client):
    rbm, X = random_model(12), bits(1000, 12)
    features = da.from_array(X, (300, -1)).map_blocks(rbm.transform, chunks=((300, 300, 300, 100), 5), dtype=np.float32)
    assert_allclose(features.compute(scheduler=client), rbm.transform(X), atol=1e-6)


@pytest.mark.parametrize(
    "job",
    [
        lambda rbm, **where: rbm.sample(20, given={0: 1}, random_state=0, **where),
        lambda rbm, **where: rbm.log_partition("ais", n_chains=600, n_steps=50, random_state=0, **where),
        lambda rbm, **where: rbm.log_partition(random_state=0, **where),
    ],
    ids=["sample", "ais", "auto"],
)
def test_a_cluster_gives_the_same_result_as_one_process(client, job):
    rbm, before = random_model(40, 40), count_tasks(client)
    assert_array_equal(job(rbm, executor=client.get_executor()), job(rbm))
    assert count_tasks(client) >= before + 2
