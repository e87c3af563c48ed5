"""Pictures of a model, with matplotlib. Each function draws on `ax`, or on a new figure, and returns the axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._alphabets import PROTEIN
from ._extras import require
from ._rbm import RBM
from ._source import read
from ._table import CHUNK_CELLS
from ._types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["contacts", "filters", "history", "logo", "projection", "samples"]

_RESIDUE_COLOURS = {"C": "gold", "DE": "tab:red", "HKR": "tab:blue", "FWY": "tab:orange", "GNQST": "tab:green"}
_BASE_COLOURS = {"A": "tab:green", "C": "tab:blue", "G": "tab:orange", "TU": "tab:red"}


def _axes(ax: Axes | None, size: tuple[float, float] = (5.5, 4.5)) -> Axes:
    return require("matplotlib.pyplot").subplots(figsize=size, layout="constrained")[1] if ax is None else ax


def _evenly(n: int, total: int) -> Array:
    """Up to n indices below `total`, evenly spaced."""
    return np.linspace(0, total - 1, min(n, total)).round().astype(np.intp)


def _mosaic(rows: Array, shape: tuple[int, int] | None) -> Array:
    """Rows as images in a grid, with lines of NaN between them."""
    n_images, n_pixels = rows.shape
    height, width = shape or (math.isqrt(n_pixels),) * 2
    if height * width != n_pixels:
        raise ValueError(f"Rows of {n_pixels} values are not images of {height} × {width}. Pass shape=(height, width).")
    if not n_images:
        raise ValueError("There are no images to show.")
    across = math.ceil(math.sqrt(n_images))
    down = math.ceil(n_images / across)
    tiles = np.full((down * across, height + 1, width + 1), np.nan)
    tiles[:n_images, :height, :width] = rows.reshape(-1, height, width)
    return tiles.reshape(down, across, height + 1, -1).swapaxes(1, 2).reshape(down * (height + 1), -1)[:-1, :-1]


def _show(image: Array, ax: Axes | None, **style: Any) -> Axes:
    ax = _axes(ax, (5, 5))
    ax.imshow(image, interpolation="nearest", **style)
    ax.set_axis_off()
    return ax


def filters(rbm: RBM, n: int = 64, *, shape: tuple[int, int] | None = None, ax: Axes | None = None) -> Axes:
    """The weights of `n` hidden units, from the strongest to the weakest, as images: red where positive.

    Each has its own scale. Images are square unless `shape` gives their height and width.
    """
    if rbm.categories_:
        raise ValueError("Categorical columns have a weight for each label, so they make no image. Use logo.")
    by_strength = np.argsort(-np.linalg.norm(rbm.components_, axis=1))
    weights = rbm.components_[by_strength[_evenly(n, len(by_strength))]]
    largest = abs(weights).max(axis=1, keepdims=True)
    return _show(_mosaic(weights / np.where(largest, largest, 1), shape), ax, cmap="coolwarm", vmin=-1, vmax=1)


def samples(source: RBM | Array, n: int = 64, *, shape: tuple[int, int] | None = None, ax: Axes | None = None) -> Axes:
    """`n` new rows from a model, or the first `n` of an array, as images.

    Images are square unless `shape`, or the array's own, gives their height and width.
    """
    rows = np.asarray(source.sample(n) if isinstance(source, RBM) else source[:n])
    if rows.ndim == 3:
        _, height, width = rows.shape
        rows, shape = rows.reshape(-1, height * width), (height, width)
    if rows.dtype.kind not in "biuf" or rows.ndim != 2:
        raise ValueError("Only rows of numbers can be shown as images.")
    return _show(_mosaic(rows, shape), ax, cmap="gray")


def history(rbm: RBM, *, ax: Axes | None = None) -> Axes:
    """The log-likelihoods that training measured, against the number of updates."""
    record = rbm.history_
    if not record:
        raise ValueError("This model has no history, because it has not been trained.")
    ax, updates = _axes(ax, (5.5, 3.5)), np.array(record["updates"])
    for part in ("train", "validation"):
        scores = np.array(record[f"{part}_log_likelihood"], float)
        if (measured := np.isfinite(scores)).any():
            ax.plot(updates[measured], scores[measured], marker=".", label=part)
    ax.set(xlabel="updates", ylabel="log-likelihood (nats)")
    ax.legend()
    return ax


def _slots(rbm: RBM, X: Any, n: int) -> Array:
    """Up to n evenly spaced rows as the model sees them: scaled, one-hot, and with the mean in each gap."""
    model, source = rbm._state.model, read(X, rbm._state.schema)
    units = source.units(_evenly(n, len(source)))
    return np.where(np.isnan(units)[:, model.slots.column], model.visible_means, model.expand(units))


def _principal_axes(centred: Array) -> Array:
    """The first two, as columns, by subspace iteration: a full SVD of one-hot sequences takes many seconds."""
    basis = np.random.default_rng(0).standard_normal((centred.shape[1], 10), np.float32)
    for _ in range(10):
        basis = np.linalg.qr(centred.T @ (centred @ basis)).Q
    return basis @ np.linalg.svd(centred @ basis, full_matrices=False).Vh[:2].T


def projection(rbm: RBM, X: Any, samples: Any = None, *, n: int = 2000, ax: Axes | None = None) -> Axes:
    """Up to `n` rows of X and as many samples, on the first two principal components of X.

    A cluster that the model has missed or overfilled stands out. Samples are drawn unless given.
    """
    data = _slots(rbm, X, min(n, max(4 * CHUNK_CELLS // len(rbm.intercept_visible_), 100)))
    if min(data.shape) < 2:
        raise ValueError("A projection needs at least two rows and two columns.")
    drawn = _slots(rbm, rbm.sample(len(data)) if samples is None else samples, len(data))
    ax, mean = _axes(ax), data.mean(axis=0)
    directions = _principal_axes(data - mean)
    for rows, label, colour in ((data, "data", "black"), (drawn, "samples", "tab:red")):
        x, y = ((rows - mean) @ directions).T
        ax.scatter(x, y, s=7, alpha=0.4, linewidths=0, color=colour, label=label)
    ax.set(xlabel="principal component 1", ylabel="principal component 2")
    ax.legend(markerscale=2)
    return ax


def _glyph(letter: str) -> Any:
    """The letter's outline, stretched over the unit square."""
    font = require("matplotlib.font_manager").FontProperties(family="DejaVu Sans Mono", weight="bold")
    outline = require("matplotlib.textpath").TextPath(
        (0, 0), "\N{SQUARED MINUS}" if letter == "-" else letter, prop=font
    )
    return outline.transformed(require("matplotlib.transforms").BboxTransformFrom(outline.get_extents()))


