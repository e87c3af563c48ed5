"""One update of every parameter, against finite differences of the exact objective."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import (
    LAYERS,
    PAIRS,
    Reference,
    TwoModes,
    assert_within_error,
    from_params,
    random_bits,
    random_model,
    with_gaps,
    zero_sum,
)
from scipy.special import expit, logsumexp

import crbm

RATE = 0.01
N_CHAINS = 12_000
ATOL = 6 * 1.5 / np.sqrt(N_CHAINS)  # the noisiest statistics have a deviation of about 1.5
VARIANCES = ("variance", "hidden_variance")
GAMMAS = ("gamma_plus", "gamma_minus")

every_pair = pytest.mark.parametrize(("visible", "hidden"), PAIRS)


def finite_differences(model, objective):
    def slope(name, index, step=1e-5):
        nudge = np.zeros_like(model.params[name])
        nudge[index] = step
        up, down = (objective(model.with_params(**{name: model.params[name] + x})) for x in (nudge, -nudge))
        return (up - down) / (2 * step)

    return {
        name: np.reshape([slope(name, index) for index in np.ndindex(values.shape)], values.shape)
        for name, values in model.params.items()
        if name not in ("offset", "scale")
    }


def log_likelihood(model, X, weights):
    """As a function of a model."""
    completions = [model.completions(row)[0] for row in X]
    rows, bounds = np.vstack(completions), np.cumsum([len(each) for each in completions])[:-1]

    def objective(model):
        log_weights = [np.logaddexp.reduce(each) for each in np.split(-model.free_energy(rows), bounds)]
        return np.average(log_weights, weights=weights) - logsumexp(-model.free_energy(states))

    states, _ = model.completions()
    return objective


def ascend(model, gradient, visible_centre=None):
    """The step, taken in the coordinates that the trainer uses: spins as 0/1 units, each less its centre."""
    p = model.params
    spin, hidden_spin = np.array([kind == "spin" for kind in model.columns])[model.slot_columns], model.hidden == "spin"
    if visible_centre is None:
        mu, lam = -1.0 * spin, np.full(len(p["c"]), -1.0 * hidden_spin)
    else:
        mu, lam = visible_centre, model.hidden_moment((p["W"] @ visible_centre + p["c"])[None])[0]
    visible_rate, hidden_rate = np.where(spin, 0.25, 1), 0.25 if hidden_spin else 1
    centred = gradient["W"] - np.outer(gradient["c"], mu) - np.outer(lam, gradient["b"])
    dW = RATE * visible_rate * hidden_rate * centred
    db, dc = RATE * visible_rate * gradient["b"] - lam @ dW, RATE * hidden_rate * gradient["c"] - dW @ mu
    moved = {name: p[name] + RATE * slope for name, slope in gradient.items()}
    # The logarithm of a precision moves by the gradient with respect to the precision.
    moved |= {name: p[name] * np.exp(RATE * gradient[name] * p[name] ** 2) for name in VARIANCES if name in p}
    moved |= {name: p[name] * np.exp(RATE * gradient[name]) for name in GAMMAS if name in p}
    return moved | zero_sum(model.columns, p["W"] + dW, p["b"] + db, p["c"] + dc)


def update_once(model, X, sample_weight=None, **params):
    settings = {"method": "pcd", "k": 8, "n_chains": N_CHAINS, "l2": 0, "l1": 0, "centered": False} | params
    rbm = from_params(model, warm_start=True, n_iter=1, batch_size=len(X), learning_rate=RATE, random_state=0)
    return Reference.of(rbm.set_params(**settings).fit(X, sample_weight=sample_weight)).params


def assert_same_step(actual, expected, atol):
    for name in expected:
        assert_allclose(actual[name] / RATE, expected[name] / RATE, rtol=0, atol=atol, err_msg=name)


def model_and_rows(visible, hidden):
    """The rows come from another model, so that the gradient is far from 0."""
    model, other = (Reference.of(random_model(LAYERS[visible], hidden, 2, spread=0.4, seed=seed)) for seed in (1, 2))
    return model, other.draw(6)


@every_pair
@pytest.mark.parametrize(
    ("method", "centered"), [("cd", False), ("cd", True), ("pcd", False), ("pcd", True), ("pt", True), ("ptt", False)]
)
def test_the_update_follows_the_weighted_likelihood(visible, hidden, method, centered):
    model, X = model_and_rows(visible, hidden)
    weights, n_copies = np.array([0, 1, 1, 2, 5, 0.5]), N_CHAINS // 3
    gradient = finite_differences(model, log_likelihood(model, X, weights))
    expected = ascend(model, gradient, np.average(model.encode(X), 0, weights) if centered else None)
    k = {"pt": 4, "ptt": 1}.get(method, 8)  # with one sweep from the data, only the swaps can give the right answer
    actual = update_once(
        model, np.tile(X, (n_copies, 1)), np.tile(weights, n_copies), method=method, centered=centered, k=k
    )
    assert_same_step(actual, expected, ATOL)


@every_pair
@pytest.mark.parametrize("method", ["cd", "pcd"])
def test_gaps_are_latent(visible, hidden, method):
    model, X = model_and_rows(visible, hidden)
    X = with_gaps(X, 0.3)
    expected = ascend(model, finite_differences(model, log_likelihood(model, X, None)))
    assert_same_step(update_once(model, np.tile(X, (N_CHAINS // 3, 1)), method=method), expected, ATOL)


@every_pair
@pytest.mark.parametrize(
    ("name", "penalties"),
    [("l2", lambda W: (W**2).sum(axis=1) / 2), ("l1", lambda W: abs(W).sum(axis=1) ** 2 / (2 * W.shape[1]))],
    ids=["l2", "l1"],
)
def test_penalties_are_on_the_public_weights_of_units_with_variance_1(visible, hidden, name, penalties):
    """The same seed with and without the penalty leaves no sampling noise in the difference."""
    model, X = model_and_rows(visible, hidden)
    p, is_real = model.params, hidden in ("gaussian", "drelu")
    strength = 0.1 if is_real else 0.5  # the core's own finite difference of the variance errs by its square
    model = model.with_params(**zero_sum(model.columns, np.sign(p["W"]) * 0.2 + p["W"], p["b"], p["c"]))
    centre = model.hidden_moment(model.hidden_inputs(X).mean(axis=0, keepdims=True))

    def variances(each):
        inputs = each.hidden_inputs(X)
        return (each.hidden_moment(inputs, 2) - 2 * centre * each.hidden_moment(inputs)).mean(axis=0)

    def objective(each):
        excess = variances(each) - variances(model) if is_real else 0
        return -strength * (penalties(each.params["W"]) * (1 + excess)).sum()

    many = np.tile(X, (100, 1))
    plain, penalised = (update_once(model, many, n_chains=10, **{name: each}) for each in (0, strength))
    expected = ascend(model, finite_differences(model, objective))
    assert_same_step({key: model.params[key] + penalised[key] - plain[key] for key in plain}, expected, 2e-3)


@pytest.mark.parametrize("k", [1, 3])
def test_one_cd_update_is_the_textbook_formula(kernels, k):
    """With one row, the change in b gives away where its chain ended."""
    model, (v0,) = Reference.of(random_model(["binary"] * 70, n_hidden=37, spread=0.3)), random_bits(1, 70)
    W, b, c = (model.params[name] for name in "Wbc")
    after = update_once(model, v0[None], method="cd", k=k)
    vk = np.round(v0 - (after["b"] - b) / RATE)
    assert set(vk) == {0, 1} and (vk != v0).any()
    p0, pk = expit(W @ v0 + c), expit(W @ vk + c)
    expected = {
        "W": W + RATE * (np.outer(p0, v0) - np.outer(pk, vk)),
        "b": b + RATE * (v0 - vk),
        "c": c + RATE * (p0 - pk),
    }
    assert_same_step(after, expected, 5e-5)


def chain_means(rbm, X):
    """Takes one tiny textbook update, and reads the mean of the chains' visible states off it."""
    before, rate = rbm.intercept_visible_, 1e-3
    rbm.set_params(batch_size=len(X), n_iter=1, learning_rate=rate, centered=False, l2=0, warm_start=True).fit(X)
    return X.mean(axis=0) - (rbm.intercept_visible_ - before) / rate


