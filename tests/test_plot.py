"""What each plot puts on its axes."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure

import crbm
from crbm import plot


@pytest.fixture
def ax():
    axes = Figure().subplots()
    yield axes
    axes.figure.draw_without_rendering()


@pytest.fixture(scope="module")
def family():
    return ["".join(row) for row in np.random.default_rng(0).choice(list("ACGTN"), (60, 6))]


@pytest.fixture(scope="module")
def family_model(family):
    return crbm.RBM(3, n_iter=20, random_state=0).fit(family)


def test_filters_show_the_strongest_unit_first_and_zero_weights_as_zero(ax):
    rbm = crbm.RBM.from_weights([np.zeros(6), np.arange(6) - 4], np.zeros(6), np.zeros(2))
    assert plot.filters(rbm, shape=(2, 3), ax=ax) is ax
    expected = [[-1, -0.75, -0.5, np.nan, 0, 0, 0], [-0.25, 0, 0.25, np.nan, 0, 0, 0]]
    assert np.array_equal(ax.images[0].get_array().filled(np.nan), expected, equal_nan=True)


def test_samples_come_from_a_model_or_an_array(ax):
    rbm = crbm.RBM.from_weights(np.zeros((1, 4)), [30, -30, -30, 30], [0])
    assert np.array_equal(plot.samples(rbm, 1, ax=ax).images[0].get_array(), np.eye(2))
    assert plot.samples(np.ones((5, 4)), 3, ax=ax).images[1].get_array().sum() == 12
    assert plot.samples(np.ones((1, 2, 3)), ax=ax).images[2].get_array().shape == (2, 3)


def test_history_makes_its_own_figure(family_model):
    plt.switch_backend("agg")
    ax = plot.history(family_model)
    plt.close(ax.figure)
    [line] = ax.lines
    assert line.get_ydata().tolist() == family_model.history_["train_log_likelihood"]


def test_projection_is_onto_the_principal_components(ax):
    X = (np.random.default_rng(0).random((200, 30)) < np.repeat([[0.2], [0.8]], 100, axis=0)).astype(float)
    X[::2, :8] = 0
    plot.projection(crbm.RBM(2, n_iter=1).fit(X), X, X[:5], ax=ax)
    data, drawn = (points.get_offsets() for points in ax.collections)
    u, s, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    assert np.allclose(abs(data), abs(u * s)[:, :2], atol=1e-3)
    assert np.allclose(drawn, data[:5], atol=1e-5)


def test_projection_takes_sequences_with_unknown_letters(ax, family, family_model):
    plot.projection(family_model, family, ax=ax)
    assert [np.isfinite(points.get_offsets()).sum() for points in ax.collections] == [120, 120]


def test_logo_letters_are_as_tall_as_their_weights(ax, family_model):
    boxes = [outline.get_extents() for outline in plot.logo(family_model, 1, ax=ax).collections[0].get_paths()]
    heights = np.reshape([box.height * np.sign(box.y0 + box.y1) for box in boxes], (6, 5))
    assert np.allclose(np.sort(heights), np.sort(family_model.components_[1].reshape(6, 5)), atol=1e-6)


def test_contacts_skip_neighbours_and_tell_right_from_wrong(ax):
    scores, truth = np.zeros((10, 10)), np.zeros((10, 10))
    scores[0, 4], scores[0, 5], scores[2, 9], truth[9, 2] = 3, 2, 1, 1
    right, wrong = plot.contacts(scores + scores.T, truth, n=2, ax=ax).collections
    assert right.get_offsets().tolist() == [[2, 9], [9, 2]]
    assert wrong.get_offsets().tolist() == [[0, 5], [5, 0]]


def test_misuse_is_explained(family_model):
    rbm = crbm.RBM.from_weights(np.zeros((1, 6)), np.zeros(6), [0])
    for function, argument, message in [
        (plot.filters, rbm, "Pass shape"),
        (plot.filters, family_model, "Use logo"),
        (plot.samples, family_model, "rows of numbers"),
        (plot.logo, rbm, "model of sequences"),
        (plot.history, rbm, "not been trained"),
        (plot.contacts, np.zeros((2, 3)), "sites × sites"),
    ]:
        with pytest.raises(ValueError, match=message):
            function(argument)
