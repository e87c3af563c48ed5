"""`sample`, in the user's own terms."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core, _decode, _sampling
from ._annealing import Runner
from ._frames import is_gap
from ._schema import Schema
from ._source import read
from ._state import Fitted
from ._types import Array, plain

if TYPE_CHECKING:
    from concurrent.futures import Executor


def _held_row(schema: Schema, given: dict[int, Any]) -> Array:
    """The core's columns, with NaN for those that are free."""
    cells = np.full((1, len(schema)), None, object)
    for column, value in given.items():
        if not isinstance(value, str | Real):
            raise ValueError(
                f"given holds one value for each column, but column {schema.name(column)!r} has {value!r}."
            )
        if column in schema.labels and value not in schema.labels[column]:
            raise ValueError(
                f"Column {schema.name(column)!r} has no label {value!r}. Its labels are {schema.labels[column][:30]}."
            )
        cells[0, column] = value
    source = read(cells, schema)
    source.check(_core.OUTSIDE, slice(0, 1))
    return source.units(slice(0, 1))[0]


def sample(
    fitted: Fitted,
    n: int,
    given: Mapping[Any, Any],
    beta: int,
    seed: int,
    n_threads: int | None,
    executor: Executor | None,
) -> Any:
    if not isinstance(given, Mapping):
        raise ValueError(f"given must be a dict from column to value, not {type(given).__name__}.")
    schema, runner = fitted.schema, Runner(np.random.default_rng(seed), n_threads, executor)
    values = {schema.index(name): plain(value) for name, value in given.items()}
    values = {column: value for column, value in values.items() if np.ndim(value) or not is_gap(value)}
    if schema.alphabet:
        values = {site: value.upper() if isinstance(value, str) else value for site, value in values.items()}
    held = _held_row(schema, values) if values else np.full(len(schema), np.nan, np.float32)
    units = _sampling.sample_given(fitted.model, fitted.clues, n, held, beta, runner)
    return _decode.decode(schema, units, exact=values)
