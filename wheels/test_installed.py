"""What only an installed package can get wrong."""

import shutil
import subprocess
import sysconfig
from pathlib import Path

import numpy as np

import crbm

PACKAGE = Path(crbm.__file__).resolve().parent


def test_it_is_not_the_checkout():
    assert PACKAGE.parent == Path(sysconfig.get_path("platlib")).resolve()


def test_types_and_headers_are_shipped():
    assert all((PACKAGE / name).is_file() for name in ("py.typed", "_core.pyi", "capi.pxd"))
    assert Path(crbm.get_include(), "crbm.h").resolve(strict=True).is_relative_to(PACKAGE)


def test_the_sources_for_an_export_are_shipped(tmp_path):
    crbm.export.to_c(crbm.RBM.from_weights([[1]], [0], [0]), tmp_path)
    assert (tmp_path / "model_crbm_api.c").is_file() and (tmp_path / "model_crbm" / "simd" / "neon.h").is_file()


def test_scipys_sgemm_is_reached():
    rng = np.random.default_rng(0)
    weights, rows = rng.normal(0, 0.1, (100, 200)), rng.random((300, 200))  # dense, which takes that path
    features = crbm.RBM.from_weights(weights, np.zeros(200), np.zeros(100)).transform(rows)
    np.testing.assert_allclose(features, 1 / (1 + np.exp(-rows @ weights.T)), atol=1e-5)


def test_the_command_is_installed():
    subprocess.run([shutil.which("crbm", path=sysconfig.get_path("scripts")), "--help"], check=True)
