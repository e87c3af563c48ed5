"""The `rbms` package's categorical machine, without its training loop's logging and checkpoints."""

from collections.abc import Iterator

import torch
from rbms.potts_bernoulli.classes import PBRBM
from rbms.training.pcd import fit_batch_pcd

from ..jobs import CORES, Job, Run
from ..model import Array, Units

torch.set_num_threads(CORES)


def takes(units: Units) -> bool:
    return (units.visible, units.hidden) == ("categorical", "binary")


def machine_and_chains(job: Job) -> tuple[PBRBM, dict[str, torch.Tensor]]:
    weights, visible_bias, hidden_bias = map(torch.tensor, job.parameters[:3])
    machine = PBRBM(
        weights.view(job.units.n_labels, -1, job.n_hidden).transpose(0, 1).contiguous(),
        visible_bias.view(job.units.n_labels, -1).T.contiguous(),
        hidden_bias,
    )
    return machine, machine.init_chains(job.n_chains, start_v=torch.from_numpy(job.start_rows()))


def gibbs(job: Job) -> Iterator[Run]:
    machine, chains = machine_and_chains(job)

    def run() -> Array:
        return job.units.encode(machine.sample_state(chains=chains, n_steps=job.n_steps)["visible"].numpy())

    yield run


def epoch(job: Job) -> Iterator[Run]:
    batches, row_weights = torch.from_numpy(job.rows).float().split(job.n_chains), torch.ones(job.n_chains)

    def run() -> PBRBM:
        machine, chains = machine_and_chains(job)
        for parameter in machine.parameters():
            parameter.grad = torch.zeros_like(parameter)
        optimizer = torch.optim.SGD(machine.parameters(), lr=job.learning_rate, maximize=True)
        for batch in batches:
            chains, _ = fit_batch_pcd((batch, row_weights), chains, machine, job.n_steps, 1.0, centered=False)
            optimizer.step()
        return machine

    yield run
