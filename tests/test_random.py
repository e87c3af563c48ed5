"""Random numbers are independent wherever they should be, and repeat wherever they should."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reference import assert_frequencies, assert_same_model, assert_within_error, random_bits
from scipy import stats

import crbm

WIDTH, N_ROWS = 200, 500
ZEROS = np.zeros((N_ROWS, WIDTH), np.uint8)


def coins(**params):
    """Every draw of this model is a fair coin."""
    return crbm.RBM.from_weights(np.zeros((WIDTH, WIDTH)), np.zeros(WIDTH), np.zeros(WIDTH), **params)


def assert_uncorrelated(variables):
    """Every pair of rows, by the worst correlation and by the spread of them all."""
    variables = np.reshape(variables, (len(variables), -1))
    sigmas = np.corrcoef(variables)[np.triu_indices(len(variables), 1)] * np.sqrt(variables.shape[1])
    assert abs(sigmas).max() < stats.norm.isf(1e-8 / len(sigmas))
    assert_within_error(np.mean(sigmas**2), 1, np.sqrt(2 / len(sigmas)) + 2 / variables.shape[1])


def test_chains_and_units_are_uncorrelated(kernels):
    draws = coins().gibbs(ZEROS, random_state=0)
    assert_uncorrelated(draws)
    assert_uncorrelated(draws.T)


def test_steps_and_layers_are_uncorrelated(kernels):
    rbm = coins()
    assert_uncorrelated([rbm.gibbs(ZEROS[:100], n_steps, random_state=0) for n_steps in range(1, 12)])
    assert_uncorrelated([half(ZEROS, draw=True, random_state=0) for half in (rbm.transform, rbm.inverse_transform)])


def test_neighbouring_seeds_are_uncorrelated():
    rbm, seeds = coins(), [*range(30), 2**32, 2**32 + 1, 2**64, 2**64 + 1]
    assert_uncorrelated([rbm.gibbs(ZEROS, random_state=seed) for seed in seeds])


def test_blocks_of_different_unit_types_are_uncorrelated(kernels):
    visible = dict(enumerate(["binary", "gaussian", [0, 1], [0, 1, 2]] * 37))
    rbm = crbm.RBM.from_weights(np.zeros((1, 7 * 37)), np.zeros(7 * 37), [0], visible=visible)
    draws = rbm.inverse_transform(np.zeros((4000, 1)), draw=True, random_state=0)
    assert_uncorrelated(draws.T)
    assert_uncorrelated(abs(draws[:, 1::4].T))  # normals come in pairs that share a radius


def test_no_chain_repeats_in_a_long_input():
    draws = coins().gibbs(np.broadcast_to(ZEROS[0], (70_000, WIDTH)), random_state=0)
    assert len(np.unique(np.packbits(draws[:, :64] > 0, axis=1).view(np.uint64))) == len(draws)


def test_normal_draws_are_normal_into_the_tails(kernels):
    draws = coins(hidden="gaussian").transform(np.tile(ZEROS, (10, 1)), draw=True, random_state=0)
    edges = np.r_[-np.inf, np.linspace(-4, 4, 81), np.inf]
    assert_frequencies(np.histogram(draws, edges)[0], np.diff(stats.norm.cdf(edges)))


DRAWS = {
    "transform": lambda rbm, **seed: rbm.transform(ZEROS[:20], draw=True, **seed),
    "inverse_transform": lambda rbm, **seed: rbm.inverse_transform(ZEROS[:20], draw=True, **seed),
    "gibbs": lambda rbm, **seed: rbm.gibbs(ZEROS[:20], **seed),
    "impute": lambda rbm, **seed: rbm.impute(np.full((20, WIDTH), np.nan), draw=True, **seed),
    "sample": lambda rbm, **seed: rbm.sample(20, given=dict.fromkeys(range(10, WIDTH), 0), **seed),
}


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_seeds_repeat_and_streams_move_on(draw):
    for make_seed in int, np.random.default_rng, np.random.RandomState:
        assert_array_equal(draw(coins(), random_state=make_seed(1)), draw(coins(), random_state=make_seed(1)))
    seeded, twin = coins(random_state=0), coins(random_state=0)
    first, second = draw(seeded), draw(seeded)
    assert (first != second).any()
    assert_array_equal([draw(twin), draw(twin)], [first, second])
    assert_array_equal(draw(pickle.loads(pickle.dumps(seeded))), draw(seeded))


def test_copies_of_an_unseeded_model_draw_afresh():
    saved = pickle.dumps(coins())
    assert_uncorrelated([pickle.loads(saved).gibbs(ZEROS) for _ in range(3)])


def test_the_seed_alone_decides_a_fit():
    first, again, *others = (
        crbm.RBM(4, n_iter=2, random_state=seed).fit(random_bits(50, 9)) for seed in (0, 0, 1, None, None)
    )
    assert_same_model(first, again)
    assert len({rbm.components_.tobytes() for rbm in (first, *others)}) == 4
