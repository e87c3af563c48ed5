"""The training rows, and the order in which updates take them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ._core import Rows
from ._lazy import count_buffer_rows
from ._source import Source
from ._types import Array

ROWS_PER_SHUFFLE = 2**14  # small data is shuffled for many passes at once
CANDIDATES = 10  # for each row drawn by weight
N_STRETCHES = 256  # of streamed data. Each buffer takes a run of rows from every one, so sorted data is mixed.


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

    def draw(self, n: int, rng: np.random.Generator) -> Rows:
        """n rows at random, each about as often as its weight says."""
        rows = self.rows[rng.integers(len(self.rows), size=(CANDIDATES, n))]
        weights = 1 if self.weights is None else self.weights[rows]
        return self.source.rows(rows[(weights / rng.exponential(size=rows.shape)).argmax(axis=0), np.arange(n)])


class _Shuffle(NamedTuple):
    batches: range
    part: Part  # with the rows of those batches, in order


class Batches:
    """Shuffled passes, each cut evenly into batches. A batch depends only on the seed and its number."""

    def __init__(self, part: Part, batch_size: int, seed: int, most_passes: int = ROWS_PER_SHUFFLE) -> None:
        self.part, self._batch_size, self._seed = part, batch_size, seed
        self.per_pass = -(-len(part.rows) // batch_size)
        self._passes_per_shuffle = min(-(-ROWS_PER_SHUFFLE // len(part.rows)), most_passes)
        self._shuffle: _Shuffle | None = None

    def take(self, first: int, most: int) -> tuple[Rows, Array | None, Array]:
        """Up to `most` batches from number `first` on: their rows, weights and bounds."""
        if self._shuffle is None or first not in self._shuffle.batches:
            self._shuffle = None  # so that two buffers are never held
            self._shuffle = self._fill_buffer(first) if self.part.source.table.is_streamed else self._permute(first)
        batches, part = self._shuffle
        if not part.source.reads_in_place:
            most = min(most, max(part.source.chunk_rows // 4 // self._batch_size, 1))
        bounds = self._bounds(range(first, min(first + most, batches.stop)))
        start, stop = bounds[[0, -1]] - self._bounds(batches[:0])
        picks = part.rows[start:stop]
        return part.source.rows(picks), part.row_weights(picks), bounds - bounds[0]

    def _bounds(self, batches: range) -> Array:
        """How many rows come before each of these batches, and before the next, counting over all passes."""
        n_rows = len(self.part.rows)
        n_passes, places = np.divmod(np.arange(batches.start, batches.stop + 1), self.per_pass)
        return n_passes * n_rows + places * n_rows // self.per_pass

    def _permute(self, batch: int) -> _Shuffle:
        """Whole passes."""
        size = self.per_pass * self._passes_per_shuffle
        number = batch // size
        rng, rows = np.random.default_rng([self._seed, number]), self.part.rows
        passes = rows[_permutations(self._passes_per_shuffle, len(rows), rng).ravel()]
        return _Shuffle(range(number * size, (number + 1) * size), self.part._replace(rows=passes))

    def _fill_buffer(self, batch: int) -> _Shuffle:
        """The next piece of a pass in shuffled runs, read in the order of storage and then shuffled row by row."""
        part, table = self.part, self.part.source.table
        n_buffers = min(-(-len(part.rows) // count_buffer_rows(table.matrix)), self.per_pass)
        n_passes, place = divmod(batch, self.per_pass)
        number = place * n_buffers // self.per_pass
        first, stop = (-(-each * self.per_pass // n_buffers) for each in (number, number + 1))
        places = np.arange(*self._bounds(range(first, stop))[[0, -1]])
        rng = np.random.default_rng([self._seed, n_passes])
        rows = part.rows[np.sort(_in_shuffled_runs(places, len(part.rows), n_buffers, rng))]
        order = np.random.default_rng([self._seed, n_passes, 1 + number]).permutation(len(rows))
        batches = range(n_passes * self.per_pass + first, n_passes * self.per_pass + stop)
        return _Shuffle(batches, Part(part.source.in_memory(rows), order, part.row_weights(rows)))


def _permutations(count: int, n: int, rng: np.random.Generator) -> Array:
    """By sorting numbers with random top bits, which NumPy does twice as fast as it shuffles."""
    keys, mask = rng.bit_generator.random_raw((count, n)).view(np.int64), (1 << n.bit_length()) - 1
    keys &= ~mask
    keys |= np.arange(n)
    keys.sort()
    return keys & mask


def _in_shuffled_runs(places: Array, n_rows: int, n_turns: int, rng: np.random.Generator) -> Array:
    """The rows at these places of a pass that takes a random run from each stretch, `n_turns` times over."""
    n_runs = N_STRETCHES * n_turns
    edges = np.arange(n_runs + 1) * n_rows // n_runs
    runs = rng.permuted(np.arange(n_runs).reshape(N_STRETCHES, n_turns), axis=1).T.ravel()
    ends = np.cumsum(np.diff(edges)[runs])
    numbers = ends.searchsorted(places, side="right")
    return edges[runs[numbers] + 1] - (ends[numbers] - places)
