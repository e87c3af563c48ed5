"""Protein, RNA and DNA families: alignments, sequence weights, contacts and the effects of mutations.

The methods are those of Tubiana, Cocco and Monasson, "Learning protein constitutive motifs from sequence data" (2019).
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from . import _files
from ._alignments import Alignment, parse_alignment
from ._alphabets import read_sequences
from ._core import CATEGORICAL, HIDDEN
from ._decode import decode
from ._identity import identity_weights
from ._model import Model
from ._params import check_threads
from ._source import read
from ._table import CHUNK_CELLS, cut
from ._types import Array

if TYPE_CHECKING:
    from ._rbm import RBM

__all__ = ["Alignment", "contact_scores", "mutation_effects", "read_alignment", "sequence_weights"]

_STEP = 0.02  # of a central difference: small beside a unit's curvature, large beside float32 rounding


def read_alignment(path: str | os.PathLike[str], *, match_only: bool = False, encoding: str = _files.UTF8) -> Alignment:
    """Read aligned FASTA, A2M, A3M or Stockholm, gzipped or not.

    Files that end in .a2m or .a3m lose their insertions, which are lower case and ".". Others keep every column,
    unless `match_only` is set: then FASTA is read as A2M, and Stockholm keeps the columns that its RF line marks.
    """
    with _files.naming(path):
        return parse_alignment(_files.read_text(path, encoding), _files.suffix(path), match_only)


def sequence_weights(sequences: Sequence[str], identity: float = 0.9, *, n_threads: int | None = None) -> Array:
    """For each sequence, 1 / the number of sequences, itself included, that share more than `identity` of its sites.

    The gap is a letter. Identical sequences always count, so `identity=1` shares a weight of 1 among duplicates.
    """
    if not 0 <= identity <= 1:
        raise ValueError(f"identity must be a fraction from 0 to 1, not {identity!r}.")
    _check_many(sequences)
    return identity_weights(read_sequences(list(sequences))[0], identity, check_threads(n_threads))


def contact_scores(rbm: RBM, sequences: Sequence[str]) -> Array:
    """How strongly the model couples each pair of sites, as a symmetric sites × sites array with a zero diagonal.

    A score is the Frobenius norm of the effective couplings between the pair's residues around `sequences`, less the
    average-product correction. Among sites at least 5 apart, the highest predict contacts in the folded structure.
    """
    _check_many(sequences)
    model, codes = rbm._state.model, _codes(rbm, sequences)
    n_sites, n_hidden = codes.shape[1], model.n_slots(HIDDEN)
    weights = model.weights.reshape(-1, n_sites, n_hidden).swapaxes(0, 1).astype(float)  # sites, letters, hidden
    # Gaps come in runs, which couples their sites strongly whether or not they touch.
    weights = weights[:, [label != "-" for label in rbm._state.schema.labels[0]]]
    weights -= weights.mean(axis=1, keepdims=True)
    weights *= np.sqrt(_hidden_variances(model, codes, identity_weights(codes, n_threads=rbm._threads)))
    slots, norms = weights.reshape(-1, n_hidden), np.zeros((n_sites, n_sites))
    for site, own in enumerate(weights[1:], 1):  # a site at a time, since all the couplings may not fit in memory
        couplings = slots[: site * len(own)] @ own.T
        norms[site, :site] = np.linalg.norm(couplings.reshape(site, -1), axis=1)
    norms += norms.T
    totals = norms.sum(axis=1)
    scores = norms - np.outer(totals, totals) / (totals.sum() or 1)
    np.fill_diagonal(scores, 0)
    return scores


def mutation_effects(rbm: RBM, sequence: str) -> Array:
    """The change in log-probability from every single substitution, as sites × letters.

    The sequence's own letters get 0, and higher is more probable. Letters are in the order of `rbm.categories_[0]`.
    """
    [codes], schema = _codes(rbm, [sequence]), rbm._state.schema
    if np.isnan(codes).any():
        site = int(np.isnan(codes).argmax())
        raise ValueError(f"Site {site} holds {sequence[site]!r}, which is not a known letter. Fill it with impute.")
    sites, n_letters = np.arange(len(codes)), len(schema.labels[0])
    mutants = np.tile(codes, (len(codes), n_letters, 1))
    mutants[sites, :, sites] = np.arange(n_letters)
    energies = rbm.free_energy(decode(schema, mutants.reshape(-1, len(codes)))).reshape(-1, n_letters)
    return energies[sites, codes.astype(int), None] - energies


def _check_many(sequences: Sequence[str]) -> None:
    if isinstance(sequences, str | Alignment) or not len(sequences):
        raise ValueError("sequences must be a list of one or more aligned strings, such as an alignment's .sequences.")


def _codes(rbm: RBM, sequences: Sequence[str]) -> Array:
    """Each letter's place in the model's alphabet, or NaN."""
    schema = rbm._state.schema
    if [block.unit for block in schema.blocks] != [CATEGORICAL]:
        raise ValueError("This needs a model of sequences, with the same letters at each site. Fit one to strings.")
    source = read(sequences, schema)
    return source.units(slice(0, len(source)))


def _hidden_variances(model: Model, codes: Array, weights: Array) -> Array:
    """Each hidden unit's variance given a sequence, averaged over them. It is the slope of the unit's mean."""
    total = np.zeros(model.n_slots(HIDDEN))
    for chunk in cut(len(codes), CHUNK_CELLS // len(model.weights)):
        missing = np.isnan(codes[chunk])[:, model.slots.column]
        inputs = model.inputs(HIDDEN, np.where(missing, model.visible_means, model.expand(codes[chunk])))
        total += weights[chunk] @ (model.means(HIDDEN, inputs + _STEP) - model.means(HIDDEN, inputs - _STEP))
    return np.maximum(total, 0) / (2 * _STEP * weights.sum())
