"""Saving and loading: nothing is lost, the old file survives a failure, and a bad file is refused."""

import copy
import io
import json
import os
import pickle
import re
import signal
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from models.make import examples, train
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from test_frames import as_pandas, as_polars, people
from test_inputs import bits, fit, peak_bytes, random_model

import crbm
from crbm._storage import to_arrays

EXAMPLES = examples()
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.rbm"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A model with every kind of entry, and its file's bytes."""
    rbm, path = train(*EXAMPLES["mixed"]), tmp_path_factory.mktemp("saved") / "model.npz"
    rbm.log_partition()
    rbm.save(path)
    return rbm, path.read_bytes()


def reloaded(rbm, path):
    rbm.save(path)
    return crbm.load(path)


def assert_same_state(rbm, other):
    assert_equal(to_arrays(rbm._state), to_arrays(other._state))


@pytest.mark.parametrize("example", EXAMPLES)
def test_a_copy_by_any_road_answers_and_trains_like_the_original(example, path):
    rows = EXAMPLES[example][0]
    rbm = train(*EXAMPLES[example])
    rbm.sample(1)  # moves the model's stream on
    copies = [reloaded(rbm, path), pickle.loads(pickle.dumps(rbm)), copy.deepcopy(rbm)]

    def use(model):
        answers = model.get_params(), model.settings_, model.history_, model.sample(9), model.score_samples(rows)
        return *answers, model.partial_fit(rows).components_, model.unit_params_

    expected = use(rbm)
    for other in copies:
        assert_equal(use(other), expected)


@pytest.mark.parametrize("method", ["cd", "pcd", "pt", "ptt"])
@pytest.mark.parametrize("seed", [None, 0, np.random.default_rng(0)])
def test_a_save_between_partial_fits_changes_nothing(method, seed, path):
    A, B = np.split(bits(1200, 8), 2)
    rbm = crbm.RBM(5, method=method, k=1, batch_size=2, n_chains=4, random_state=seed).partial_fit(A)
    assert_same_state(reloaded(rbm, path).partial_fit(B), rbm.partial_fit(B))


@pytest.mark.parametrize("make", [as_pandas, as_polars])
def test_frames_come_back_with_their_labels_and_dtypes(make, path):
    rbm = fit(make(people(0.1)), visible={"rooms": np.arange(6), "town": ("Århus", "Ely")})
    other = reloaded(rbm, path)
    assert other.visible == {"rooms": list(range(6)), "town": ["Århus", "Ely"]}
    assert other.sample(9).equals(rbm.sample(9))


def test_labels_keep_their_types(path):
    rbm = fit(pd.DataFrame({7: [1, "1", 2.5, 1], "7": pd.Categorical([True, False, True, True])}))
    assert repr(reloaded(rbm, path).categories_) == "{7: [1, 2.5, '1'], '7': [False, True]}"


def test_an_unseeded_model_draws_afresh_after_each_load(path):
    random_model(30).save(path)
    assert not np.array_equal(crbm.load(path).sample(5), crbm.load(path).sample(5))


def test_log_z_is_saved(saved, path, monkeypatch):
    path.write_bytes(saved[1])
    monkeypatch.delattr("crbm._partition.automatic")
    assert crbm.load(path).log_partition() == saved[0].log_partition()


@pytest.mark.parametrize("example", ["binary", "spin", "categorical", "gaussian", "mixed"])
def test_the_reader_in_the_docs(example, path):
    page, names = (Path(__file__).parents[1] / "docs" / "file-format.md").read_text("utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    rbm, rows = train(*EXAMPLES[example]), EXAMPLES[example][0]
    rbm.save(path)
    assert_allclose(names["features"](path, rows), rbm.transform(rows), atol=1e-5)


@posix_only
@pytest.mark.parametrize("on_limit", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "kill"])
def test_a_save_that_stops_halfway_leaves_the_old_file(saved, path, on_limit):
    path.write_bytes(saved[1])
    script = f"""if True:
        import resource, signal, sys, crbm
        rbm = crbm.load(sys.argv[1])
        signal.signal(signal.SIGXFSZ, signal.{on_limit})
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
        rbm.save(sys.argv[1])"""
    home = Path(crbm.__file__).parents[1]
    result = subprocess.run([sys.executable, "-B", "-c", script, path], capture_output=True, text=True, cwd=home)
    assert path.read_bytes() == saved[1]
    if on_limit == "SIG_DFL":
        assert result.returncode == -signal.SIGXFSZ
    else:
        assert re.search(r"OSError: .*model\.rbm", result.stderr)
        assert list(path.parent.iterdir()) == [path]


