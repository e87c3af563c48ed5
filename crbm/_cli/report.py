"""A model in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._rbm import RBM
from .._schema import CATEGORICAL, GAUSSIAN, KINDS, Schema

MOST_LABELS = 8  # shown for one column
MOST_COLUMNS = 100  # that get a line each; more are grouped by type


def _some(items: Sequence[object]) -> str:
    return ", ".join(map(repr, items[:MOST_LABELS])) + ", ..." * (len(items) > MOST_LABELS)


def _contents(schema: Schema, column: int) -> str:
    if schema.kinds[column] == CATEGORICAL:
        return f"{len(schema.labels[column])} labels: {_some(schema.labels[column])}"
    if schema.kinds[column] == GAUSSIAN:
        return f"mean {schema.offsets[column]:.4g}, deviation {schema.scales[column]:.4g}"
    low, high = schema.values_of(column)
    return f"{low:g} {'to' if schema.fractional[column] else 'or'} {high:g}"


def columns(rbm: RBM) -> Iterator[str]:
    """What each column was taken to be."""
    schema, kinds = rbm._state.schema, rbm.visible_
    if schema.container == "sequences":
        yield f"  {len(schema)} sites, categorical, with the letters {''.join(map(str, schema.labels[0]))}"
    elif schema.names is None or len(schema) > MOST_COLUMNS:
        for kind in KINDS:
            if names := [name for name in kinds if kinds[name] == kind]:
                yield f"  {len(names)} {kind} columns: {_some(names)}"
    else:
        width = max(len(str(name)) for name in kinds)
        for column, (name, kind) in enumerate(kinds.items()):
            yield f"  {name!s:{width}}  {kind:11}  {_contents(schema, column)}"


def model(rbm: RBM) -> Iterator[str]:
    state = rbm._state
    yield f"hidden: {len(rbm.intercept_hidden_)} {state.hidden} units"
    yield f"visible: {rbm.n_features_in_} columns"
    yield from columns(rbm)
    for name, value in rbm.settings_.items():
        yield f"{name}: {value:.4g}" if isinstance(value, float) else f"{name}: {value}"
    if scores := rbm.history_.get("train_log_likelihood"):
        yield f"log-likelihood of the training rows, as last estimated: {scores[-1]:.4f}"
    if state.training and state.training.stages:
        yield "Training was stopped before its end."
