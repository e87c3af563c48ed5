"""In-place float32 building blocks for the NumPy peer."""

import numpy as np
from scipy.linalg.blas import sgemm
from scipy.special import expit

from ..model import Array

SMALL = 600  # elements below which the number of calls matters more than vectorisation
ONE, LARGEST_EXPONENT, UINT32_RANGE = np.float32(1), np.float32(40), np.float32(2**32)


def multiply(left: Array, right: Array, out: Array) -> Array:
    """`out = left @ right`, on the same BLAS as `add_product` so that two thread pools do not compete."""
    if len(left) == 1:
        return np.dot(left, right, out=out)
    transposed = not right.flags.c_contiguous
    sgemm(1, right if transposed else right.T, left.T, 0, out.T, trans_a=transposed, overwrite_c=True)
    return out


def add_product(weights: Array, visible: Array, hidden: Array) -> None:
    """`weights += visible.T @ hidden` in one pass, which NumPy's own product cannot do."""
    sgemm(1, hidden.T, visible.T, 1, weights.T, trans_b=True, overwrite_c=True)


def sigmoid(values: Array) -> Array:
    if values.size < SMALL:
        return expit(values, out=values)
    np.negative(values, out=values)
    with np.errstate(over="ignore"):  # an infinite exponential rightly gives 0
        np.exp(values, out=values)
    values += ONE
    return np.divide(ONE, values, out=values)


def softplus_sums(values: Array) -> Array:
    """Each row's sum of softplus; many times faster than `logaddexp`, which is not vectorised."""
    terms = np.minimum(values, LARGEST_EXPONENT)
    np.log1p(np.exp(terms, out=terms), out=terms)
    return np.einsum("rj->r", np.maximum(terms, values, out=terms))


def draw_binary(random: np.random.Generator, probabilities: Array) -> Array:
    """Replaces probabilities by draws. Raw bits cost two thirds of what float32 uniforms do."""
    size = probabilities.size
    if size < 4 * SMALL:
        return np.less(random.random(probabilities.shape, np.float32), probabilities, out=probabilities)
    bits = random.bit_generator.random_raw((size + 1) // 2).view(np.uint32)[:size]
    probabilities *= UINT32_RANGE
    return np.less(bits.astype(np.float32).reshape(probabilities.shape), probabilities, out=probabilities)
