"""Starts a worker process, since thread pools and kernel sets are fixed when a library is loaded."""

import json
import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

REPOSITORY = Path(__file__).resolve().parent.parent
DATA_FOLDER = Path(os.environ.get("CRBM_DATA", REPOSITORY.parent / "shared" / "data"))
# JAX has no such variable: it sizes its pool from the affinity mask.
THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# Inherited, these would keep OpenBLAS from choosing its best kernel.
OPENBLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
# Left alone, XLA stops at 256-bit vectors.
JAX_SETTINGS = {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": "--xla_cpu_prefer_vector_width=512"}


def crbm_settings(options: Namespace) -> dict[str, str]:
    """crbm's environment variables: from the command line, or else inherited."""
    given = {"CRBM_SIMD": options.simd, "CRBM_PRODUCT": options.product}
    return {name: chosen for name, value in given.items() if (chosen := value or os.environ.get(name))}


def avx2_settings() -> dict[str, str]:
    numpy_features = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    too_wide = [name for name in numpy_features if name.startswith(("AVX512", "X86_V4"))]
    return {
        "OPENBLAS_CORETYPE": "Haswell",
        "NPY_DISABLE_CPU_FEATURES": " ".join(too_wide),
        "ATEN_CPU_CAPABILITY": "avx2",
        "MKL_ENABLE_INSTRUCTIONS": "AVX2",
        "ONEDNN_MAX_CPU_ISA": "AVX2",
        "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
        "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    }


def environment(options: Namespace, cores: int) -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if name not in OPENBLAS_OVERRIDES}
    variables |= dict.fromkeys(THREAD_COUNTS, str(cores)) | JAX_SETTINGS | crbm_settings(options)
    return variables | avx2_settings() if options.simd == "avx2" else variables


def run_worker(options: Namespace, cores: int) -> Iterator[dict[str, Any]]:
    """The messages of a worker pinned to that many cores, as they come."""
    request = {
        "suite": options.suite,
        "only": options.only,
        "peers": options.peers,
        "folder": str(options.data.resolve()),
        "simd": options.simd,
    }
    allowed = os.sched_getaffinity(0)
    # A child inherits the mask, so every thread that it ever starts is pinned.
    os.sched_setaffinity(0, sorted(allowed)[-cores:])
    with subprocess.Popen(
        [sys.executable, "-m", "benchmarks.worker", json.dumps(request)],
        cwd=REPOSITORY,
        env=environment(options, cores),
        stdout=subprocess.PIPE,
    ) as worker:
        os.sched_setaffinity(0, allowed)
        assert worker.stdout is not None
        yield from map(json.loads, worker.stdout)
    if worker.returncode:
        raise SystemExit(f"The benchmark process ended with status {worker.returncode}.")
