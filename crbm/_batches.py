"""The training rows, and the order in which updates take them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ._core import Rows
from ._source import Source
from ._types import Array

ROWS_PER_SHUFFLE = 2**14  # small data is shuffled for many passes at once


class Part(NamedTuple):
    """Some rows of a source."""

    source: Source
    rows: Array
    weights: Array | None  # of all the source's rows, with mean 1 over those that count

    def row_weights(self, rows: Array) -> Array | None:
        return None if self.weights is None else self.weights[rows]

    def thinned(self, most: int) -> Part:
        """At most that many rows, spread evenly."""
        return self._replace(rows=self.rows[:: -(-len(self.rows) // max(most, 1))].copy())


class Batches:
    """Shuffled passes, each cut evenly into batches. A batch depends only on the seed and its number."""

    def __init__(self, part: Part, batch_size: int, seed: int, most_passes: int = ROWS_PER_SHUFFLE) -> None:
        self.part, self._seed = part, seed
        self.per_pass = -(-len(part.rows) // batch_size)
        self._passes_per_shuffle = min(-(-ROWS_PER_SHUFFLE // len(part.rows)), most_passes)
        self._most = max(part.source.chunk_rows // batch_size, 1) if not part.source.reads_in_place else 2**20
        self._shuffle: tuple[int, Array] | None = None

    def take(self, first: int, most: int) -> tuple[Rows, Array | None, Array]:
        """Up to `most` batches from number `first` on: their rows, weights and bounds."""
        n_rows, per_shuffle = len(self.part.rows), self.per_pass * self._passes_per_shuffle
        number, first = divmod(first, per_shuffle)
        if self._shuffle is None or self._shuffle[0] != number:
            passes = np.tile(self.part.rows, (self._passes_per_shuffle, 1))
            self._shuffle = (
                number,
                np.random.default_rng([self._seed, number]).permuted(passes, axis=1, out=passes).ravel(),
            )
        bounds = np.arange(first, min(first + min(most, self._most), per_shuffle) + 1) * n_rows // self.per_pass
        picks = self._shuffle[1][bounds[0] : bounds[-1]]
        return self.part.source.rows(picks), self.part.row_weights(picks), bounds - bounds[0]
