"""From the user's data to rows that can be trained on, and a model to start from."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._batches import Part
from ._core import HIDDEN, VISIBLE
from ._defaults import Summary
from ._detect import detect_schema, plain_schema
from ._identity import identity_weights
from ._model import PRECISION_CAP, Model, blank_model
from ._params import Params, check_sample_weight
from ._random import Stream, derive_seed, draw_seed
from ._schema import BINARY, Schema
from ._source import Source, read
from ._state import Fitted, Training
from ._table import Table, as_table
from ._threads import one_blas_thread, team
from ._types import Array

WEIGHT_SPREAD = 0.01
FEW_ROWS = 200


class Totals(NamedTuple):
    """For each visible slot, the weighted sum of its values and the weight of the rows that have one."""

    sums: Array
    observed: Array
    found: int


def _total(source: Source, weights: Array | None, n_threads: int | None, tolerated: int | None = None) -> Totals:
    """One checked pass over the rows; or, with `tolerated`, an unchecked one that stops at anything else."""
    layout = blank_model(source.schema.blocks, "binary", 1)
    totals, found = np.zeros((2, layout.n_slots(VISIBLE))), 0
    for chunk in source.chunks():
        with team(n_threads, (chunk.stop - chunk.start) * layout.sweep_cost / 4) as workers:
            own = workers.add_totals(layout, source.rows(chunk), totals, None if weights is None else weights[chunk])
        found |= own
        if tolerated is None or own & _core.BAD_INDEX:
            source.check(own, chunk)
        elif own & ~tolerated:
            break
    weight = len(source) if weights is None else weights.sum(dtype=float)
    source.gap_share = float(min(totals[1].sum() / (weight or 1), 1))
    return Totals(totals[0], np.maximum(weight - totals[1], 0), found)


def _read_new(table: Table, params: Params, weights: Array | None, first_chunk: bool) -> tuple[Source, Totals]:
    visible = params.visible
    if table.container in ("array", "sparse") and isinstance(visible, str) and visible in ("auto", "binary"):
        # Most arrays are probabilities, and the pass that finds their means can also show that.
        source = Source(table, plain_schema(table))
        totals = _total(source, weights, params.n_threads, tolerated=_core.GAPS | _core.FRACTIONS)
        varied = 0 < totals.sums.sum() < totals.observed.sum()
        if not totals.found & _core.OUTSIDE and (varied or visible == "binary"):
            source.schema.fractional[:] = totals.found & _core.FRACTIONS
            return source, totals
    source = Source(table, detect_schema(table, visible, weights, first_chunk)).for_many_passes()
    return source, _total(source, weights, params.n_threads)


def _smoothed_means(totals: Totals, model: Model) -> Array:
    """As if one more row had been seen, with each kind of unit at its usual value, so that nothing is impossible."""
    unit, prior = model.slots.unit, np.zeros(len(totals.sums))
    binary = unit == _core.BINARY
    prior[binary] = np.clip((totals.sums[binary].sum() + 0.5) / (totals.observed[binary].sum() + 1), 0, 1)
    categorical = unit == _core.CATEGORICAL
    prior[categorical] = 1 / np.bincount(model.slots.column)[model.slots.column[categorical]]
    return (totals.sums + prior) / (totals.observed + 1)


def _new_model(schema: Schema, totals: Totals, params: Params, seed: int) -> Model:
    model = blank_model(schema.blocks, params.hidden, params.n_components)
    model.visible_means[:] = means = _smoothed_means(totals, model)
    # A constant column keeps unit variance, or it could buy any likelihood by narrowing.
    model.params(VISIBLE)[PRECISION_CAP, (schema.lows == schema.highs)[schema.slots.column]] = 1
    words = np.random.default_rng(seed).integers(2**64, size=model.weights.size // 8 + 1, dtype=np.uint64)
    noise = words.view(np.int8)[: model.weights.size].reshape(model.weights.shape)
    spread = WEIGHT_SPREAD * min(1, (1000 / max(noise.shape)) ** 0.5)
    np.multiply(noise | 1, np.float32(spread / 74), out=model.weights)  # odd bytes have mean 0 and deviation 74
    if model.is_discrete(HIDDEN):  # rarely active units cost no likelihood, and make row sums cheaper
        model.bias(HIDDEN)[:] = -np.clip(np.log(params.n_components / 25), 0, 3) * (params.hidden == "binary")
    hidden_means = model.means(HIDDEN, model.bias(HIDDEN)[None])[0]
    model.bias(VISIBLE)[:] = model.bias_for(means) - model.inputs(VISIBLE, hidden_means)
    return model


def _check_continues(fitted: Fitted, params: Params) -> None:
    if (fitted.model.n_slots(HIDDEN), fitted.hidden) != (params.n_components, params.hidden):
        raise ValueError(
            f"The model has {fitted.model.n_slots(HIDDEN)} {fitted.hidden} hidden units, so training cannot go on with "
            f"n_components={params.n_components} and hidden={params.hidden!r}. Use fit with warm_start=False."
        )


class Seen(NamedTuple):
    """The rows that had any weight."""

    n_rows: int = 0
    weight: float = 0.0


def _weigh(table: Table, sample_weight: Any, past: Seen, n_threads: int | None) -> tuple[Array, Array | None, Seen]:
    """The rows that have any weight, and all rows' weights, scaled to mean 1 over those and the past ones."""
    n_rows = table.matrix.shape[0]
    given = check_sample_weight(sample_weight, n_rows)
    if given is None and table.container == "sequences":
        given = identity_weights(table.matrix, n_threads=n_threads)
    if given is None and past.weight == past.n_rows:
        return np.arange(n_rows), None, Seen(past.n_rows + n_rows, past.weight + n_rows)
    given = np.ones(n_rows) if given is None else given
    rows = np.flatnonzero(given)
    with np.errstate(over="ignore"):
        seen = Seen(past.n_rows + len(rows), past.weight + float(given.sum()))
    if not 0 < seen.weight < np.inf:
        raise ValueError(
            "sample_weight is zero for every row." if not seen.weight else "sample_weight's sum overflows."
        )
    return rows, (given / seen.weight * seen.n_rows).astype(np.float32), seen


