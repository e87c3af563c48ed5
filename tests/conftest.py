"""Fixtures for the whole suite."""

import os
from pathlib import Path

import pytest

from crbm import _core

KERNELS = [(simd, product) for simd in _core.kernel_sets() for product in ("auto", "blas")]


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets, which are not part of the repository."""
    folder = Path(os.environ.get("CRBM_DATA") or Path(__file__).resolve().parents[2] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip(f"No data sets in {folder}; set CRBM_DATA to their folder.")
    return folder


@pytest.fixture(params=KERNELS, ids="-".join)
def kernels(request):
    """Each kernel set that this CPU can run, on each product path. It applies to models made afterwards."""
    before = _core.configuration()
    _core.configure(*request.param)
    yield request.param
    _core.configure(*before)
