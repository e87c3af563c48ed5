"""Hand-written PyTorch, in eager mode without gradients."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, softplus

from ..jobs import CORES, Job, Run
from ..model import Array, Parameters
from .shared import annealed_log_z, annealing_steps, blocks, call_on_each, phase_rates

torch.set_num_threads(CORES)
torch.set_grad_enabled(False)

Affine = Callable[[Tensor, Tensor, Tensor], Tensor]


def blas_affine(rows: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    return torch.addmm(bias, rows, weights)


def onednn_affine(rows: Tensor, weights: Tensor, bias: Tensor | None) -> Tensor:
    """The operator that `torch.compile` emits. On AMD processors it is twice as fast as MKL's product."""
    return torch.ops.mkldnn._linear_pointwise(rows, weights.T, bias, "none", [], "")


AFFINES: list[Affine] = [blas_affine]
if hasattr(torch.ops.mkldnn, "_linear_pointwise"):
    AFFINES.append(onednn_affine)


class SparseRows:
    """CSR rows whose product is `embedding_bag`, PyTorch's fastest way to sum weight rows."""

    def __init__(self, rows: Array) -> None:
        self.values = torch.from_numpy(rows.data)
        self.columns, self.offsets = (torch.from_numpy(part).long() for part in (rows.indices, rows.indptr[:-1]))

    def __matmul__(self, weights: Tensor) -> Tensor:
        return embedding_bag(self.columns, weights, self.offsets, mode="sum", per_sample_weights=self.values)


def draw(probabilities: Tensor) -> Tensor:
    """Faster than `torch.bernoulli`."""
    return torch.rand_like(probabilities).lt_(probabilities)


class Machine:
    def __init__(self, job: Job, affine: Affine) -> None:
        self.job, self.affine = job, affine
        self.weights, self.visible_bias, self.hidden_bias = map(torch.from_numpy, job.parameters[:3])

    def hidden_inputs(self, visible: Tensor) -> Tensor:
        return self.affine(visible, self.weights, self.hidden_bias)

    def hidden_means(self, visible: Tensor) -> Tensor:
        return self.hidden_inputs(visible).sigmoid_()

    def draw_visible(self, hidden: Tensor) -> Tensor:
        return draw(self.affine(hidden, self.weights.T, self.visible_bias).sigmoid_())

    def free_energies(self, visible: Tensor) -> Tensor:
        sums = [softplus(self.hidden_inputs(visible[block])).sum(1) for block in blocks(len(visible))]
        return -(visible @ self.visible_bias) - torch.cat(sums)

    def sweeps(self, visible: Tensor, n_steps: int) -> Tensor:
        for _ in range(n_steps):
            visible = self.draw_visible(draw(self.hidden_means(visible)))
        return visible

    def add_product(self, visible: Tensor, hidden: Tensor) -> None:
        if self.affine is onednn_affine:
            self.weights += onednn_affine(visible.T, hidden, None)
        else:
            self.weights.addmm_(visible.T, hidden)

    def train(self, batches: list[Array]) -> Parameters:
        job, size, rates = self.job, self.job.n_chains, torch.from_numpy(phase_rates(self.job))
        self.weights, self.visible_bias, self.hidden_bias = map(torch.tensor, job.parameters[:3])
        chain_means = self.hidden_means(torch.from_numpy(job.start_rows()))
        for batch in batches:
            chains = self.sweeps(self.draw_visible(draw(chain_means)), job.n_steps - 1)
            if job.is_sparse:
                rows, columns, column_sums = batch
                means = torch.cat([(rows @ self.weights + self.hidden_bias).sigmoid_(), self.hidden_means(chains)])
                weighted = means * rates[:, None]
                self.add_product(chains, weighted[size:])
                self.weights += columns @ weighted[:size]
                self.visible_bias += rates[0] * (column_sums - chains.sum(0))
            else:
                stacked = torch.cat([batch, chains])
                means = self.hidden_means(stacked)
                weighted = means * rates[:, None]
                self.add_product(stacked, weighted)
                self.visible_bias.addmv_(stacked.T, rates)
            self.hidden_bias += weighted.sum(0)
            chain_means = means[size:]
        return Parameters(self.weights, self.visible_bias, self.hidden_bias, *job.parameters[3:])

    def anneal(self) -> float:
        hidden = torch.zeros(self.job.n_chains, self.job.n_hidden)
        log_weights = torch.zeros(self.job.n_chains)
        for previous, beta in annealing_steps(self.job).tolist():
            inputs = self.hidden_inputs(self.draw_visible(hidden.mul_(previous)))
            before = softplus(previous * inputs)
            log_weights += softplus(inputs.mul_(beta)).sub_(before).sum(1)
            hidden = draw(inputs.sigmoid_())
        return annealed_log_z(self.job, log_weights)


def machines(job: Job) -> list[Machine]:
    return [Machine(job, affine) for affine in AFFINES]


def embed(job: Job) -> Iterator[Run]:
    machine, out = Machine(job, blas_affine), torch.empty(job.n_hidden)
    bias, weights = machine.hidden_bias, machine.weights.T
    yield call_on_each(lambda row: torch.addmv(bias, weights, row, out=out).sigmoid_(), torch.from_numpy(job.rows))


transform_row = embed


def features(job: Job) -> Iterator[Run]:
    if job.is_sparse:
        machine, rows = Machine(job, blas_affine), SparseRows(job.rows)
        yield lambda: (rows @ machine.weights).add_(machine.hidden_bias).sigmoid_()
    else:
        yield from (partial(machine.hidden_means, torch.from_numpy(job.rows)) for machine in machines(job))


def free_energy(job: Job) -> Iterator[Run]:
    if not job.is_sparse:
        yield from (partial(machine.free_energies, torch.from_numpy(job.rows)) for machine in machines(job))


def gibbs(job: Job) -> Iterator[Run]:
    start = torch.from_numpy(job.start_rows())
    yield from (partial(machine.sweeps, start, job.n_steps) for machine in machines(job))


def epoch(job: Job) -> Iterator[Run]:
    def convert(batch: Array) -> Array:
        if not job.is_sparse:
            return torch.from_numpy(batch)
        return SparseRows(batch), SparseRows(batch.T.tocsr()), torch.from_numpy(np.ravel(batch.sum(axis=0)))

    batches = [convert(batch) for batch in job.batches()]
    yield from (partial(machine.train, batches) for machine in machines(job))


def ais(job: Job) -> Iterator[Run]:
    yield from (machine.anneal for machine in machines(job))
