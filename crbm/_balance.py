"""Setting the shares of far-apart modes after training.

Chains that cannot cross between two modes tell training nothing about their masses. Annealed draws do, and they can
be reweighted exactly for any change of the biases. So the biases are moved along the data's main directions, to
where the likelihood is highest (Geyer & Thompson 1992).
"""

from __future__ import annotations

import numpy as np

from . import _chains, _sampling
from ._annealing import Runner
from ._batches import Part
from ._core import HIDDEN, VISIBLE
from ._model import Model
from ._state import Clues
from ._threads import one_blas_thread
from ._types import Array

N_DIRECTIONS, N_ROUNDS, MOST_ROWS, MOST_CELLS = 6, 3, 6000, 2**22
RIDGE, LONGEST_MOVE = 1e-3, 3.0


def _main_directions(rows: Array, rng: np.random.Generator) -> Array:
    centred = rows - rows.mean(axis=0)
    directions = rng.standard_normal((rows.shape[1], min(N_DIRECTIONS, *rows.shape)), np.float32)
    for _ in range(4):
        directions = np.linalg.qr(centred.T @ (centred @ directions))[0]
    return directions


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


def balanced(model: Model, part: Part, clues: Clues, cost: float, runner: Runner) -> tuple[Model, float]:
    """The model with its shares set, or itself if that gains nothing; and its likelihood on some of the rows."""
    rng, n_threads, _ = runner
    width = model.n_slots(VISIBLE) + model.n_slots(HIDDEN)
    rows = part.thinned(min(MOST_ROWS, MOST_CELLS // width + 2)).rows
    weights, data = part.row_weights(rows), _chains.complete(model, part.source.units(rows), rng, n_threads)
    best, best_score = model, -np.inf
    for round_number in range(N_ROUNDS):
        population = _sampling.weighted(model, clues, MOST_ROWS, cost / N_ROUNDS, runner)
        score = np.average(_chains.log_weights(model, data, n_threads), weights=weights) - population.log_partition
        if score < best_score - 3 * population.stderr:
            break
        best, best_score = model, score
        if round_number + 1 == N_ROUNDS:
            break
        seen = [model.expand(data), _chains.respond(model, VISIBLE, data, None, n_threads)]
        drawn = [model.expand(population.states), _chains.respond(model, VISIBLE, population.states, rng, n_threads)]
        with one_blas_thread:
            directions = [_main_directions(layer, rng) for layer in seen]
            offsets = [
                (own - np.average(layer, 0, weights)) @ along
                for own, layer, along in zip(drawn, seen, directions, strict=True)
            ]
            move, gain = _best_move(np.hstack(offsets).astype(float), population.log_weights)
            n_draws = _chains.effective_size(population.log_weights)
            if gain < len(move) / 4 * (
                1 / n_draws + 1 / len(rows) - 1 / len(part.rows)
            ):  # noise alone would promise twice this
                break
            model = model.copy()
            for side, along, own in zip(
                (VISIBLE, HIDDEN), directions, np.split(move, [directions[0].shape[1]]), strict=True
            ):
                model.bias(side)[:] += along @ own
    return best, float(best_score)