@posix_only
def test_save_follows_a_link_keeps_permissions_and_names_a_bad_path(saved, path):
    link = path.with_name("link")
    path.touch(0o600), link.symlink_to(path)
    saved[0].save(link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert_same_state(crbm.load(path), saved[0])
    for target in (path.parent, path.parent / "absent" / "model"):
        with pytest.raises(OSError, match=re.escape(f"'{target}'")):
            saved[0].save(target)


def load_bytes(path, content):
    """The model, or None if it is properly refused."""
    path.unlink(missing_ok=True)  # overwriting would wait for the disk
    path.write_bytes(content)
    try:
        return crbm.load(path)
    except ValueError as error:
        if "model.rbm' is damaged" not in str(error):
            raise
        return None


def entries(content):
    with np.load(io.BytesIO(content)) as file:
        return dict(file)


def packed(arrays, save=np.savez):
    file = io.BytesIO()
    save(file, **arrays)
    return file.getvalue()


def test_a_cut_file_is_refused(saved, path):
    content = saved[1]
    for length in (*range(0, len(content), 97), len(content) - 1):
        assert load_bytes(path, content[:length]) is None


def test_a_flipped_bit_is_refused_or_changes_nothing(saved, path):
    (rbm, content), rng, n_refused = saved, np.random.default_rng(0), 0
    directory = content.index(b"PK\x01\x02")  # which no checksum covers
    for place in (*rng.integers(0, directory, 200), *rng.integers(directory, len(content), 300)):
        damaged = bytearray(content)
        damaged[place] ^= 1 << rng.integers(8)
        if other := load_bytes(path, damaged):
            assert_same_state(other, rbm)
        n_refused += other is None
    assert n_refused > 300


def test_a_file_without_one_of_its_entries_is_refused(saved, path):
    arrays = entries(saved[1])
    for name in arrays:
        assert load_bytes(path, packed({key: arrays[key] for key in arrays.keys() - {name}})) is None, name


def test_foreign_files_are_refused(saved, path):
    pickled = entries(saved[1]) | {"components": np.array([print], object)}
    for content in (b"a,b\n1,2\n", pickle.dumps(saved[0]), packed({"weights": np.eye(2)}), packed(pickled)):
        assert load_bytes(path, content) is None
    with pytest.raises(FileNotFoundError):
        crbm.load(path.with_name("absent"))


def test_a_newer_file_asks_for_an_upgrade(path):
    path.write_bytes(packed({"anything": np.array(["new"]), "crbm_format": 2}))
    with pytest.raises(ValueError, match=r"format 2, .* Upgrade crbm"):
        crbm.load(path)


def test_a_compressed_copy_opens_but_a_bomb_does_not(saved, path):
    assert_same_state(load_bytes(path, packed(entries(saved[1]), np.savez_compressed)), saved[0])
    bomb = packed(entries(saved[1]) | {"components": np.zeros(10**7, np.float32)}, np.savez_compressed)
    assert peak_bytes(lambda: assert_array_equal(load_bytes(path, bomb), None)) < 10**6


@pytest.mark.parametrize("shape", [(10**6, 10**6), (10**8, 7), (10**12, 0), (-1, 7)])
def test_a_header_that_claims_a_huge_array_costs_no_memory(saved, path, shape):
    arrays = entries(saved[1])
    del arrays["components"]
    file = io.BytesIO(packed(arrays))
    with zipfile.ZipFile(file, "a") as archive, archive.open("components.npy", "w") as entry:
        np.lib.format.write_array_header_1_0(entry, {"descr": "<f4", "fortran_order": False, "shape": shape})
    assert peak_bytes(lambda: assert_array_equal(load_bytes(path, file.getvalue()), None)) < 10**6


def assert_usable(rbm):
    rows = EXAMPLES["mixed"][0][:5]
    repr((rbm, rbm.visible_, rbm.unit_params_, rbm.settings_, rbm.history_))
    assert np.isfinite(rbm.score(rbm.sample(2)))
    assert np.isfinite(rbm.transform(rbm.impute([[None] * 4]))).all()
    if rbm.categories_ == {1: ["S", "M", "L", "XL"]} and rbm.n_components == 3:
        with suppress(FloatingPointError):  # from a rate that is valid but absurd
            pickle.loads(pickle.dumps(rbm.partial_fit(rows)))


def places(node):
    """Every (container, key) within some JSON."""
    for key in node if isinstance(node, dict) else range(len(node))[:2] if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


@pytest.mark.parametrize("entry", ["description", "params"])
def test_edited_json_is_refused_or_gives_a_model_that_works(saved, path, entry):
    arrays, rng = entries(saved[1]), np.random.default_rng(0)
    root = json.loads(arrays[entry].item())
    oddities = [None, -1, 0, 2**70, 0.5, np.nan, True, "", "text", [], [[]], ["a", 1], {}, {"a": 1}]
    for node, key in list(places(root)):
        original = node[key]
        for choice in rng.choice(len(oddities), 5, replace=False):
            node[key] = oddities[choice]
            if rbm := load_bytes(path, packed(arrays | {entry: json.dumps(root).encode()})):
                assert_usable(rbm)
        node[key] = original


def test_an_edited_array_is_refused_or_gives_a_model_that_works(saved, path):
    arrays = entries(saved[1])
    for name, array in arrays.items():
        for edited in (array[None], array.ravel()[1:], array.ravel()[:0], np.full(array.shape, np.nan, np.float32)):
            if rbm := load_bytes(path, packed(arrays | {name: edited})):
                assert_usable(rbm)
    assert load_bytes(path, packed(arrays | {"visible_params": -arrays["visible_params"]})) is None
