"""Non-binary units for both the NumPy and the JAX peer. `xp` is `numpy` or `jax.numpy`."""

import math
from itertools import accumulate
from types import ModuleType

import numpy as np

from ..model import Array, Parameters

SIDES = np.array([1, -1], np.float32)[:, None, None]
# Further out, a side's tail mass underflows float32, and the other side has all the weight anyway.
FURTHEST_CUT = 8.0
SMALLEST_GAMMA = 0.05


def draw_one_hot(xp: ModuleType, inputs: Array, uniforms: Array) -> Array:
    """Categorical draws by the inverse distribution function, from one uniform for each column."""
    logits = inputs.reshape(len(inputs), -1, uniforms.shape[1])
    weights = xp.exp(logits - logits.max(axis=1, keepdims=True))
    labels = xp.arange(logits.shape[1], dtype=xp.int8)
    # Whole-array additions beat `cumsum` along so short an axis.
    *partial_sums, total = accumulate(weights[:, label] for label in range(len(labels)))
    threshold = uniforms * total
    codes = sum((partial_sum <= threshold).astype(xp.int8) for partial_sum in partial_sums)
    return (xp.expand_dims(codes, 1) == labels[:, None]).astype(xp.float32).reshape(inputs.shape)


def draw_gaussian(xp: ModuleType, parameters: Parameters, inputs: Array, normals: Array) -> Array:
    deviation = xp.exp(parameters.log_variance / 2)
    return (inputs * deviation + normals) * deviation


def updated_log_variance(xp: ModuleType, parameters: Parameters, visible: Array, rates: Array) -> Array:
    squares = xp.einsum("r,ri->i", rates, visible * visible)
    return parameters.log_variance + squares * xp.exp(-parameters.log_variance) / 2


class DReLU:
    """dReLU units given their inputs: on each side of zero, a standard normal cut off below `cut`."""

    def __init__(self, xp: ModuleType, special: ModuleType, parameters: Parameters, inputs: Array) -> None:
        self.xp, self.special, self.parameters = xp, special, parameters
        self.scale = 1 / xp.sqrt(parameters.gamma)
        self.cut = xp.minimum((parameters.theta - inputs) * (SIDES * self.scale), FURTHEST_CUT)
        self.tail = special.erfc(self.cut * math.sqrt(0.5)) / 2
        self.log_ratio = xp.log(self.tail) + self.cut * self.cut / 2  # of the tail's mass to the density
        log_mass = self.log_ratio + xp.log(self.scale)
        self.positive_share = (1 + xp.tanh((log_mass[0] - log_mass[1]) / 2)) / 2

    def draw(self, uniforms: Array) -> Array:
        """Draws for the last rows, as many as `uniforms` (2, n_rows, n_hidden) has."""
        xp, n_rows = self.xp, uniforms.shape[1]
        positive = uniforms[0] < self.positive_share[-n_rows:]
        cut, tail, scale = (
            xp.where(positive, sides[0, -n_rows:], sides[1, -n_rows:])
            for sides in (self.cut, self.tail, SIDES * self.scale)
        )
        normal = -self.special.ndtri((1 - uniforms[1]) * tail)
        return xp.maximum(normal - cut, 0) * scale

    def learn(self, rates: Array) -> tuple[Array, Parameters]:
        """The units' means, and the parameters with gamma and theta updated."""
        xp = self.xp
        shares = xp.stack([self.positive_share, 1 - self.positive_share])
        excess = xp.exp(-self.log_ratio) / math.sqrt(2 * math.pi) - self.cut
        first = shares * excess * (SIDES * self.scale)
        second = shares * (1 - self.cut * excess) * self.scale**2
        gamma = self.parameters.gamma - xp.einsum("r,srj->sj", rates, second)[:, None] / 2
        theta = self.parameters.theta - xp.einsum("r,srj->sj", rates, first)[:, None]
        updated = self.parameters._replace(gamma=xp.maximum(gamma, SMALLEST_GAMMA), theta=theta)
        return first[0] + first[1], updated
