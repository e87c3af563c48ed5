"""The saved file: arrays and one JSON text in an .npz, with no pickle. docs/file-format.md describes it."""

from __future__ import annotations

import json
import math
import os
import zipfile
from dataclasses import fields, replace
from typing import Any

import numpy as np

from ._core import HIDDEN
from ._model import Model, blank_model
from ._random import Stream
from ._schema import CATEGORICAL, KINDS, Schema
from ._state import Fitted, Settings, Stage, Training
from ._types import Array, LogPartition

FORMAT_VERSION = 1
MOST_EXPANSION = 100  # of a file that someone has compressed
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


def _under(prefix: str, arrays: dict[str, Array]) -> dict[str, Array]:
    return {prefix + name: array for name, array in arrays.items()}


def _text(content: object) -> Array:
    return np.array(json.dumps(content).encode())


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
        else:
            scalars[name] = value
    description = {
        "hidden": fitted.hidden,
        "names": schema.names,
        "labels": schema.labels,
        "container": schema.container,
        "dtypes": schema.dtypes,
        "settings": fitted.settings,
        "history": fitted.history,
        "log_partition": fitted.cache.get("log_partition"),
        "stream": [fitted.stream.seed, fitted.stream.position],
        "training": scalars,
    }
    return {"crbm_format": np.array(FORMAT_VERSION), "description": _text(description), **arrays}


def _read_schema(arrays: dict[str, Array], description: dict[str, Any]) -> Schema:
    columns: dict[str, Any] = {name: arrays[f"column_{name}"].astype(dtype) for name, dtype in COLUMN_ARRAYS.items()}
    labels = {int(column): list(each) for column, each in description["labels"].items()}
    names = description["names"] and tuple(description["names"])
    schema = Schema(
        **columns,
        labels=labels,
        names=names,
        container=description["container"],
        dtypes=tuple(description["dtypes"]),
    )
    if not (
        all(array.shape == (len(names or schema),) for array in columns.values())
        and schema.kinds.max() < len(KINDS)
        and sorted(labels) == np.flatnonzero(schema.kinds == CATEGORICAL).tolist()
        and (np.isfinite(schema.offsets) & np.isfinite(schema.scales) & (schema.scales > 0)).all()
    ):
        raise ValueError("its description of the columns contradicts itself")
    return schema


def _read_model(arrays: dict[str, Array], prefix: str, schema: Schema, hidden: str) -> Model:
    n_hidden, n_slots = arrays[f"{prefix}components"].shape
    if n_slots != len(schema.slots.column):
        raise ValueError("its weights do not match its columns")
    model = blank_model(schema.blocks, hidden, n_hidden)
    own = {name: arrays[prefix + name] for name in model.arrays()}
    if not all(np.isfinite(array).all() for array in own.values()):
        raise ValueError("its parameters are not all finite")
    model.assign(own)
    return model


def _read_training(arrays: dict[str, Array], scalars: dict[str, Any], schema: Schema, hidden: str) -> Training:
    for name in (field.name for field in fields(Training)):
        if f"training_{name}" in arrays:
            scalars[name] = np.array(arrays[f"training_{name}"], np.float32, order="C")
        elif f"training_{name}_components" in arrays:
            scalars[name] = _read_model(arrays, f"training_{name}_", schema, hidden)
    stages = tuple(Stage(Settings(*settings), *rest) for settings, *rest in scalars["stages"])
    return replace(Training(**scalars), stages=stages)


def from_arrays(arrays: dict[str, Array]) -> Fitted:
    version = int(arrays["crbm_format"])
    if version > FORMAT_VERSION:
        raise NewerFormatError(
            f"This model is in format {version}, and this crbm reads up to {FORMAT_VERSION}. Upgrade crbm."
        )
    description = json.loads(arrays["description"].item())
    schema, hidden = _read_schema(arrays, description), description["hidden"]
    n_checkpoints = sum(name.startswith("trajectory_") and name.endswith("_components") for name in arrays)
    fitted = Fitted(
        schema,
        hidden,
        _read_model(arrays, "", schema, hidden),
        Stream(*description["stream"]),
        _read_training(arrays, description["training"], schema, hidden) if description["training"] else None,
        description["settings"] and Settings(*description["settings"]),
        description["history"],
        arrays.get("landmarks"),
        tuple(_read_model(arrays, f"trajectory_{number}_", schema, hidden) for number in range(n_checkpoints)),
    )
    if fitted.landmarks is not None and fitted.landmarks.shape[1:] != (fitted.model.n_slots(HIDDEN),):
        raise ValueError("its landmarks do not match its weights")
    if description["log_partition"]:
        fitted.cache["log_partition"] = LogPartition(*description["log_partition"])
    return fitted


def save(path: str | os.PathLike[str], fitted: Fitted, params: dict[str, Any]) -> None:
    """Writes beside the target and renames, so that the target is always one whole model or the other."""
    arrays: dict[str, Any] = to_arrays(fitted) | {"params": _text(params)}
    target = os.path.realpath(path)
    partial = os.path.join(os.path.dirname(target), f".crbm-{os.urandom(8).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            if os.path.exists(target):
                os.chmod(partial, os.stat(target).st_mode & 0o777)
            np.savez(file, **arrays)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        if os.path.exists(partial):
            os.remove(partial)


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    """Unlike np.load, this believes no header's size, and reads to the end, where the checksum is."""
    with archive.open(member) as file:
        np.lib.format.read_magic(file)
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(file)
        content = file.read()
    if math.prod(shape) * dtype.itemsize != len(content) or dtype.kind not in "biufS":
        raise ValueError(f"{member.filename} is not the array that its header describes")
    return np.frombuffer(content, dtype).reshape(shape, order="F" if fortran_order else "C")


def load(path: str | os.PathLike[str]) -> tuple[Fitted, dict[str, Any]]:
    with open(path, "rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            members = archive.infolist()
            if "crbm_format.npy" not in archive.namelist():
                raise ValueError("it has no crbm_format entry")
            if sum(member.file_size for member in members) > MOST_EXPANSION * os.fstat(file.fileno()).st_size:
                raise ValueError("it claims far more data than it holds")
            arrays = {member.filename.removesuffix(".npy"): _read_array(archive, member) for member in members}
            return from_arrays(arrays), dict(json.loads(arrays["params"].item()))
        except (NewerFormatError, MemoryError):
            raise
        except Exception as error:  # a damaged zip, header or description can raise nearly anything
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise ValueError(f"{os.fspath(path)!r} is damaged, or is not a crbm model: {cause}.") from error
