"""Python threads that wait to be lent to a team, and end when none has wanted them for a while."""

from __future__ import annotations

import os
import threading
from contextlib import suppress

from . import _core

IDLE_SECONDS = 0.5

# Lists are only appended to, popped, copied and removed from, each of which is atomic.
_idle: list[_Helper] = []
_awake: list[_core.Post] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
    os.register_at_fork(after_in_child=_awake.clear)


class _Helper(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="crbm", daemon=True)
        self._job: tuple[_core.Team, int]
        self._wanted = threading.Lock()
        self._wanted.acquire()
        self.start()

    def join_in(self, workers: _core.Team, number: int, cores: set[int]) -> None:
        self._job = workers, number
        if cores and self.native_id:
            with suppress(OSError):  # a sandbox may forbid it
                os.sched_setaffinity(self.native_id, cores)
        self._wanted.release()

    def run(self) -> None:
        while True:
            if self._wanted.acquire(timeout=IDLE_SECONDS):
                _awake.append(post := _core.Post())
                post.serve(*self._job)
                _awake.remove(post)
                _idle.append(self)
            elif self._retire():
                return

    def _retire(self) -> bool:
        """False if a caller has just taken this helper."""
        with suppress(ValueError):
            _idle.remove(self)
            return True
        return False


def _take() -> _Helper:
    with suppress(IndexError):
        return _idle.pop()
    return _Helper()


def lend(workers: _core.Team, n_helpers: int) -> None:
    for post in _awake.copy():
        if post.offer(workers, n_helpers) and not (n_helpers := n_helpers - 1):
            return
    # Left alone, Linux often wakes a helper on the caller's own core, and takes many milliseconds to move it.
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()
    cores = cores - {_core.current_core()} or cores
    with suppress(RuntimeError):  # the system has no more threads to give, and the job needs none
        for number in range(1, n_helpers + 1):
            _take().join_in(workers, number, cores)
