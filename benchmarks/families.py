"""Protein families: contacts, likelihood, covariances and sequence weights, as a Markdown table.

Every model is fitted with the default schedule. Contacts are judged against the Kunitz domain's known structure.
"""

import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

import crbm
from crbm.sequences import contact_scores, read_alignment, sequence_weights

from .data import AMINO_ACIDS
from .model import Array
from .tables import print_checks

LEAST_SEPARATION = 5
N_SAMPLES = 20_000


def family(folder: Path, name: str) -> list[str]:
    return read_alignment(folder / "proteins" / f"{name}_domain_MSA.fasta").sequences


@cache
def kunitz_model(folder: Path, seed: int, **params: Any) -> tuple[crbm.RBM, list[str], float]:
    """Also gives the seconds that `fit` took."""
    sequences, start = family(folder, "Kunitz"), time.perf_counter()
    rbm = crbm.RBM(random_state=seed, **params).fit(sequences)
    return rbm, sequences, time.perf_counter() - start


authors_model = partial(kunitz_model, n_components=100, hidden="drelu", l1=0.25)  # Tubiana, Cocco and Monasson's


def likelihood(folder: Path, seed: int, **params: Any) -> str:
    rbm, sequences, seconds = authors_model(folder, seed, **params)
    per_site = rbm.score(sequences, sample_weight=sequence_weights(sequences)) / len(sequences[0])
    log_z = rbm.log_partition()
    return f"{per_site:.4f} after {seconds:.0f} s (log Z from {log_z.lower:.2f} to {log_z.upper:.2f})"


def contacts(fitted: Callable[[Path, int], tuple[crbm.RBM, list[str], float]], folder: Path, seed: int) -> str:
    rbm, sequences, seconds = fitted(folder, seed)
    touching = scipy.io.loadmat(folder / "proteins" / "Kunitz_contact_map14_extended.mat")["cm"] > 0
    pairs = np.triu_indices(len(touching), LEAST_SEPARATION)
    top = np.argsort(-contact_scores(rbm, sequences)[pairs])[: len(touching)]
    return f"{(touching | touching.T)[pairs][top].mean():.3f}, after {seconds:.0f} s"


def pair_covariances(sequences: list[str], weights: Array | None) -> Array:
    """Between each two letters at each two different sites."""
    letters = np.array(sequences).view("U1").reshape(len(sequences), -1)
    one_hot = (letters[:, :, None] == np.array(list(AMINO_ACIDS))).reshape(len(letters), -1)
    sites = np.arange(one_hot.shape[1]) // len(AMINO_ACIDS)
    return np.cov(one_hot, rowvar=False, aweights=weights)[sites[:, None] < sites]


def covariances(folder: Path, seed: int) -> str:
    """A fifth of the distinct sequences is held out, with all their copies. Each side has its own weights."""
    sequences = np.array(family(folder, "WW"))
    distinct, numbers = np.unique(sequences, return_inverse=True)
    held = (np.random.default_rng(seed).random(len(distinct)) < 0.2)[numbers]
    train, test, start = sequences[~held].tolist(), sequences[held].tolist(), time.perf_counter()
    rbm = crbm.RBM(random_state=seed).fit(train)
    seconds = time.perf_counter() - start
    target = pair_covariances(test, sequence_weights(test))
    of_samples = np.corrcoef(pair_covariances(rbm.sample(N_SAMPLES), None), target)[0, 1]
    of_training = np.corrcoef(pair_covariances(train, sequence_weights(train)), target)[0, 1]
    return f"{of_samples:.3f} / {of_training:.3f} = {of_samples / of_training:.3f}, after {seconds:.0f} s"


def weights(folder: Path, seed: int) -> str:
    """The work does not depend on the letters, so random ones will do."""
    letters = np.random.default_rng(seed).choice(list(AMINO_ACIDS), (100_000, 200))
    sequences, start = letters.view("U200").ravel().tolist(), time.perf_counter()
    sequence_weights(sequences)
    return f"{time.perf_counter() - start:.1f} s"


ROWS: dict[str, Callable[[Path, int], str]] = {
    "Kunitz, defaults: share of the top 53 pairs that are contacts": partial(contacts, kunitz_model),
    "Kunitz, 100 dReLU: the same": partial(contacts, authors_model),
    "Kunitz, 100 dReLU: likelihood per site, on the weighted training set": likelihood,
    "Kunitz, 100 dReLU: likelihood with max_time=30": partial(likelihood, max_time=30),
    "WW covariances: correlation with held-out ones, samples / training set": covariances,
    "Sequence weights of 100,000 × 200": weights,
}


if __name__ == "__main__":
    print_checks("families", __doc__, ROWS)
