"""scikit-learn's `BernoulliRBM`, given float32."""

from collections.abc import Iterator

import numpy as np
from sklearn.neural_network import BernoulliRBM

from ..jobs import Job, Run
from ..model import Array
from .shared import call_on_each


def fitted(job: Job) -> BernoulliRBM:
    rbm = BernoulliRBM(job.n_hidden, random_state=0)
    weights, rbm.intercept_visible_, rbm.intercept_hidden_, *_ = job.parameters
    rbm.components_ = weights.T
    return rbm


def embed(job: Job) -> Iterator[Run]:
    yield call_on_each(fitted(job).transform, job.rows[:, None])


transform_row = embed


def features(job: Job) -> Iterator[Run]:
    rbm = fitted(job)
    yield lambda: rbm.transform(job.rows)


def free_energy(job: Job) -> Iterator[Run]:
    rbm = fitted(job)
    yield lambda: rbm._free_energy(job.rows)  # it has no public method for this


def gibbs(job: Job) -> Iterator[Run]:
    rbm, start = fitted(job), job.start_rows()

    def run() -> Array:
        visible = start
        for _ in range(job.n_steps):
            visible = rbm.gibbs(visible)
        return visible.astype(np.float32)

    yield run


def epoch(job: Job) -> Iterator[Run]:
    if job.n_steps == 1:  # it has only PCD-1
        rbm = BernoulliRBM(job.n_hidden, learning_rate=job.learning_rate, batch_size=job.n_chains, n_iter=1)
        yield lambda: rbm.fit(job.rows)
