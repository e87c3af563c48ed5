"""What a fitted model says about the user's rows: each function reads, runs one job of the core, and decodes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _decode
from ._core import HIDDEN, VISIBLE, Team
from ._random import derive_seed
from ._schema import GAUSSIAN, SPIN, Schema
from ._source import TOLERANCE, Source, read
from ._state import Fitted
from ._table import cut
from ._threads import team
from ._types import Array, Column


def _run(job: Callable[[Team, slice], int], source: Source, row_cost: float, n_threads: int | None) -> None:
    for chunk in source.chunks():
        with team(n_threads, (chunk.stop - chunk.start) * row_cost) as workers:
            found = job(workers, chunk)
        source.check(found, chunk)


def _seed_for(chunk: slice, seed: int | None) -> int | None:
    """The core numbers rows from 0 in each call, so later chunks need seeds of their own."""
    return derive_seed(seed, chunk.start) if seed is not None and chunk.start else seed


def _refuse_gaps(source: Source, method: str) -> None:
    if source.has_gaps:
        raise ValueError(
            f"{method} needs complete rows, but these have gaps (NaN) or unknown labels. "
            "Fill them with impute, or use score_samples, which sums them out."
        )


def check_out(out: Any, shape: tuple[int, ...]) -> None:
    if not (isinstance(out, np.ndarray) and out.dtype == np.float32 and out.shape == shape and out.flags.carray):
        raise ValueError(f"out must be a writable, C-contiguous float32 array of shape {shape}.")


def transform(fitted: Fitted, X: Any, out: Array | None, seed: int | None, n_threads: int | None) -> Array:
    model, source = fitted.model, read(X, fitted.schema)
    shape = len(source), model.n_slots(HIDDEN)
    if out is not None:
        check_out(out, shape)
    features = np.empty(shape, np.float32) if out is None or source.table.overlaps(out) else out

    def job(workers: Team, chunk: slice) -> int:
        return workers.respond(model, source.rows(chunk), features[chunk], VISIBLE, _seed_for(chunk, seed))

    _run(job, source, model.sweep_cost, n_threads)
    if fitted.hidden == "spin":
        features *= 2
        features -= 1
    if out is None or out is features:
        return features
    out[...] = features
    return out


def embed(fitted: Fitted, row: Any, out: Array | None) -> Array:
    """For the rows that the direct way declines."""
    if hasattr(row, "iloc") and row.ndim == 1:
        rows = row.to_frame().T
    elif hasattr(row, "tocsr") and row.shape[:-1] in ((), (1,)):
        rows = row.reshape(1, -1)
    elif isinstance(row, str) or np.ndim(row) == 1:
        rows = np.asanyarray(row)[None] if hasattr(row, "__array__") else [row]
    else:
        raise ValueError(f"embed takes one 1-D row, but got shape {np.shape(row)}. Use transform for many rows.")
    features = transform(fitted, rows, None, None, 1)[0]
    if out is None:
        return features
    check_out(out, features.shape)
    out[...] = features
    return out


def _read_hidden(fitted: Fitted, H: Any) -> Source:
    source = read(H, fitted.hidden_schema, "H")
    source.takes_means = True
    return source


def inverse_transform(fitted: Fitted, H: Any, seed: int | None, n_threads: int | None) -> Any:
    model, source = fitted.model, _read_hidden(fitted, H)
    units = np.empty((len(source), len(fitted.schema)), np.float32)

    def job(workers: Team, chunk: slice) -> int:
        return workers.respond(model, source.rows(chunk), units[chunk], HIDDEN, _seed_for(chunk, seed))

    _run(job, source, model.sweep_cost, n_threads)
    _refuse_gaps(source, "inverse_transform")
    return _decode.decode(fitted.schema, units, means=seed is None)


def log_weights(fitted: Fitted, source: Source, n_threads: int | None) -> Array:
    """The core's -F(v), which is NaN for a row with gaps."""
    model, out = fitted.model, np.empty(len(source))

    def job(workers: Team, chunk: slice) -> int:
        return workers.log_weights(model, source.rows(chunk), out[chunk])

    _run(job, source, model.sweep_cost, n_threads)
    return out


def free_energy(fitted: Fitted, V: Any, n_threads: int | None) -> Array:
    source = read(V, fitted.schema, "V")
    out = log_weights(fitted, source, n_threads)
    _refuse_gaps(source, "free_energy")
    return fitted.energy_shift - out


