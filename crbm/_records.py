"""Typed values to JSON's types and back. Coming back, each is checked against its annotation."""

from __future__ import annotations

from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from ._types import plain

field_types = cache(get_type_hints)


def to_json(value: Any) -> Any:
    """Named tuples become objects, so that a file explains itself, and a later version can add fields."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: to_json(each) for name, each in value.items()}
    return list(map(to_json, value)) if isinstance(value, list | tuple) else plain(value)


def fields_from_json(record: type, value: Any) -> dict[str, Any]:
    types = field_types(record)
    if not isinstance(value, dict) or not value.keys() <= types.keys():
        raise ValueError(f"{value!r:.60} does not describe a {record.__name__}")
    return {name: from_json(types[name], each, name) for name, each in value.items()}


def from_json(kind: Any, value: Any, name: str) -> Any:
    origin, parts = get_origin(kind), get_args(kind)
    if NoneType in parts and len(parts) == 2:  # an optional value
        return None if value is None else from_json(parts[0], value, name)
    if origin in (list, tuple) and isinstance(value, list):
        return origin(from_json(parts[0], each, name) for each in value)
    if origin is dict and isinstance(value, dict):
        return {parts[0](key): from_json(parts[1], each, name) for key, each in value.items()}
    if hasattr(kind, "_fields"):
        return kind(**fields_from_json(kind, value))
    if kind is int:  # a count or a seed
        fits = type(value) is int and 0 <= value < 2**64
    elif kind is float:
        fits = type(value) in (int, float)
    else:
        fits = kind is Any or (isinstance(kind, UnionType if origin else type) and isinstance(value, kind))
    if not fits:
        raise ValueError(f"{name} cannot be {value!r:.60}")
    return value
