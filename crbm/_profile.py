"""What is in each column of a table, gathered a chunk at a time."""

from __future__ import annotations

import numpy as np

from ._source import TOLERANCE
from ._table import CACHED_CELLS, CHUNK_CELLS, Table
from ._threads import one_blas_thread
from ._types import Array, Label


def _distinct(cells: Array) -> Array:
    values = np.unique(cells.astype(float))  # floats sort quickest
    return values[~np.isnan(values)]


class Profile:
    def __init__(self, table: Table) -> None:
        n_columns = table.matrix.shape[1]
        self.table = table
        self.lows, self.highs = np.full(n_columns, np.inf), np.full(n_columns, -np.inf)
        self.whole, self.two_valued = np.ones(n_columns, bool), np.ones(n_columns, bool)
        for chunk in table.chunks():
            self._add(table.dense(chunk))
        if (infinite := (self.lows == -np.inf) | (self.highs == np.inf)).any():
            name = table.name(int(infinite.argmax()))
            raise ValueError(f"Column {name!r} holds infinity, which cannot be modelled; write a gap as NaN.")

    def _add(self, block: Array) -> None:
        own_lows, own_highs = np.fmin.reduce(block), np.fmax.reduce(block)
        lows, highs = np.fmin(self.lows, own_lows), np.fmax(self.highs, own_highs)
        if self.two_valued.any():
            self.two_valued &= ~((block > own_lows) & (block < own_highs)).any(axis=0)
            for ends in (self.lows, self.highs, own_lows, own_highs):
                self.two_valued &= ~((ends > lows) & (ends < highs))
        if block.dtype.kind == "f" and self.whole.any():
            self.whole &= ~(block > np.floor(block)).any(axis=0)
        self.lows, self.highs = lows, highs

    def levels(self, columns: Array) -> list[float] | None:
        """All the numbers in these columns together, if there are at most two."""
        ends = np.unique([self.lows[columns], self.highs[columns]])
        ends = ends[np.isfinite(ends)]
        return ends.tolist() if self.two_valued[columns].all() and len(ends) <= 2 else None

    def is_probability(self, columns: Array) -> bool:
        return bool(self.lows[columns].min() >= -TOLERANCE and self.highs[columns].max() <= 1 + TOLERANCE)

    def distinct(self, columns: Array, most: int) -> list[list[Label]]:
        """The numbers in each of these columns, in order. Reading stops once any has more than `most`."""
        found = [np.empty(0)] * len(columns)
        for chunk in self.table.chunks(CHUNK_CELLS):
            block = self.table.dense(chunk)
            found = [np.union1d(seen, _distinct(block[:, column])) for seen, column in zip(found, columns, strict=True)]
            if max(map(len, found)) > most:
                break
        return [
            list(map(int if self.whole[column] else float, seen.tolist()))
            for seen, column in zip(found, columns, strict=True)
        ]

    def moments(self, columns: Array, weights: Array | None) -> tuple[Array, Array]:
        """Means and standard deviations, summed within each column's range so that no offset or scale costs digits."""
        middles = self.lows[columns] / 2 + self.highs[columns] / 2
        spans = self.highs[columns] - middles
        spans[spans < 1e-300] = 1
        factors, sums = 1 / spans, np.zeros((3, len(columns)))  # sums of the weights, the values and their squares
        with one_blas_thread:
            for chunk in self.table.chunks(CACHED_CELLS // 2):
                block = self.table.dense(chunk)
                values = (block if len(columns) == block.shape[1] else block[:, columns]).astype(float)
                values -= middles
                values *= factors
                row_weights = np.ones(len(values)) if weights is None else weights[chunk].astype(float)
                sums[0] += row_weights.sum()
                if np.isnan(total := row_weights @ values).any():
                    sums[0] -= row_weights @ (gaps := np.isnan(values))
                    values[gaps] = 0
                    total = row_weights @ values
                sums[1:] += total, row_weights @ np.square(values, out=values)
        mean, square = sums[1:] / np.maximum(sums[0], 1e-300)
        deviations = np.sqrt(np.maximum(square - mean**2, 0))
        return middles + spans * mean, spans * np.where(deviations > 1e-7, deviations, 1)
