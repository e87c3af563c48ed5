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
LEAST_CHAINS = 8  # on a route that is walked at all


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
    """Weighted states of the model. The weights add up to an unbiased estimate of Z."""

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
        """Chains for each route next time, by the root of the mass that it found, so that light modes keep some."""
        merits = np.sqrt(np.bincount(self.routes, _chains.shares(self.log_weights), n_routes))
        merits[merits < 0.1 * merits.max()] = 0
        return np.where(merits, np.maximum(n_chains * merits / merits.sum(), LEAST_CHAINS), 0).astype(int)


def _trust(estimates: Array, routes: Array, counts: Array) -> Array:
    """How far to rely on each route for one region, from the chains that ended there: by their effective number,
    unless the route finds clearly less mass than another does, in which case it has missed some."""
    sizes, masses = np.zeros(len(counts)), np.full(len(counts), -np.inf)
    for route in np.unique(routes):
        own = estimates[routes == route]
        sizes[route], masses[route] = (
            _chains.effective_size(own),
            _chains.log_sum_exp(own) - np.log(counts[route]),
        )
    margins = 2 / np.sqrt(np.maximum(sizes, 1))
    trust = sizes * (masses + margins >= (masses - margins).max()) if len(routes) else counts
    return trust / trust.sum()


def anneal(atlas: Atlas, counts: Array, n_steps: int, runner: Runner) -> Population:
    """Forward along every route with that many chains.

    Every route gives an unbiased estimate of every region's mass, so any fixed blend of them is unbiased too.
    Each half of the chains is therefore blended as the other half advises.
    """
    states, estimates = runner.walk(zip(atlas.routes, counts.tolist(), strict=True), n_steps)
    routes, regions = np.repeat(np.arange(len(counts)), counts), atlas.regions(states, runner.n_threads)
    halves, blend = np.arange(len(states)) % 2, np.ones(len(states))
    for region, half in np.ndindex(len(atlas.modes), 2):
        own, advisers = (regions == region) & (halves == half), (regions == region) & (halves != half)
        blend[own] = _trust(estimates[advisers], routes[advisers], counts)[routes[own]]
    with np.errstate(divide="ignore"):
        log_weights = estimates + np.log(blend / counts[routes])
    return Population(states, log_weights, estimates, routes, regions, n_steps)


def lengthen(atlas: Atlas, n_chains: int, n_steps: int, most_cost: float, runner: Runner) -> Iterator[Population]:
    """A short trial of every route, then ever longer walks on the good ones, for as long as `most_cost` allows."""
    n_routes, sweeps_left = len(atlas.routes), most_cost / atlas.model.sweep_cost
    counts = np.full(n_routes, max(n_chains // n_routes, 2 * LEAST_CHAINS))
    population = anneal(atlas, counts, n_steps, runner)
    for round_number in range(8):
        sweeps_left -= counts.sum() * n_steps
        counts = population.allot(n_chains, n_routes)
        affordable = int(sweeps_left / counts.sum())
        if round_number and affordable < 1.5 * n_steps:
            return
        n_steps = max(min(3 * n_steps, affordable), n_steps)
        yield (population := anneal(atlas, counts, n_steps, runner))


def excess_going_back(atlas: Atlas, population: Population, n_chains: int, runner: Runner) -> tuple[float, float]:
    """By how much reverse AIS from the population exceeds its forward estimate, and the standard error of that."""
    chosen = np.sort(_chains.resample(population.log_weights, n_chains, runner.rng))
    routes, groups = (
        population.routes[chosen],
        population.routes * max(len(atlas.modes), 1) + population.regions,
    )
    starts = [(route, population.states[chosen[routes == number]]) for number, route in enumerate(atlas.routes)]
    backward = runner.walk(starts, population.n_steps).estimates
    forward = {
        group: _chains.log_mean_exp(population.estimates[groups == group]) for group in np.unique(groups[chosen])
    }
    ratios = np.array([forward[group] for group in groups[chosen]]) - backward
    return -_chains.log_mean_exp(ratios), float(np.sqrt(max(1 / _chains.effective_size(ratios) - 1 / n_chains, 0)))
