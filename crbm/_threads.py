"""Threads for the core's jobs, and the limit on BLAS's own threads while they run."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from . import _core, _helpers

COST_PER_THREAD = 2e-4  # nominal seconds, below which starting a thread costs more than it saves
MOST_THREADS = 256


def count_threads(n_threads: int | None) -> int:
    if n_threads is not None and n_threads > 0:
        return min(n_threads, MOST_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(cap) if cap.isdecimal() and int(cap) else MOST_THREADS)


@cache
def load_blas() -> tuple[object, list[Any]]:
    """The gemm capsule, and a controller for each BLAS in the process."""
    from threadpoolctl import ThreadpoolController

    from . import _blas

    return _blas.gemm, ThreadpoolController().select(user_api="blas").lib_controllers


def _set_threads(library: Any, n_threads: int) -> None:
    """From 3.8, threadpoolctl's own setter does nothing to OpenBLAS unless the first thread to use it is calling.

    That protects limits that overlap. Here they are counted instead, and any thread may be first in or last out.
    """
    getattr(library, "_real_set_num_threads", library.set_num_threads)(n_threads)


class _OneBlasThread:
    """Keeps BLAS on one thread while any call is inside.

    The setting belongs to the whole process, so overlapping calls share one limit and the last one out lifts it.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._n_inside = 0
        self._earlier: list[tuple[Any, int]] = []

    def __enter__(self) -> object:
        gemm, libraries = load_blas()
        with self._lock:
            if not self._n_inside and not self._earlier:
                self._earlier = [(each, n) for each in libraries if (n := each.get_num_threads()) != 1]
            for library, _ in self._earlier:
                _set_threads(library, 1)
            self._n_inside += 1
        return gemm

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_inside = max(self._n_inside - 1, 0)
            if not self._n_inside:
                for library, n_threads in self._earlier:
                    _set_threads(library, n_threads)
                self._earlier = []

    def after_fork(self) -> None:
        """The threads that were inside do not exist in the child."""
        self._lock = threading.RLock()
        self._n_inside = 0
        self.__exit__()


one_blas_thread = _OneBlasThread()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=one_blas_thread.after_fork)


@contextmanager
def team(n_threads: int | None, cost: float) -> Iterator[_core.Team]:
    """A team for one job of about `cost` nominal seconds."""
    n_workers = 1 if cost < 2 * COST_PER_THREAD else min(count_threads(n_threads), int(cost / COST_PER_THREAD))
    with one_blas_thread as gemm:
        workers = _core.Team(n_workers, gemm)
        try:
            if n_workers > 1:
                _helpers.lend(workers, n_workers - 1)
            yield workers
        finally:
            workers.close()
