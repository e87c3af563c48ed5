"""A fitted state from weights that were made elsewhere."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from . import _frames, _weights
from ._alphabets import ALPHABETS
from ._core import VISIBLE
from ._model import blank_model
from ._params import Params, check_labels
from ._random import Stream, draw_seed
from ._schema import BINARY, CATEGORICAL, GAUSSIAN, KINDS, SPIN, Schema
from ._state import Fitted
from ._types import plain


def _schema_for(n_slots: int, visible: Any, categories: Mapping[Any, Any]) -> Schema:
    declared = dict(visible) if isinstance(visible, Mapping) else {}
    declared |= {name: check_labels(f"categories[{name!r}]", each) for name, each in categories.items()}
    labels = {name: list(map(plain, kind)) for name, kind in declared.items() if not isinstance(kind, str)}
    n_columns = n_slots - sum(len(each) - 1 for each in labels.values())
    named = not all(isinstance(plain(name), int) and 0 <= name < n_columns for name in declared)
    if n_columns < max(len(declared), 1) or (named and len(declared) != n_columns):
        raise ValueError(f"The columns and labels given do not add up to the {n_slots} columns of components.")
    usual = KINDS.index(visible) if isinstance(visible, str) and visible != "auto" else BINARY
    schema = Schema.uniform(usual, n_columns)
    for number, (name, kind) in enumerate(declared.items()):
        column = number if named else int(name)
        if name in labels:
            schema.labels[column], kind = labels[name], "categorical"
        schema.kinds[column] = BINARY if kind == "auto" else KINDS.index(kind)
    if (schema.kinds == CATEGORICAL).sum() > len(labels):
        raise ValueError("Categorical columns need their labels: pass categories={column: labels}.")
    schema.offsets[:], schema.scales[:] = np.where(schema.kinds == SPIN, [[-1], [2]], [[0], [1]])
    schema.fractional[:] = schema.kinds == BINARY  # the weights may have been fitted to fractions
    if not named:
        is_alignment = any(list(labels.values()) == [list(alphabet)] * n_columns for alphabet in ALPHABETS)
        return replace(schema, container="sequences") if is_alignment else schema
    library = next((name for name in _frames.LIBRARIES if name in sys.modules), "array")
    return replace(schema, names=tuple(map(plain, declared)), container=library)


def assemble(
    weights: _weights.Weights, categories: Mapping[Any, Any], unit_params: Mapping[str, Any], params: Params
) -> Fitted:
    for name, given in (("categories", categories), ("unit_params", unit_params)):
        if not isinstance(given, Mapping):
            raise ValueError(f"{name} must be a dict like a model's {name}_, not a {type(given).__name__}.")
    schema = _schema_for(np.shape(weights.components)[1], params.visible, categories)
    model = blank_model(schema.blocks, params.hidden, params.n_components)
    _weights.set_weights(model, schema, params.hidden, weights)
    _weights.set_unit_params(model, schema, params.hidden, unit_params)
    model.visible_means[:] = model.means(VISIBLE, model.bias(VISIBLE)[None])
    dtypes = np.where((schema.kinds == GAUSSIAN) & ("offset" in unit_params), "float64", "float32").tolist()
    for column in schema.labels if schema.names else ():
        dtypes[column] = "text"
    schema = replace(schema, dtypes=tuple(dtypes) if schema.names else (max(dtypes),))
    stream = Stream(None if params.random_state is None else draw_seed(params.random_state))
    return Fitted(schema, params.hidden, model, stream)
