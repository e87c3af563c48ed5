"""Annealed importance sampling over several routes at once, pooled region by region."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from . import _chains
from ._modes import Atlas
from ._random import draw_seed
from ._routes import Route, Walk
from ._table import cut
from ._types import Array

if TYPE_CHECKING:
    from concurrent.futures import Executor

CHAINS_PER_TASK = 256
GROWTH, MOST_ROUNDS = 3, 4
LEAST_CHAINS = 8  # on a route that is walked at all
LEAST_MASS = 0.003  # that a route must answer for to be walked again


def _walk(route: Route, start: Array | int, n_steps: int, seed: int, n_threads: int | None) -> Walk:
    return route.walk(start, n_steps, seed, n_threads)


class Runner(NamedTuple):
    """Where the walking is done. Tasks and their seeds are the same with or without an executor."""

    rng: np.random.Generator
    n_threads: int | None
    executor: Executor | None = None

    def walk(self, starts: Iterable[tuple[Route, Array | int]], n_steps: int) -> Walk:
        tasks = [
            (
                route,
                part.stop - part.start if isinstance(start, int) else start[part],
                n_steps,
                draw_seed(self.rng),
                self.n_threads,
            )
            for route, start in starts
            for part in cut(start if isinstance(start, int) else len(start), CHAINS_PER_TASK)
        ]
        walks = (self.executor.map if self.executor else map)(_walk, *zip(*tasks, strict=True))
        return Walk(*map(np.concatenate, zip(*walks, strict=True)))


class Population(NamedTuple):
    """Weighted states of the model. The weights add up to an estimate of Z."""

    states: Array
    log_weights: Array
    estimates: Array  # each chain's own, before pooling
    routes: Array
    regions: Array
    n_steps: int

    @property
    def log_partition(self) -> float:
        return _chains.log_sum_exp(self.log_weights)

    @property
    def stderr(self) -> float:
        weights = _chains.shares(self.log_weights)
        means = np.bincount(self.routes, weights) / np.maximum(np.bincount(self.routes), 1)
        return float(np.sqrt(np.square(weights - means[self.routes]).sum()))

    def allot(self, n_chains: int, n_routes: int) -> Array:
        """Chains for each route next time, by the mass that it answers for. The first route always has many."""
        masses = np.bincount(self.routes, _chains.shares(self.log_weights), n_routes)
        merits = np.where(masses > LEAST_MASS, np.sqrt(masses), 0)
        merits[0] = max(merits[0], merits[1:].sum() * (1 if masses[0] > 0.1 else 0.25))
        return np.where(merits, np.maximum(n_chains * merits / merits.sum(), LEAST_CHAINS), 0).astype(int)


def _choose_routes(estimates: Array, routes: Array, regions: Array, counts: Array) -> Array:
    """The route that answers for each region.

    A route from a mode can be very steady and still see only part of its region. So the first route, which starts
    from the whole data, keeps a region unless another finds clearly more there, or it seldom gets there.
    """
    sizes = np.zeros((regions.max() + 1, len(counts)))
    masses = np.full_like(sizes, -np.inf)
    for region, route in set(zip(regions.tolist(), routes.tolist(), strict=True)):
        own = estimates[(regions == region) & (routes == route)]
        sizes[region, route] = _chains.effective_size(own)
        masses[region, route] = _chains.log_sum_exp(own) - np.log(counts[route])
    # A mass that rests on one lucky chain can be several nats too high.
    margins = 2 / np.sqrt(np.maximum(sizes, 1)) + 5 / np.maximum(sizes, 1) ** 3
    floors = (masses - margins).max(axis=1)
    plausible = masses + 2 / np.sqrt(np.maximum(sizes, 1)) >= floors[:, None]
    plausible[:, 0] |= floors < _chains.log_sum_exp(masses[:, 0]) + np.log(3 / counts[0])  # too light to be met
    visits = np.bincount(regions[routes == 0], minlength=len(sizes))
    often = (visits >= counts[0] * _chains.shares(floors) / 3) & (sizes[:, 0] >= 2 * LEAST_CHAINS)
    # Choosing the route that most chains arrived by would count luck as mass. So while the first route is plausible,
    # the only other candidate is the region's own, and only if it holds on to its chains.
    own = np.minimum(np.arange(len(sizes)) + 1, len(counts) - 1)
    stayed = np.bincount(regions[routes == regions + 1], minlength=len(sizes))
    holds = (stayed >= np.maximum(0.85 * counts[own], 1)) & plausible[np.arange(len(sizes)), own]
    return np.where(plausible[:, 0], np.where(holds & ~often, own, 0), (sizes * plausible).argmax(axis=1))


def anneal(atlas: Atlas, counts: Array, n_steps: int, runner: Runner) -> Population:
    """Forward along every route with that many chains. Each estimates the mass of every region."""
    states, estimates = runner.walk(zip(atlas.routes, counts.tolist(), strict=True), n_steps)
    routes, regions = np.repeat(np.arange(len(counts)), counts), atlas.regions(states, runner.n_threads)
    counted = _choose_routes(estimates, routes, regions, counts)[regions] == routes
    log_weights = np.where(counted, estimates - np.log(counts[routes]), -np.inf)
    return Population(states, log_weights, estimates, routes, regions, n_steps)


def trial_counts(n_routes: int, n_chains: int) -> Array:
    return np.array([max(n_chains // 2, 1), *[2 * LEAST_CHAINS] * (n_routes - 1)])


def lengthen(atlas: Atlas, n_chains: int, n_steps: int, most_cost: float, runner: Runner) -> Iterator[Population]:
    """A short trial of every route, then ever longer walks on the good ones, for as long as `most_cost` allows."""
    n_routes, sweeps_left = len(atlas.routes), most_cost / atlas.model.sweep_cost
    population = anneal(atlas, trial_counts(n_routes, n_chains), n_steps, runner)
    for _ in range(MOST_ROUNDS):
        sweeps_left -= len(population.states) * n_steps
        counts = population.allot(n_chains, n_routes)
        affordable = int(sweeps_left / counts.sum())
        # The last round is the one that counts, so it takes all that is left.
        last = affordable < GROWTH * (1 + GROWTH) * n_steps
        n_steps = max(affordable, n_steps) if last else GROWTH * n_steps
        yield (population := anneal(atlas, counts, n_steps, runner))
        if last:
            return


def excess_going_back(atlas: Atlas, population: Population, n_chains: int, runner: Runner) -> tuple[float, float]:
    """By how much reverse AIS from the population exceeds its forward estimate, and the standard error of that."""
    chosen = np.sort(_chains.resample(population.log_weights, n_chains, runner.rng))
    routes, groups = population.routes[chosen], population.routes * max(len(atlas.modes), 1) + population.regions
    starts = [(route, population.states[chosen[routes == number]]) for number, route in enumerate(atlas.routes)]
    backward = runner.walk(starts, population.n_steps).estimates
    forward = {
        group: _chains.log_mean_exp(population.estimates[groups == group]) for group in np.unique(groups[chosen])
    }
    ratios = np.array([forward[group] for group in groups[chosen]]) - backward
    return -_chains.log_mean_exp(ratios), float(np.sqrt(max(1 / _chains.effective_size(ratios) - 1 / n_chains, 0)))