def energy(fitted: Fitted, V: Any, H: Any, n_threads: int | None) -> Array:
    model, visible, hidden = fitted.model, read(V, fitted.schema, "V"), _read_hidden(fitted, H)
    if len(visible) != len(hidden):
        raise ValueError(f"V has {len(visible)} rows and H has {len(hidden)}, but they must pair up.")
    out = np.empty(len(visible))
    for chunk in cut(len(out), min(visible.chunk_rows, hidden.chunk_rows)):
        with team(n_threads, (chunk.stop - chunk.start) * model.sweep_cost) as workers:
            found = workers.log_weights(model, visible.rows(chunk), out[chunk], hidden.rows(chunk))
        visible.check(found, chunk)
        hidden.check(found, chunk)
    _refuse_gaps(visible, "energy")
    return fitted.energy_shift - out


def pseudo_log_likelihood(fitted: Fitted, X: Any, n_threads: int | None) -> Array:
    model, source = fitted.model, read(X, fitted.schema)
    out = np.empty(len(source))

    def job(workers: Team, chunk: slice) -> int:
        return workers.pseudo_log_likelihood(model, source.rows(chunk), out[chunk])

    _run(job, source, 50 * model.sweep_cost, n_threads)
    if source.has_unknown_labels:
        for chunk in source.chunks():
            out[chunk][source.unknown_labels(source.cells(chunk)).any(axis=1)] = -np.inf
        source.has_gaps = bool(np.isnan(out).any())
    _refuse_gaps(source, "pseudo_log_likelihood")
    return out - fitted.schema.log_scales.sum()


def gibbs(fitted: Fitted, V: Any, n_steps: int, seed: int, n_threads: int | None) -> Any:
    model, source = fitted.model, read(V, fitted.schema, "V")
    units = np.empty((len(source), len(fitted.schema)), np.float32)

    def job(workers: Team, chunk: slice) -> int:
        return workers.walk(model, source.rows(chunk), units[chunk], n_steps, _seed_for(chunk, seed) or 0)

    # A lone chain has nothing to share.
    _run(job, source, n_steps * model.sweep_cost, n_threads if len(source) >= 16 else 1)
    _refuse_gaps(source, "gibbs")
    return _decode.decode_like(V, source, units)


def _best_guesses(schema: Schema, given: Array, means: Array) -> Array:
    """A binary gap takes its likelier value, except in a row of fractions, where its probability is a value too."""
    binary = schema.kinds[schema.order] <= SPIN
    has_fractions = (binary & (abs(given - 0.5) < 0.5 - TOLERANCE)).any(axis=1, keepdims=True)
    return np.where(binary & ~(has_fractions & schema.fractional[schema.order]), means.round(), means)


def impute(fitted: Fitted, X: Any, seed: int | None, n_threads: int | None) -> Any:
    model, schema, source = fitted.model, fitted.schema, read(X, fitted.schema)
    incomplete = np.flatnonzero(np.isnan(log_weights(fitted, source, n_threads)))
    gaps = [(np.empty(0, int), np.empty(0, int), np.empty(0, np.float32))]
    for part in cut(len(incomplete), source.dense_chunk_rows // 4):
        picks = incomplete[part]
        units = np.empty((len(picks), len(schema)), np.float32)
        with team(n_threads, 20 * len(picks) * model.sweep_cost) as workers:
            workers.impute(model, source.rows(picks), units, _seed_for(part, seed))
        if seed is None:
            units = _best_guesses(schema, source.units(picks), units)
        rows, columns = np.nonzero(np.isnan(source.cells(picks)))  # an unknown label stays as it is
        gaps.append((picks[rows], columns, units[rows, schema.places[columns]]))
    return _decode.fill_gaps(X, source, *map(np.concatenate, zip(*gaps, strict=True)))


def conditional(fitted: Fitted, X: Any, name: Column, n_threads: int | None) -> Array:
    model, schema = fitted.model, fitted.schema
    column = schema.index(name)
    if schema.kinds[column] == GAUSSIAN:
        raise ValueError(f"Column {name!r} is Gaussian, so it has no labels to give probabilities for. Use impute.")
    source = read(X, schema, absent=schema.name(column))
    out = np.empty((len(source), len(schema.values_of(column))))

    def job(workers: Team, chunk: slice) -> int:
        return workers.column_log_weights(model, source.rows(chunk), out[chunk], int(schema.places[column]))

    _run(job, source, 2 * model.sweep_cost, n_threads)
    odds = np.exp(out - out.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
