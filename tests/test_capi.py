"""The capsule: through ctypes against the Python API, and through the example Cython package."""

import ctypes
import gc
import os
import shutil
import subprocess
import sys
from ctypes import CFUNCTYPE, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path

import numpy as np
import pytest
from compiled_models import VARIANTS, assert_matches, make_case

import crbm


class Table(ctypes.Structure):
    """Version 1 of `crbm_api`, which extensions have compiled in."""

    _fields_ = (
        ("version", c_uint),
        ("create", c_void_p),
        ("destroy", c_void_p),
        ("n_columns", CFUNCTYPE(c_size_t, c_void_p)),
        ("n_hidden", CFUNCTYPE(c_size_t, c_void_p)),
        ("workspace_size", CFUNCTYPE(c_size_t, c_void_p, c_size_t)),
        ("workspace_init", CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t, c_void_p)),
        ("features", CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t, c_void_p)),
        ("free_energy", CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t, c_void_p)),
        ("gibbs", CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t, c_uint64, c_uint64, c_void_p)),
        ("message", CFUNCTYPE(c_char_p, c_int)),
    )


pointer_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
api = Table.from_address(pointer_in(crbm.capi.table, b"crbm.capi.table"))


class Compiled:
    def __init__(self, rbm, capacity=7):
        self.owner, self.workspace = crbm.capi.hold_model(rbm), c_void_p()
        model = pointer_in(self.owner, b"crbm.capi.model")
        self.n_hidden = api.n_hidden(model)
        self.memory = ctypes.create_string_buffer(api.workspace_size(model, capacity))
        assert api.workspace_init(ctypes.byref(self.workspace), self.memory, len(self.memory), model) == 0

    def _call(self, function, out, rows, *more):
        if status := function(out.ctypes, rows.ctypes, len(rows), *more, self.workspace):
            raise ValueError(api.message(status).decode())
        return out

    def features(self, rows):
        return self._call(api.features, np.empty((len(rows), self.n_hidden), np.float32), rows)

    def free_energy(self, rows):
        return self._call(api.free_energy, np.empty(len(rows)), rows)

    def gibbs(self, rows, n_sweeps, seed):
        return self._call(api.gibbs, np.empty_like(rows), rows, n_sweeps, seed)


@pytest.mark.parametrize(("columns", "hidden"), VARIANTS)
def test_features_and_free_energy_are_pythons(columns, hidden):
    case = make_case(columns, hidden)
    compiled = Compiled(case.rbm)
    assert_matches(case, compiled.features(case.rows), compiled.free_energy(case.rows))


def test_gaps_are_filled_for_features_and_refused_elsewhere():
    rbm, frame, rows = make_case("mixed", "spin")
    gaps = np.random.default_rng(0).random(rows.shape) < 0.3
    rows[gaps] = np.nan
    compiled = Compiled(rbm)
    np.testing.assert_allclose(compiled.features(rows), rbm.transform(frame.mask(gaps)), atol=1e-5)
    with pytest.raises(ValueError, match="has a gap"):
        compiled.free_energy(rows)
    with pytest.raises(ValueError, match="has a gap"):
        compiled.gibbs(rows, 1, 0)


@pytest.mark.parametrize(
    ("column", "cell"),
    [("binary", 1.1), ("spin", 0), ("levels", 100), ("codes", 3), ("codes", 0.5), ("numbers", 2), ("real", np.inf)],
)
def test_a_cell_that_does_not_fit_is_refused(column, cell):
    rbm, frame, rows = make_case("mixed", "binary")
    rows[-1, frame.columns.get_loc(column)] = cell
    with pytest.raises(ValueError, match="A cell is"):
        Compiled(rbm).features(rows)


def test_a_model_of_fractions_takes_strays_as_python_does():
    rbm = crbm.RBM(3, n_iter=1, random_state=0).fit(np.random.default_rng(0).random((20, 4)))
    rows = np.array([[1.2, 0.5, 0.5, -0.1], [255, 0, 128, 1]], np.float32)
    np.testing.assert_allclose(Compiled(rbm).features(rows[:1]), rbm.transform(rows[:1]), atol=1e-6)
    with pytest.raises(ValueError, match="A cell is"):
        Compiled(rbm).features(rows)


def test_gibbs_gives_rows_in_the_datas_own_values():
    rbm, frame, rows = make_case("mixed", "spin")
    many = np.tile(rows, (100, 1))
    drawn = Compiled(rbm).gibbs(many, 3, seed=1)
    np.testing.assert_allclose(drawn, Compiled(rbm, capacity=64).gibbs(many, 3, seed=1), rtol=1e-3)
    expected = rbm.gibbs(frame.iloc[np.arange(len(many)) % len(frame)], 3, random_state=0)
    for name in ("binary", "spin", "levels", "codes", "numbers", "real"):
        cells = drawn[:, frame.columns.get_loc(name)].astype(float)
        assert name == "real" or set(cells) == set(frame[name])
        assert abs(cells.mean() - expected[name].astype(float).mean()) < 0.15 * cells.std()


def test_a_held_model_outlasts_changes_to_the_rbm():
    rbm, frame, rows = make_case("discrete", "binary")
    before, compiled = rbm.transform(frame), Compiled(rbm)
    assert crbm.capi.hold_model(rbm) is compiled.owner
    rbm.components_ *= 2
    np.testing.assert_allclose(Compiled(rbm).features(rows), rbm.transform(frame), atol=1e-5)
    del rbm
    gc.collect()
    np.testing.assert_allclose(compiled.features(rows), before, atol=1e-5)


def test_only_a_fitted_rbm_can_be_held():
    with pytest.raises(ValueError, match="not fitted"):
        crbm.capi.hold_model(crbm.RBM())
    with pytest.raises(TypeError, match="got str"):
        crbm.capi.hold_model("model.npz")


@pytest.fixture(scope="module")
def run_with_example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example") / "package"
    shutil.copytree(Path(__file__).parents[1] / "examples" / "cython", folder)
    environment = os.environ | {"PYTHONPATH": str(Path(crbm.__file__).parents[1]), "CFLAGS": "-O0"}

    def run(*arguments):
        subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, check=True)

    run("setup.py", "-q", "build_ext", "--inplace")
    return lambda script: run("-c", script)


def test_the_example_package(run_with_example):
    run_with_example("""
import novelty
import numpy as np, crbm
rbm = crbm.RBM.from_weights([[3, 3, -3]], [0, 0, 0], [0])
rows = np.array([[1, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 7]], np.float32)
assert [novelty.first_novel(rbm, rows[:3], threshold) for threshold in (-7, -4, -1, 0)] == [0, 1, 2, None]
np.testing.assert_raises_regex(ValueError, "A cell is", novelty.first_novel, rbm, rows, 0)
np.testing.assert_raises_regex(ValueError, "not fitted", novelty.first_novel, crbm.RBM(), rows, 0)
""")


def test_another_version_is_an_import_error(run_with_example):
    run_with_example("""
import ctypes, numpy as np, crbm.capi
version, name = ctypes.c_uint(999), b"crbm.capi.table"
ctypes.pythonapi.PyCapsule_New.restype = ctypes.py_object
crbm.capi.table = ctypes.pythonapi.PyCapsule_New(ctypes.byref(version), name, None)
np.testing.assert_raises_regex(ImportError, "built for version 1 .* has version 999", __import__, "novelty")
""")
