"""Hand-written NumPy and SciPy."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy.sparse
import scipy.special

from ..jobs import Job, Run
from ..model import Array, Parameters, Units
from . import unit_maths
from .numpy_kernels import add_product, draw_binary, multiply, sigmoid, softplus_sums
from .shared import annealed_log_z, annealing_steps, blocks, call_on_each, phase_rates


def takes(units: Units) -> bool:
    return True


class Chains:
    """Persistent chains, and their buffers."""

    def __init__(self, job: Job, parameters: Parameters) -> None:
        self.parameters, self.units = parameters, job.units
        self.random = np.random.Generator(np.random.SFC64(0))
        self.visible = job.units.encode(job.start_rows()).copy()
        self.hidden = np.empty((job.n_chains, job.n_hidden), np.float32)

    def hidden_inputs(self) -> Array:
        multiply(self.visible, self.parameters.weights, self.hidden)
        self.hidden += self.parameters.hidden_bias
        return self.hidden

    def draw_hidden(self) -> None:
        if self.units.hidden == "drelu":
            self.draw_drelu(unit_maths.DReLU(np, scipy.special, self.parameters, self.hidden_inputs()))
        else:
            draw_binary(self.random, sigmoid(self.hidden_inputs()))

    def draw_drelu(self, units: unit_maths.DReLU) -> None:
        self.hidden = units.draw(self.random.random((2, *self.hidden.shape), np.float32))

    def draw_visible(self) -> None:
        inputs = multiply(self.hidden, self.parameters.weights.T, self.visible)
        inputs += self.parameters.visible_bias
        if self.units.visible == "categorical":
            uniforms = self.random.random((len(inputs), inputs.shape[1] // self.units.n_labels), np.float32)
            inputs[:] = unit_maths.draw_one_hot(np, inputs, uniforms)
        elif self.units.visible == "gaussian":
            normals = self.random.standard_normal(inputs.shape, np.float32)
            inputs[:] = unit_maths.draw_gaussian(np, self.parameters, inputs, normals)
        else:
            draw_binary(self.random, sigmoid(inputs))


class Trainer(Chains):
    """Stacks the batch on top of the chains, so that one product serves both phases."""

    def __init__(self, job: Job) -> None:
        super().__init__(job, Parameters(*(array.copy() for array in job.parameters)))
        self.draw_hidden()
        self.n_steps, self.rates = job.n_steps, phase_rates(job)
        self.stacked = np.concatenate([self.visible, self.visible])
        self.visible = self.stacked[job.n_chains :]
        self.inputs = np.empty((2 * job.n_chains, job.n_hidden), np.float32)

    def update(self, batch: Array) -> None:
        self.draw_visible()
        for _ in range(self.n_steps - 1):
            self.draw_hidden()
            self.draw_visible()
        weights, visible_bias, hidden_bias, log_variance, *_ = self.parameters
        size = batch.shape[0]
        if scipy.sparse.issparse(batch):
            self.inputs[:size] = batch @ weights
            multiply(self.visible, weights, self.inputs[size:])
            hidden = self.weighted_hidden_means()
            add_product(weights, self.visible, hidden[size:])
            weights += batch.T @ hidden[:size]
            visible_bias += self.rates[0] * (batch.sum(axis=0) - self.visible.sum(axis=0))
        else:
            self.stacked[:size] = batch
            multiply(self.stacked, weights, self.inputs)
            hidden = self.weighted_hidden_means()
            add_product(weights, self.stacked, hidden)
            visible_bias += np.einsum("r,ri->i", self.rates, self.stacked)
        hidden_bias += hidden.sum(axis=0)
        if self.units.visible == "gaussian":
            log_variance[:] = unit_maths.updated_log_variance(np, self.parameters, self.stacked, self.rates)

    def weighted_hidden_means(self) -> Array:
        """Also draws the chains' hidden units, which saves the next update a product."""
        self.inputs += self.parameters.hidden_bias
        if self.units.hidden == "drelu":
            units = unit_maths.DReLU(np, scipy.special, self.parameters, self.inputs)
            self.draw_drelu(units)
            means, self.parameters = units.learn(self.rates)
        else:
            means = sigmoid(self.inputs)
            self.hidden[:] = means[len(self.hidden) :]
            draw_binary(self.random, self.hidden)
        means *= self.rates[:, None]
        return means