@pytest.mark.parametrize(("method", "k", "n_updates"), [("cd", 1, 2), ("cd", 2, 1), ("pcd", 1, 3), ("pcd", 2, 2)])
def test_chains_take_k_sweeps_and_only_pcd_keeps_them(method, k, n_updates):
    """Under a slowly mixing model, the mean of the chains tells how many sweeps they have had since the data."""
    W, b, c = np.full((1, 3), 2.5), np.full(3, -1.25), np.array([-3.75])
    model = Reference(["binary"] * 3, "binary", {"W": W, "b": b, "c": c})
    states, _ = model.completions()
    on = model.transform(states)
    sweep = np.c_[1 - on, on] @ [model.distribution_given_hidden(np.array([h]))[1] for h in (0, 1)]
    n_chains = 10**5
    rbm = from_params(model, method=method, k=k, n_chains=n_chains, random_state=0)
    means = [chain_means(rbm, np.zeros((n_chains, 3), np.uint8)) for _ in range(n_updates)]
    expected = np.linalg.matrix_power(sweep, k * n_updates if method == "pcd" else k)[0] @ states
    assert_within_error(means[-1], expected, 0.5 / np.sqrt(n_chains))


def test_parallel_tempering_moves_chains_between_modes_into_their_right_shares():
    truth, n_chains = TwoModes.with_share("even", 0.85, n_visible=12, n_hidden=12, strength=2.5), 2000
    rbm = crbm.RBM.from_weights(*truth.weights, method="pt", k=1, n_chains=n_chains, random_state=0)
    states, probabilities = Reference.of(rbm).distribution()
    X = 1.0 * np.array([truth.w > 0, truth.w < 0])
    assert truth.is_on(rbm.gibbs(np.tile(X, (1000, 1)), 200)).mean() < 0.55
    rbm.set_params(n_iter=150, learning_rate=1e-9, warm_start=True).fit(X)
    assert_within_error(chain_means(rbm, X), probabilities @ states, 0.5 / np.sqrt(n_chains))


