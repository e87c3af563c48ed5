"""A model's parameters, in the layout that the peers compute with."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

# NumPy, SciPy, JAX and PyTorch arrays pass through the same code and share no type.
Array = Any


class Parameters(NamedTuple):
    """A Gaussian unit's own energy is `v**2 / (2 * variance) - bias * v`."""

    weights: Array  # (n_inputs, n_hidden)
    visible_bias: Array  # (n_inputs,)
    hidden_bias: Array  # (n_hidden,)
    log_variance: Array  # (n_inputs,), for Gaussian visible units
    gamma: Array  # (2, 1, n_hidden), for dReLU hidden units: the positive side, then the negative
    theta: Array  # as gamma


@dataclass(frozen=True)
class Units:
    visible: str = "binary"
    hidden: str = "binary"
    n_labels: int = 0  # of each categorical column

    def encode(self, rows: Array) -> Array:
        """Rows as the weights see them. One-hot rows are label-major, so that a softmax runs on vectors."""
        if self.visible != "categorical":
            return rows
        one_hot = rows[:, None, :] == np.arange(self.n_labels)[:, None]
        return one_hot.reshape(len(rows), -1).astype(np.float32)


BINARY = Units()


def plain_parameters(weights: Array, visible_bias: Array, hidden_bias: Array) -> Parameters:
    """Float32 parameters under which Gaussian and dReLU units have variance 1."""
    sides = (2, 1, len(hidden_bias))
    arrays = weights, visible_bias, hidden_bias, np.zeros(len(visible_bias)), np.ones(sides), np.zeros(sides)
    return Parameters(*(np.ascontiguousarray(array, np.float32) for array in arrays))


def fresh_parameters(rows: Array, n_hidden: int, units: Units = BINARY) -> Parameters:
    """Where training starts: small weights, and visible biases that match the data's means."""
    bias = np.asarray(units.encode(rows).mean(axis=0)).ravel()
    if units.visible != "gaussian":
        means = bias.clip(1e-4, 1 - 1e-4)
        bias = np.log(means if units.visible == "categorical" else means / (1 - means))
    weights = np.random.default_rng(0).normal(0, 0.01, (len(bias), n_hidden))
    return plain_parameters(weights, bias, np.zeros(n_hidden))


def dense(rows: Array) -> Array:
    return rows.toarray() if scipy.sparse.issparse(rows) else rows
