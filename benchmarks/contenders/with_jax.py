"""Hand-written JAX: each job is one compiled function, with `scan` for its loops."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import jax.scipy.special
import numpy as np

from ..jobs import Job, Run
from ..model import BINARY, Array, Parameters, Units
from . import unit_maths
from .shared import annealed_log_z, annealing_steps, call_on_each, phase_rates

jax.config.update("jax_cpu_enable_async_dispatch", False)


def takes(units: Units) -> bool:
    return True


class SparseBatch(NamedTuple):
    """Coordinates of non-zero cells, padded with zero values to the same length for every batch."""

    values: Array
    rows: Array
    columns: Array


def pack(batches: list[Array]) -> SparseBatch:
    longest = max(batch.nnz for batch in batches)
    cells = [(batch.data, *batch.tocoo().coords) for batch in batches]
    padded = [[np.pad(part, (longest - len(part), 0)) for part in batch] for batch in cells]
    return SparseBatch(*map(np.stack, zip(*padded, strict=True)))


def fastest_key() -> Array:
    """In these loops Philox is the fastest generator, and RBG by far the slowest."""
    try:
        return jax.random.key(0, impl="philox2x32")
    except ValueError:  # older releases have no Philox
        return jax.random.key(0, impl="threefry2x32")


def on_device(function: Callable[..., Any], *arrays: Any, **static: Any) -> Run:
    arguments = jax.device_put(arrays)
    return lambda: jax.block_until_ready(function(*arguments, **static))


def draw_binary(key: Array, probabilities: Array) -> Array:
    return (jax.random.uniform(key, probabilities.shape) < probabilities).astype(jnp.float32)


def hidden_inputs(parameters: Parameters, visible: Array) -> Array:
    return visible @ parameters.weights + parameters.hidden_bias


def draw_hidden(key: Array, parameters: Parameters, units: Units, visible: Array) -> Array:
    inputs = hidden_inputs(parameters, visible)
    if units.hidden == "drelu":
        uniforms = jax.random.uniform(key, (2, *inputs.shape))
        return unit_maths.DReLU(jnp, jax.scipy.special, parameters, inputs).draw(uniforms)
    return draw_binary(key, jax.nn.sigmoid(inputs))


def draw_visible(key: Array, parameters: Parameters, units: Units, hidden: Array) -> Array:
    # Not `@ weights.T`: XLA would transpose the weights again in every sweep.
    inputs = jnp.inner(hidden, parameters.weights) + parameters.visible_bias
    if units.visible == "categorical":
        uniforms = jax.random.uniform(key, (len(inputs), inputs.shape[1] // units.n_labels))
        return unit_maths.draw_one_hot(jnp, inputs, uniforms)
    if units.visible == "gaussian":
        return unit_maths.draw_gaussian(jnp, parameters, inputs, jax.random.normal(key, inputs.shape))
    return draw_binary(key, jax.nn.sigmoid(inputs))


@jax.jit
def hidden_means(parameters: Parameters, visible: Array) -> Array:
    return jax.nn.sigmoid(hidden_inputs(parameters, visible))


@jax.jit
def free_energies(parameters: Parameters, visible: Array) -> Array:
    return -(visible @ parameters.visible_bias) - jax.nn.softplus(hidden_inputs(parameters, visible)).sum(1)


@partial(jax.jit, static_argnames=["units", "n_steps"])
def sweeps(key: Array, parameters: Parameters, visible: Array, units: Units, n_steps: int) -> Array:
    def sweep(visible: Array, keys: Array) -> tuple[Array, None]:
        return draw_visible(keys[1], parameters, units, draw_hidden(keys[0], parameters, units, visible)), None

    return jax.lax.scan(sweep, visible, jax.random.split(key, (n_steps, 2)))[0] if n_steps else visible


def learn_hidden(
    key: Array, parameters: Parameters, units: Units, inputs: Array, rates: Array
) -> tuple[Array, Array, Parameters]:
    """From stacked inputs: the means times the rates, the chains' next draw, and the hidden layer updated."""
    n_chains = len(inputs) // 2
    if units.hidden == "drelu":
        layer = unit_maths.DReLU(jnp, jax.scipy.special, parameters, inputs)
        drawn = layer.draw(jax.random.uniform(key, (2, n_chains, inputs.shape[1])))
        means, parameters = layer.learn(rates)
    else:
        means = jax.nn.sigmoid(inputs)
        drawn = draw_binary(key, means[n_chains:])
    weighted = means * rates[:, None]
    return weighted, drawn, parameters._replace(hidden_bias=parameters.hidden_bias + weighted.sum(0))


