"""Figures from the literature, on the public data sets."""

import numpy as np
import pytest

import crbm
from crbm.sequences import read_alignment, sequence_weights

LOG_PARTITION = 451.28  # of the CD25(500) model of Salakhutdinov & Murray (2008)


@pytest.fixture(scope="module")
def mnist(shared):
    with np.load(shared / "binarized_mnist.npz") as data:
        return data["train"], data["test"]


@pytest.fixture
def published_model(shared):
    with np.load(shared / "reference_rbm_mnist_cd25_500.npz") as data:
        return crbm.RBM.from_weights(data["vishid"].T, data["visbiases"].ravel(), data["hidbiases"].ravel())


def test_the_published_model_has_its_published_likelihood(kernels, published_model, mnist):
    assert (-published_model.free_energy(mnist[1]) - LOG_PARTITION).mean() == pytest.approx(-86.338, abs=0.002)


def test_the_default_estimate_finds_its_published_log_partition(published_model):
    estimate = published_model.log_partition()
    assert estimate.converged and estimate.value == pytest.approx(LOG_PARTITION, abs=0.3)


def test_twenty_hidden_units_beat_the_published_exact_likelihood(mnist):
    """Burda, Grosse & Salakhutdinov (2015) give -150.11."""
    train, test = mnist
    rbm = crbm.RBM(20, n_iter=20, random_state=0).fit(train)
    assert rbm.log_partition().method == "exact" and rbm.score(test) > -137


def test_sparse_drelu_units_come_near_the_published_likelihood_of_kunitz_domains(shared):
    """Tubiana, Cocco & Monasson (2019) give -1.377 a site, after a far longer fit. Independent sites have -1.77."""
    sequences = read_alignment(shared / "proteins" / "Kunitz_domain_MSA.fasta").sequences
    rbm = crbm.RBM(100, hidden="drelu", l1=0.25, n_iter=40, k=4, random_state=0).fit(sequences)
    log_weight = -np.average(rbm.free_energy(sequences), weights=sequence_weights(sequences))
    assert (log_weight - rbm.log_partition(n_chains=64, n_steps=100).value) / 53 > -1.41


def test_defaults_do_not_memorise_a_few_rows(shared):
    """Here a short trial flatters a weak penalty, under which a full run falls below independent pixels."""
    with np.load(shared / "density" / "ocr_letters.npz") as data:
        train, validation = np.random.default_rng(0).permutation(data["train"])[:200], data["valid"][:1000]
    rbm = crbm.RBM(random_state=0).fit(train)
    assert -rbm.free_energy(validation).mean() - rbm.log_partition(n_chains=64, n_steps=100).value > -52