def _meet_more_data(earlier: Fitted, totals: Totals, n_past: int) -> Fitted:
    model, schema = earlier.model.copy(), earlier.schema
    if totals.found & _core.FRACTIONS:
        schema = replace(schema, fractional=~schema.has_levels & (schema.kinds == BINARY))
    if n_past:
        model.visible_means[:] = (totals.sums + (n_past + 1) * model.visible_means) / (totals.observed + n_past + 1)
    else:
        model.visible_means[:] = _smoothed_means(totals, model)
    # Biases that were started from a few rows would be slow to recover by gradient alone.
    if 0 < n_past < FEW_ROWS and earlier.training and earlier.training.started_from_data:
        model.bias(VISIBLE)[:] += model.bias_for(model.visible_means) - model.bias_for(earlier.model.visible_means)
    return replace(earlier, model=model, schema=schema)


def start(earlier: Fitted | None, X: Any, sample_weight: Any, params: Params, streaming: bool) -> tuple[Fitted, Part]:
    """The state to train from, and the rows to train on. When `streaming`, X adds to the data seen so far."""
    state = earlier.training if earlier else None
    seed = state.seed if state else draw_seed(params.random_state)
    past = Seen(state.n_rows_seen, state.weight_seen) if state and streaming else Seen()
    table = read(X, earlier.schema).table if earlier else as_table(X)
    rows, weights, seen = _weigh(table, sample_weight, past, params.n_threads)
    if earlier:
        _check_continues(earlier, params)
        source = Source(table, earlier.schema).for_many_passes()
        fitted = _meet_more_data(earlier, _total(source, weights, params.n_threads), past.n_rows)
    else:
        source, totals = _read_new(table, params, weights, streaming)
        stream = Stream(None if params.random_state is None else derive_seed(seed))
        fitted = Fitted(source.schema, params.hidden, _new_model(source.schema, totals, params, seed), stream)
    state = state or Training(seed, fitted.model.usual_hidden_means(), started_from_data=not earlier)
    state = replace(state, n_rows_seen=seen.n_rows, weight_seen=seen.weight)
    return replace(fitted, training=state), Part(source, rows, weights)


def _top_variance(model: Model, part: Part, gains: Array) -> float:
    """In a sample the size of a few batches, whose noise limits the rate just as the data's own spread does."""
    rows = part.thinned(min(400, max(2**19 // model.n_slots(VISIBLE), 8))).rows
    columns = part.source.units(rows)
    values = np.where(np.isnan(columns)[:, model.slots.column], 0, model.expand(columns) - model.visible_means)
    values *= np.sqrt(gains)
    direction = values[np.square(values).sum(axis=1).argmax()]
    with one_blas_thread:
        for _ in range(10):
            direction = values @ (direction / (np.linalg.norm(direction) or 1)) @ values / len(rows)
    return max(float(np.linalg.norm(direction)), 1e-3)


def summarise(model: Model, part: Part, gains: Array) -> Summary:
    weights = part.row_weights(part.rows)
    return Summary(
        n_rows=len(part.rows),
        effective_rows=len(part.rows) if weights is None else float(weights.sum() ** 2 / np.square(weights).sum()),
        n_weights=model.weights.size,
        real_visible=not model.is_discrete(VISIBLE),
        sweep_cost=model.sweep_cost,
        top_variance=lambda: _top_variance(model, part, gains),
    )