@partial(jax.jit, static_argnames=["units", "n_steps"])
def train(
    key: Array, parameters: Parameters, start: Array, batches: Any, rates: Array, units: Units, n_steps: int
) -> Parameters:
    size = len(start)

    def update(state: tuple[Parameters, Array], step: tuple[Any, Array]) -> tuple[Any, None]:
        (parameters, hidden), (batch, keys) = state, step
        chains = draw_visible(keys[0], parameters, units, hidden)
        chains = sweeps(keys[1], parameters, chains, units, n_steps - 1)
        weights, visible_bias, hidden_bias, *_ = parameters
        if isinstance(batch, SparseBatch):
            terms = weights[batch.columns] * batch.values[:, None]
            data_inputs = jax.ops.segment_sum(terms, batch.rows, size, indices_are_sorted=True)
            inputs = jnp.concatenate([data_inputs, chains @ weights]) + hidden_bias
            weighted, hidden, parameters = learn_hidden(keys[2], parameters, units, inputs, rates)
            weights += chains.T @ weighted[size:]
            weights = weights.at[batch.columns].add(weighted[batch.rows] * batch.values[:, None])
            visible_bias = (visible_bias + rates[size:] @ chains).at[batch.columns].add(rates[0] * batch.values)
        else:
            stacked = jnp.concatenate([batch, chains])
            inputs = hidden_inputs(parameters, stacked)
            weighted, hidden, parameters = learn_hidden(keys[2], parameters, units, inputs, rates)
            weights += stacked.T @ weighted
            visible_bias += rates @ stacked
            if units.visible == "gaussian":
                log_variance = unit_maths.updated_log_variance(jnp, parameters, stacked, rates)
                parameters = parameters._replace(log_variance=log_variance)
        return (parameters._replace(weights=weights, visible_bias=visible_bias), hidden), None

    first_key, key = jax.random.split(key)
    keys = jax.random.split(key, (len(jax.tree.leaves(batches)[0]), 3))
    hidden = draw_hidden(first_key, parameters, units, start)
    return jax.lax.scan(update, (parameters, hidden), (batches, keys))[0][0]


@partial(jax.jit, static_argnames=["n_chains"])
def anneal(key: Array, parameters: Parameters, steps: Array, n_chains: int) -> Array:
    def sweep(state: tuple[Array, Array], step: tuple[Array, Array]) -> tuple[Any, None]:
        (hidden, log_weights), ((previous, beta), keys) = state, step
        inputs = hidden_inputs(parameters, draw_visible(keys[0], parameters, BINARY, previous * hidden))
        log_weights += (jax.nn.softplus(beta * inputs) - jax.nn.softplus(previous * inputs)).sum(1)
        return (draw_binary(keys[1], jax.nn.sigmoid(beta * inputs)), log_weights), None

    start = jnp.zeros((n_chains, len(parameters.hidden_bias))), jnp.zeros(n_chains)
    return jax.lax.scan(sweep, start, (steps, jax.random.split(key, (len(steps), 2))))[0][1]


def embed(job: Job) -> Iterator[Run]:
    parameters = jax.device_put(job.parameters)
    yield call_on_each(lambda row: np.asarray(hidden_means(parameters, row)), job.rows)


transform_row = embed


def features(job: Job) -> Iterator[Run]:
    if not job.is_sparse:
        yield on_device(hidden_means, job.parameters, job.rows)


def free_energy(job: Job) -> Iterator[Run]:
    if not job.is_sparse:
        yield on_device(free_energies, job.parameters, job.rows)


def gibbs(job: Job) -> Iterator[Run]:
    start = job.units.encode(job.start_rows())
    if job.n_chains == 1 and job.units == BINARY:
        start = start[0]  # XLA's products are much faster on a vector than on a one-row matrix
    yield on_device(sweeps, fastest_key(), job.parameters, start, units=job.units, n_steps=job.n_steps)


def epoch(job: Job) -> Iterator[Run]:
    batches = pack(job.batches()) if job.is_sparse else np.stack(job.batches())
    arrays = job.parameters, job.units.encode(job.start_rows()), batches, phase_rates(job)
    yield on_device(train, fastest_key(), *arrays, units=job.units, n_steps=job.n_steps)


def ais(job: Job) -> Iterator[Run]:
    run = on_device(anneal, fastest_key(), job.parameters, annealing_steps(job), n_chains=job.n_chains)
    yield lambda: annealed_log_z(job, run())
