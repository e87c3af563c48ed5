"""Seeds. The core's numbers are functions of a seed, so everything random starts by drawing one."""

from __future__ import annotations

import os
import threading
from numbers import Integral

import numpy as np

from ._types import Seed


def draw_seed(random_state: Seed) -> int:
    if random_state is None:
        return int.from_bytes(os.urandom(8))
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(8))
    if not isinstance(random_state, Integral) or random_state < 0:
        raise ValueError(
            f"random_state must be None, an int from 0 up, a Generator or a RandomState, not {random_state!r}."
        )
    return derive_seed(int(random_state))


def derive_seed(*parts: int) -> int:
    return int(np.random.SeedSequence(parts).generate_state(1, np.uint64)[0])


class Stream:
    """A model's own supply of seeds. With no seed of its own it has no state either, so forks and copies differ."""

    _lock = threading.Lock()

    def __init__(self, seed: int | None, position: int = 0) -> None:
        self.seed, self.position = seed, position

    def next_seed(self, random_state: Seed) -> int:
        if random_state is not None or self.seed is None:
            return draw_seed(random_state)
        with self._lock:
            self.position += 1
            position = self.position
        return derive_seed(self.seed, position)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(Stream, "_lock", threading.Lock()))
