"""A fitted state as arrays and one JSON text, for files and pickles. docs/file-format.md describes it."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from . import _archive, _core, _records
from ._core import HIDDEN, VISIBLE
from ._model import GAMMA_MINUS, GAMMA_PLUS, HIDDEN_UNITS, PRECISION, Model, blank_model
from ._params import check_choice, check_labels, check_params
from ._random import Stream
from ._schema import CATEGORICAL, CONTAINERS, KINDS, LABEL_DTYPES, Schema
from ._state import Fitted, Settings, Training
from ._types import Array, Column, Label, LogPartition

FORMAT_VERSION = 1
COLUMN_ARRAYS = {
    "kinds": np.uint8,
    "offsets": float,
    "scales": float,
    "fractional": bool,
    "lows": float,
    "highs": float,
    "whole": bool,
}


class NewerFormatError(ValueError):
    pass


class Description(NamedTuple):
    """Everything that is not an array."""

    arrays: list[str]  # a zip's directory has no checksum, so damage there could hide an optional array
    hidden: str
    names: tuple[Column, ...] | None
    labels: dict[int, list[Label]]
    container: str
    dtypes: tuple[str, ...]
    settings: Settings | None
    history: dict[str, list[float]]
    log_partition: LogPartition | None
    stream_seed: int | None
    stream_position: int
    training: dict[str, Any] | None


def _under(prefix: str, arrays: dict[str, Array]) -> dict[str, Array]:
    return {prefix + name: array for name, array in arrays.items()}


def _text(content: object) -> Array:
    return np.array(json.dumps(_records.to_json(content)).encode())


def to_arrays(fitted: Fitted) -> dict[str, Array]:
    schema, training = fitted.schema, fitted.training
    arrays = fitted.model.arrays() | _under("column_", {name: getattr(schema, name) for name in COLUMN_ARRAYS})
    arrays |= {"slot_column": schema.slots.column, "slot_label": schema.slots.label}
    for number, model in enumerate(fitted.trajectory):
        arrays |= _under(f"trajectory_{number}_", model.arrays())
    if fitted.landmarks is not None:
        arrays["landmarks"] = fitted.landmarks
    scalars = {}
    for name, value in vars(training).items() if training else ():
        if isinstance(value, Model):
            arrays |= _under(f"training_{name}_", value.arrays())
        elif isinstance(value, np.ndarray):
            arrays[f"training_{name}"] = value
        elif value is not None:
            scalars[name] = value
    description = Description(
        arrays=list(arrays),
        hidden=fitted.hidden,
        names=schema.names,
        labels=schema.labels,
        container=schema.container,
        dtypes=schema.dtypes,
        settings=fitted.settings,
        history=fitted.history,
        log_partition=fitted.cache.get("log_partition"),
        stream_seed=fitted.stream.seed,
        stream_position=fitted.stream.position,
        training=scalars if training else None,
    )
    return {"crbm_format": np.array(FORMAT_VERSION), "description": _text(description), **arrays}


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _check_version(entry: Array) -> None:
    version = entry.item()
    _require(isinstance(version, int) and version >= 1, f"{version!r} is not a format's number")
    if version > FORMAT_VERSION:
        raise NewerFormatError(
            f"This model is in format {version}, and this crbm reads up to {FORMAT_VERSION}. Upgrade crbm."
        )


def _finite(arrays: Mapping[str, Array], name: str) -> Array:
    array = arrays[name]
    _require(array.dtype.char == "f" and np.isfinite(array).all(), f"{name} is not all finite float32")
    return array


def _read_schema(arrays: Mapping[str, Array], about: Description) -> Schema:
    columns: dict[str, Any] = {
        name: arrays[f"column_{name}"].astype(dtype, casting="safe") for name, dtype in COLUMN_ARRAYS.items()
    }
    labels = {column: check_labels(f"column {column}", each) for column, each in about.labels.items()}
    schema = Schema(**columns, labels=labels, names=about.names, container=about.container, dtypes=about.dtypes)
    n_columns = len(schema)
    check_choice("container", schema.container, CONTAINERS)
    _require(
        all(array.shape == (n_columns,) for array in columns.values())
        and (schema.names is None or len(schema.names) == len(set(schema.names)) == n_columns)
        and len(schema.dtypes) in (1, n_columns)
        and schema.kinds.max() < len(KINDS)
        and sorted(labels) == np.flatnonzero(schema.kinds == CATEGORICAL).tolist()
        and (np.isfinite(schema.offsets) & np.isfinite(schema.scales) & (schema.scales > 0)).all()
        and (schema.lows <= schema.highs).all()
        and np.array_equal(arrays["slot_column"], schema.slots.column),
        "its description of the columns contradicts itself",
    )
    for column, dtype in enumerate(schema.dtypes):
        is_known = column in labels if dtype in LABEL_DTYPES else np.dtype(dtype).kind in "biuf"
        _require(is_known, f"column {column} cannot have dtype {dtype!r}")
    _require(schema.alphabet is None or schema.has_one_alphabet, "its sites differ in their letters")
    return schema


def _read_model(arrays: Mapping[str, Array], prefix: str, schema: Schema, hidden: str) -> Model:
    n_hidden, n_slots = arrays[f"{prefix}components"].shape
    _require(n_slots == len(schema.slots.column), "its weights do not match its columns")
    model = blank_model(schema.blocks, hidden, n_hidden)
    model.assign({name: _finite(arrays, prefix + name) for name in model.arrays()})
    hidden_rows = {"gaussian": [PRECISION], "drelu": [GAMMA_PLUS, GAMMA_MINUS]}.get(hidden, [])
    _require(
        (model.params(VISIBLE)[PRECISION, model.slots.unit == _core.GAUSSIAN] > 0).all()
        and (model.params(HIDDEN)[hidden_rows] > 0).all(),
        "it has a real unit whose variance is not positive",
    )
    return model


def _read_training(arrays: Mapping[str, Array], scalars: dict[str, Any], schema: Schema, hidden: str) -> Training:
    values = _records.fields_from_json(Training, scalars)
    for name in _records.field_types(Training):
        if f"training_{name}" in arrays:
            values[name] = _finite(arrays, f"training_{name}").astype(np.float32, order="C")
        elif f"training_{name}_components" in arrays:
            values[name] = _read_model(arrays, f"training_{name}_", schema, hidden)
    return Training(**values)


def _check_hidden_widths(fitted: Fitted) -> None:
    shapes = {model.bias(HIDDEN).shape for model in (fitted.model, *fitted.trajectory)}
    states = [fitted.landmarks]
    if state := fitted.training:
        states += [state.chains, state.squares]
        states += [each[None] for each in (state.hidden_means, state.hidden_variances) if each is not None]
    shapes |= {each.shape[1:] for each in states if each is not None}
    _require(len(shapes) == 1, "its arrays differ in their number of hidden units")


def from_arrays(arrays: Mapping[str, Array]) -> Fitted:
    _check_version(arrays["crbm_format"])
    about = Description(**_records.fields_from_json(Description, json.loads(arrays["description"].item())))
    arrays = {name: arrays[name] for name in about.arrays}
    check_choice("hidden", hidden := about.hidden, HIDDEN_UNITS)
    _require(len(set(map(len, about.history.values()))) <= 1, "its history's lists differ in length")
    schema = _read_schema(arrays, about)
    n_checkpoints = sum(name.startswith("trajectory_") and name.endswith("_components") for name in arrays)
    fitted = Fitted(
        schema=schema,
        hidden=hidden,
        model=_read_model(arrays, "", schema, hidden),
        stream=Stream(about.stream_seed, about.stream_position),
        training=None if about.training is None else _read_training(arrays, about.training, schema, hidden),
        settings=about.settings,
        history=about.history,
        landmarks=_finite(arrays, "landmarks").astype(np.float32, order="C") if "landmarks" in arrays else None,
        trajectory=tuple(_read_model(arrays, f"trajectory_{n}_", schema, hidden) for n in range(n_checkpoints)),
    )
    _check_hidden_widths(fitted)
    if about.log_partition:
        _require(np.isfinite(about.log_partition.cautious), "its log Z is not finite")
        fitted.cache["log_partition"] = about.log_partition
    return fitted


def save(path: str | os.PathLike[str], fitted: Fitted, params: dict[str, Any]) -> None:
    """`params` are the constructor's."""
    from ._files import replacing  # which loading does not need

    if isinstance(visible := params["visible"], Mapping):  # as pairs, because JSON would turn column numbers into text
        params = params | {"visible": [(key, x if isinstance(x, str) else list(x)) for key, x in visible.items()]}
    if not isinstance(params["random_state"], int | None):  # a generator
        params = params | {"random_state": fitted.stream.seed}
    arrays: dict[str, Any] = to_arrays(fitted) | {"params": _text(params)}
    with replacing(path) as file:
        np.savez(file, **arrays)


def _read_params(entry: Array) -> dict[str, Any]:
    params = dict(json.loads(entry.item()))
    if isinstance(params["visible"], list):
        params["visible"] = dict(params["visible"])
    check_params(params)
    return params


def load(path: str | os.PathLike[str]) -> tuple[Fitted, dict[str, Any]]:
    with open(path, "rb") as file:
        try:
            archive = _archive.Reader(file)
            _check_version(archive.array("crbm_format"))  # first, since a newer file may hold anything
            arrays = {name: archive.array(name) for name in archive.names}
            return from_arrays(arrays), _read_params(arrays["params"])
        except (NewerFormatError, MemoryError):
            raise
        except Exception as error:  # a damaged zip, header or description can raise nearly anything
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise ValueError(f"{os.fspath(path)!r} is damaged, or is not a crbm model: {cause}.") from error
