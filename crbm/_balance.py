"""Setting the shares of far-apart modes after training.

Chains that cannot cross between two modes tell training nothing about their masses. Annealed draws do, and they can
be reweighted exactly for any change of the biases. So the biases are moved along the data's main directions, to
where the likelihood is highest (Geyer & Thompson 1992).
"""

from __future__ import annotations

import numpy as np

from . import _chains, _sampling
from ._annealing import Population, Runner
from ._batches import Part
from ._core import HIDDEN, VISIBLE
from ._model import Model
from ._state import Clues
from ._threads import one_blas_thread
from ._types import Array

N_DIRECTIONS, MOST_ROWS, MOST_CELLS = 6, 6000, 2**22
N_ROUNDS, MOST_ROUNDS, LARGE_GAIN = 3, 8, 0.3  # rounds past the usual ones are for gains of that many nats
MOST_SLOTS = 2**15  # visible ones, beyond which the draws would take far more memory than training does
RIDGE, LONGEST_MOVE = 1e-3, 3.0


def _directions(data: Array, excess: Array, rng: np.random.Generator) -> Array:
    """The data's main directions, and the one in which the model's mean exceeds the data's."""
    centred = data - data.mean(axis=0)
    main = rng.standard_normal((data.shape[1], min(N_DIRECTIONS, *data.shape)), np.float32)
    for _ in range(4):
        main = np.linalg.qr(centred.T @ (centred @ main))[0]
    return np.linalg.qr(np.column_stack([main, excess]))[0]


def _best_move(draws: Array, log_weights: Array) -> tuple[Array, float]:
    """The move that most raises -log(the reweighted mass), for draws measured from the data's mean; and that gain."""

    def loss(move: Array) -> float:
        return _chains.log_sum_exp(log_weights + draws @ move) + RIDGE * float(move @ move) / 2

    move = np.zeros(draws.shape[1])
    for _ in range(50):
        shares = _chains.shares(log_weights + draws @ move)
        mean = shares @ draws
        curvature = (draws - mean).T * shares @ (draws - mean) + RIDGE * np.eye(len(move))
        step = np.linalg.solve(curvature, mean + RIDGE * move)
        shorter = (move - step / 2**halvings for halvings in range(20))
        move = min((move, *(each for each in shorter if each @ each <= LONGEST_MOVE**2)), key=loss)
    return move, loss(0 * move) - loss(move)


class _Pool:
    """The draws of every round so far, so that no move brings back a mode that an earlier one made too light to meet.

    They count for each round's model by the balance heuristic (Veach & Guibas 1995).
    """

    def __init__(self) -> None:
        self.models: list[Model] = []
        self.states: list[Array] = []  # for each round, the visible slots and then the hidden ones
        self._log_shares: list[Array] = []
        self._log_partitions: list[float] = []

    def add(self, model: Model, population: Population, most: int, runner: Runner) -> None:
        picks, counts = np.unique(_chains.resample(population.log_weights, most, runner.rng), return_counts=True)
        visible = population.states[picks]
        hidden = _chains.respond(model, VISIBLE, visible, runner.rng, runner.n_threads)
        self.models.append(model)
        self.states.append(np.hstack([model.expand(visible), hidden]))
        self._log_shares.append(np.log(counts / most))
        self._log_partitions.append(population.log_partition)

    def log_weights(self) -> Array:
        """(models, draws). Each row adds up to an estimate of its model's Z."""
        biases = np.array([np.hstack([model.bias(VISIBLE), model.bias(HIDDEN)]) for model in self.models])
        tilts = np.hstack([(biases - biases[0]) @ states.T for states in self.states]).astype(float)
        return np.hstack(self._log_shares) + tilts - np.logaddexp.reduce(tilts - np.c_[self._log_partitions])


def _shifted(pool: _Pool, data: Array, weights: Array | None, runner: Runner) -> tuple[Model, float, float]:
    """The last model with the best move of its biases, the gain that this promises, and what the draws' noise would."""
    model, log_weights = pool.models[-1], pool.log_weights()[-1]
    layers = model.expand(data), _chains.respond(model, VISIBLE, data, None, runner.n_threads)
    n_visible, states = model.n_slots(VISIBLE), np.vstack(pool.states)
    states -= np.hstack([np.average(layer, 0, weights) for layer in layers])
    excess = np.split(_chains.shares(log_weights).astype(np.float32) @ states, [n_visible])
    visible, hidden = (_directions(layer, own, runner.rng) for layer, own in zip(layers, excess, strict=True))
    offsets = np.hstack([states[:, :n_visible] @ visible, states[:, n_visible:] @ hidden])
    move, gain = _best_move(offsets.astype(float), log_weights)
    model = model.copy()
    model.bias(VISIBLE)[:] += visible @ move[: visible.shape[1]]
    model.bias(HIDDEN)[:] += hidden @ move[visible.shape[1] :]
    return model, gain, len(move) / 2 / _chains.effective_size(log_weights)


def balanced(model: Model, part: Part, clues: Clues, cost: float, runner: Runner) -> tuple[Model, float]:
    """The model with its shares set, or itself if that gains nothing; and its likelihood on some of the rows."""
    n_rows = min(MOST_ROWS, MOST_CELLS // (model.n_slots(VISIBLE) + model.n_slots(HIDDEN)) + 2)
    rows, pool = part.thinned(n_rows).rows, _Pool()
    weights = part.row_weights(rows)
    data = _chains.complete(model, part.source.units(rows), runner.rng, runner.n_threads)
    data_noise = (N_DIRECTIONS + 1) * (1 / len(rows) - 1 / len(part.rows))
    with one_blas_thread:
        for n_rounds in range(1, MOST_ROUNDS + 1):
            population = _sampling.weighted(model, clues, MOST_ROWS, cost / N_ROUNDS, runner)
            pool.add(model, population, n_rows, runner)
            model, gain, noise = _shifted(pool, data, weights, runner)
            # A move that may be noise is still tried, since the next round will judge it.
            if gain < (noise + data_noise) / 2 + LARGE_GAIN * (n_rounds >= N_ROUNDS):
                break
        log_partitions = np.logaddexp.reduce(pool.log_weights(), axis=1)
    means = [np.average(_chains.log_weights(each, data, runner.n_threads), weights=weights) for each in pool.models]
    best = int(np.argmax(means - log_partitions))
    return pool.models[best], float(means[best] - log_partitions[best])