def has_zeros_to_skip(job: Job) -> bool:
    return not job.is_sparse and np.count_nonzero(job.rows) < 0.2 * job.rows.size


def compress(rows: Array) -> Array:
    """As CSR, several times faster than SciPy's own conversion."""
    cells, width = np.flatnonzero(rows != 0), rows.shape[1]
    starts = cells.searchsorted(np.arange(0, rows.size + 1, width))
    return scipy.sparse.csr_array((rows.take(cells), cells % width, starts), shape=rows.shape)


def embed(job: Job) -> Iterator[Run]:
    weights, _, bias, *_ = job.parameters
    out = np.empty_like(bias)

    def by_product(row: Array) -> Array:
        return sigmoid(np.add(np.dot(row, weights, out=out), bias, out=out))

    def by_active_rows(row: Array) -> Array:
        active = (row != 0).nonzero()[0]
        np.dot(row.take(active), weights.take(active, axis=0), out=out)
        return sigmoid(np.add(out, bias, out=out))

    yield call_on_each(by_product, job.rows)
    if has_zeros_to_skip(job):
        yield call_on_each(by_active_rows, job.rows)


transform_row = embed


def features(job: Job) -> Iterator[Run]:
    weights, _, bias, *_ = job.parameters

    def of_rows(rows: Array) -> Array:
        out = rows @ weights
        for block in blocks(len(out)):
            sigmoid(np.add(out[block], bias, out=out[block]))
        return out

    yield lambda: of_rows(job.rows)
    if has_zeros_to_skip(job):
        yield lambda: of_rows(compress(job.rows))


def free_energy(job: Job) -> Iterator[Run]:
    weights, visible_bias, hidden_bias, *_ = job.parameters

    def of_block(rows: Array) -> Array:
        inputs = rows @ weights
        inputs += hidden_bias
        return -(rows @ visible_bias) - softplus_sums(inputs)

    yield lambda: np.concatenate([of_block(job.rows[block]) for block in blocks(job.rows.shape[0])])


def gibbs(job: Job) -> Iterator[Run]:
    def run() -> Array:
        chains = Chains(job, job.parameters)
        for _ in range(job.n_steps):
            chains.draw_hidden()
            chains.draw_visible()
        return chains.visible

    yield run


def train(job: Job, batches: list[Array]) -> Parameters:
    trainer = Trainer(job)
    for batch in batches:
        trainer.update(batch)
    return trainer.parameters


def epoch(job: Job) -> Iterator[Run]:
    yield partial(train, job, job.batches())


def ais(job: Job) -> Iterator[Run]:
    def run() -> float:
        chains, log_weights = Chains(job, job.parameters), np.zeros(job.n_chains)
        chains.hidden[:] = 0
        for previous, beta in annealing_steps(job):
            chains.draw_visible()
            inputs = chains.hidden_inputs()
            log_weights -= softplus_sums(previous * inputs)
            inputs *= beta
            log_weights += softplus_sums(inputs)
            draw_binary(chains.random, sigmoid(inputs))
            chains.hidden *= beta
        return annealed_log_z(job, log_weights)

    yield run


def exact_log_z(job: Job) -> Iterator[Run]:
    weights, visible_bias, hidden_bias, *_ = job.parameters

    def tabulate(units: slice, bias: Array) -> tuple[Array, Array]:
        """For each state of some hidden units: the exponential of the visible inputs, and the bias term."""
        count = len(hidden_bias[units])
        states = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(np.float32)
        return np.exp(states @ weights[:, units].T + bias), states @ hidden_bias[units]

    def run() -> float:
        # A state's exponentials are the product of its two parts', so only a logarithm is left per unit.
        inner_units = min(7, job.n_hidden // 2)
        inner, inner_terms = tabulate(slice(inner_units), visible_bias)
        outer, outer_terms = tabulate(slice(inner_units, None), 0)
        sums, terms = np.empty((len(outer), len(inner)), np.float32), np.empty_like(inner)
        for factors, out in zip(outer, sums, strict=True):
            np.einsum("ri->r", np.log1p(np.multiply(inner, factors, out=terms), out=terms), out=out)
        return float(scipy.special.logsumexp(sums + inner_terms + outer_terms[:, None]))

    yield run