def test_swaps_with_the_reservoir_of_an_older_model_leave_the_chains_true_to_the_new_one():
    X, n_chains = np.ones((1, 4)), 20_000
    rbm = random_model(["binary"] * 4, method="ptt", k=5, n_chains=n_chains, random_state=0)
    chain_means(rbm, X)
    rbm.intercept_visible_ += 0.7
    states, probabilities = Reference.of(rbm).distribution()
    assert_within_error(chain_means(rbm, X), probabilities @ states, 0.5 / np.sqrt(n_chains))


@pytest.mark.parametrize("method", ["cd", "pcd"])
@pytest.mark.parametrize("hidden", ["gaussian", "drelu"])
def test_rescaling_real_hidden_units_leaves_the_distribution_alone(hidden, method):
    rbm = random_model(LAYERS["mixed"], hidden, method=method, k=1, batch_size=100, learning_rate=1e-9, random_state=0)
    before = Reference.of(rbm)
    X = before.draw(1000)
    after = Reference.of(rbm.set_params(n_iter=200, warm_start=True).fit(X))
    assert_allclose(after.distribution()[1], before.distribution()[1], rtol=2e-4)
    inputs = after.hidden_inputs(X)
    assert_allclose(
        after.hidden_moment(inputs, 2).mean(axis=0) - after.hidden_moment(inputs).mean(axis=0) ** 2, 1, atol=0.05
    )
