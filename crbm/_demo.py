"""`crbm demo`: bars and stripes, whose best possible likelihood is known."""

from __future__ import annotations

import itertools
import math
import time

import numpy as np

from ._rbm import RBM
from ._types import Array

SIDE, N_ROWS, N_HIDDEN, N_SHOWN = 4, 1000, 24, 8


def bars_and_stripes(side: int) -> Array:
    """Every square image whose rows are all alike or whose columns are, once each."""
    lines = np.array(list(itertools.product((0, 1), repeat=side)), np.uint8)
    return np.unique(np.vstack([np.repeat(lines, side, axis=1), np.tile(lines, side)]), axis=0)


def run() -> None:
    patterns = bars_and_stripes(SIDE)
    rows = np.random.default_rng(0).choice(patterns, N_ROWS)
    print(f"Training {N_HIDDEN} hidden units on {len(rows)} draws from {len(patterns)} patterns of bars and stripes.")
    began = time.perf_counter()
    rbm = RBM(N_HIDDEN, random_state=0).fit(rows)
    print(f"That took {time.perf_counter() - began:.1f} s. Mean log-likelihood in nats:\n")
    print(f"  independent pixels  {-SIDE * SIDE * math.log(2):8.3f}")
    print(f"  this model, exact   {rbm.score(patterns):8.3f}")
    print(f"  best possible       {-math.log(len(patterns)):8.3f}\n\nSamples:\n")
    for line in rbm.sample(N_SHOWN).reshape(N_SHOWN, SIDE, SIDE).swapaxes(0, 1):
        print("  " + "   ".join("".join("##" if pixel else ". " for pixel in pixels) for pixels in line))