def logo(rbm: RBM, unit: int = 0, *, ax: Axes | None = None) -> Axes:
    """One hidden unit's weights as a sequence logo: letters that excite it above the line, the others below.

    A letter's height is its weight, and a boxed minus is the gap.
    """
    letters = [str(label) for label in next(iter(rbm.categories_.values()), [])]
    if len(rbm.intercept_visible_) != rbm.n_features_in_ * len(letters):
        raise ValueError("A logo needs a model of sequences, with the same letters at each site.")
    weights = rbm.components_[unit].reshape(-1, len(letters))
    palette = _RESIDUE_COLOURS if "".join(letters) == PROTEIN else _BASE_COLOURS
    colours = [next((palette[group] for group in palette if letter in group), "dimgray") for letter in letters]
    ax, glyphs = _axes(ax, (min(2 + 0.17 * len(weights), 24), 2.8)), [_glyph(letter) for letter in letters]
    stretch = require("matplotlib.transforms").Affine2D.from_values
    outlines, faces = [], []
    for site, own in enumerate(weights):
        reached = {True: 0.0, False: 0.0}  # above and below the line; the largest letters go outermost
        for code in np.argsort(abs(own)):
            weight, start = own[code], reached[own[code] > 0]
            reached[weight > 0] += weight
            outlines.append(
                glyphs[code].transformed(stretch(0.9, 0, 0, abs(weight), site - 0.45, start + min(weight, 0)))
            )
            faces.append(colours[code])
    ax.add_collection(require("matplotlib.collections").PathCollection(outlines, facecolors=faces, linewidths=0))
    reach = 1.05 * abs(weights).sum(axis=1).max() / 2 or 1  # a site's weights sum to 0
    ax.axhline(0, color="black", linewidth=0.5)
    ax.set(xlim=(-1, len(weights)), ylim=(-reach, reach), xlabel="site", ylabel=f"weights of unit {unit}")
    ax.locator_params("x", integer=True)
    return ax


def contacts(
    scores: Array,
    truth: Array | Sequence[Sequence[bool]] | None = None,
    *,
    n: int | None = None,
    separation: int = 5,
    ax: Axes | None = None,
) -> Axes:
    """A contact map: the `n` pairs with the highest `contact_scores`, among sites at least `separation` apart.

    By default `n` is the number of sites. `truth`, a sites × sites array, shades the real contacts and tells the
    right predictions from the wrong.
    """
    scores = np.asarray(scores)
    if scores.ndim != 2 or len(scores) != scores.shape[1] or (truth is not None and np.shape(truth) != scores.shape):
        raise ValueError("scores, and truth if given, must be arrays of sites × sites, as from contact_scores.")
    ax, pairs = _axes(ax, (5, 5.2)), np.array(np.triu_indices(len(scores), separation))
    top = pairs[:, np.argsort(-scores[*pairs])[: len(scores) if n is None else n]]
    groups = [(top, "predicted", "tab:blue", "o")]
    if truth is not None:
        real = np.asarray(truth) > 0
        real = real | real.T
        ax.imshow(real, cmap="Greys", vmin=0, vmax=5, interpolation="nearest")
        groups = [(top[:, real[*top]], "right", "tab:blue", "o"), (top[:, ~real[*top]], "wrong", "tab:red", "X")]
    for sites, label, colour, marker in groups:
        size = np.clip((250 / len(scores)) ** 2, 4, 60)
        x, y = np.hstack([sites, sites[::-1]])
        ax.scatter(x, y, s=size, color=colour, marker=marker, linewidths=0, label=f"{sites.shape[1]} {label}")
    edges = -0.5, len(scores) - 0.5
    ax.set(xlim=edges, ylim=edges[::-1], xlabel="site", ylabel="site", aspect="equal")
    ax.locator_params(integer=True)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax
