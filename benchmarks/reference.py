"""The maths in plain float64, sharing nothing with the peers that it checks."""

from itertools import product

import numpy as np
from scipy.special import expit, logsumexp

from .jobs import Job
from .model import Array, Parameters, Units, dense

# A dReLU unit is integrated on a grid, so that none of its closed forms is taken on trust.
GRID_STEP = 0.1
GRID = np.arange(-9 + GRID_STEP / 2, 9, GRID_STEP)[:, None, None]


def drelu_log_weights(parameters: Parameters, inputs: Array) -> Array:
    side = (GRID[:, 0, 0] < 0).astype(int)
    return GRID * (inputs - parameters.theta[side]) - parameters.gamma[side] * GRID**2 / 2


def choose(random: np.random.Generator, log_weights: Array, axis: int) -> Array:
    return (log_weights + random.gumbel(size=log_weights.shape)).argmax(axis)


def draw_hidden(random: np.random.Generator, parameters: Parameters, units: Units, visible: Array) -> Array:
    inputs = visible @ parameters.weights + parameters.hidden_bias
    if units.hidden == "drelu":
        return GRID.ravel()[choose(random, drelu_log_weights(parameters, inputs), axis=0)]
    return random.binomial(1, expit(inputs))


def draw_visible(random: np.random.Generator, parameters: Parameters, units: Units, hidden: Array) -> Array:
    inputs = hidden @ parameters.weights.T + parameters.visible_bias
    if units.visible == "categorical":
        return units.encode(choose(random, inputs.reshape(len(inputs), units.n_labels, -1), axis=1))
    if units.visible == "gaussian":
        variance = np.exp(parameters.log_variance)
        return random.normal(variance * inputs, np.sqrt(variance))
    return random.binomial(1, expit(inputs))


def free_energies(parameters: Parameters, units: Units, visible: Array) -> Array:
    inputs = visible @ parameters.weights + parameters.hidden_bias
    if units.hidden == "drelu":
        log_normalisers = logsumexp(drelu_log_weights(parameters, inputs), axis=0) + np.log(GRID_STEP)
    else:
        log_normalisers = np.logaddexp(0, inputs)
    energies = -visible @ parameters.visible_bias - log_normalisers.sum(axis=1)
    if units.visible == "gaussian":
        energies += visible**2 @ np.exp(-parameters.log_variance) / 2
    return energies


def float64_parameters(job: Job) -> Parameters:
    return Parameters(*(array.astype(np.float64) for array in job.parameters))


def features(job: Job) -> Array:
    parameters = float64_parameters(job)
    return expit(job.rows @ parameters.weights + parameters.hidden_bias)


def free_energy(job: Job) -> Array:
    return free_energies(float64_parameters(job), job.units, dense(job.rows))


def gibbs(job: Job) -> Array:
    random, parameters = np.random.default_rng(1), float64_parameters(job)
    visible = job.units.encode(job.start_rows())
    for _ in range(job.n_steps):
        hidden = draw_hidden(random, parameters, job.units, visible)
        visible = draw_visible(random, parameters, job.units, hidden)
    return visible


def gradient(job: Job) -> Array:
    """The PCD gradient of all parameters, flattened, for a job of one batch; by finite differences."""
    parameters, step = float64_parameters(job), 1e-6
    phases = [np.unique(rows, axis=0, return_counts=True) for rows in (job.units.encode(dense(job.rows)), gibbs(job))]

    def contrast() -> float:
        data, chains = (np.average(free_energies(parameters, job.units, v), weights=n) for v, n in phases)
        return float(chains - data)

    unmoved, slopes = contrast(), []
    for array in parameters:
        for index in np.ndindex(array.shape):
            array[index] += step
            slopes.append((contrast() - unmoved) / step)
            array[index] -= step
    return np.array(slopes)


def log_z(job: Job) -> float:
    states = np.array(list(product([0.0, 1.0], repeat=len(job.parameters.visible_bias))))
    return float(logsumexp(-free_energies(float64_parameters(job), job.units, states)))
