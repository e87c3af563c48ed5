"""Weights that stop a family's much-sequenced corners from counting many times."""

from __future__ import annotations

import math

import numpy as np

from ._core import TILE_ROWS
from ._threads import team
from ._types import Array

MISSING, PADDING = 126, 127  # letters that no alphabet reaches


def identity_weights(codes: Array, identity: float = 0.9, n_threads: int | None = None) -> Array:
    """1 / the number of rows, itself included, that share more than `identity` of each row's sites.

    Missing letters match each other, and identical rows always count.
    """
    n_rows, n_sites = codes.shape
    most_differences = max(math.ceil(round((1 - identity) * n_sites, 9)) - 1, 0)
    letters = np.zeros((-(-n_rows // TILE_ROWS) * TILE_ROWS, -(-n_sites // 4) * 4), np.uint8)
    letters[:n_rows, :n_sites], letters[n_rows:] = np.nan_to_num(codes, nan=MISSING), PADDING
    tiles = np.ascontiguousarray(letters.view(np.uint32).reshape(-1, TILE_ROWS, letters.shape[1] // 4).swapaxes(1, 2))
    counts = np.zeros(len(letters), np.uint32)
    with team(n_threads, 1e-11 * n_rows * letters.size) as workers:
        workers.count_similar(counts, tiles, most_differences)
    return 1 / counts[:n_rows]
