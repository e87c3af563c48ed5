"""The constructor's parameters, checked."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ._core import MOST_SLOTS
from ._model import HIDDEN_UNITS
from ._schema import KINDS
from ._types import Array, Label, Seed, plain, plain_list

METHODS = ("auto", "cd", "pcd", "pt", "ptt")


class Params(NamedTuple):
    n_components: int
    visible: Any
    hidden: str
    method: str
    k: int | None
    batch_size: int | None
    n_chains: int | None
    learning_rate: float | None
    l2: float | None
    l1: float | None
    centered: bool
    n_iter: int | None
    max_time: float | None
    warm_start: bool
    n_threads: int | None
    random_state: Seed
    verbose: bool | None


def check_count(name: str, value: Any, least: int = 1, most: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most}, not {value!r}.")
    return int(value)


def check_choice(name: str, value: Any, choices: Iterable[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_threads(n_threads: Any) -> int | None:
    return None if n_threads is None or n_threads == -1 else check_count("n_threads", n_threads)


def check_labels(name: str, given: Any) -> list[Label]:
    is_list = isinstance(given, Collection) and not isinstance(given, set | frozenset)  # a set's order varies by run
    labels = plain_list(given) if is_list else []
    are_plain = all(issubclass(kind, Label) for kind in set(map(type, labels)))
    if not are_plain or not 0 < len({x for x in labels if x == x}) == len(labels):
        raise ValueError(f"The labels in {name} must be a list of distinct strings or numbers, not {given!r:.200}.")
    return labels


def _check_visible(visible: Any) -> None:
    if not isinstance(visible, Mapping):
        check_choice("visible", visible, ("auto", *KINDS))
        return
    for column, kind in visible.items():
        if isinstance(kind, str) or not isinstance(kind, Collection):
            check_choice(f"visible[{column!r}], unless it is a list of labels,", kind, ("auto", *KINDS))
        else:
            check_labels(f"visible[{column!r}]", kind)


def check_params(given: dict[str, Any]) -> Params:
    values = {name: plain(value) for name, value in given.items()}
    check_count("n_components", values["n_components"], most=MOST_SLOTS)
    _check_visible(values["visible"])
    check_choice("hidden", values["hidden"], HIDDEN_UNITS)
    check_choice("method", values["method"], METHODS)
    for name in ("k", "batch_size", "n_chains", "n_iter"):
        if values[name] is not None:
            check_count(name, values[name], least=0 if name == "n_iter" else 1)
    for name in ("learning_rate", "l2", "l1", "max_time"):
        value, may_be_zero = values[name], name in ("l2", "l1")
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if value is not None and not (is_number and (0 < value < np.inf or (may_be_zero and value == 0))):
            raise ValueError(
                f"{name} must be a finite number {'from 0 up' if may_be_zero else 'above 0'}, not {value!r}."
            )
    for name in ("centered", "warm_start"):
        if not isinstance(values[name], bool):
            raise ValueError(f"{name} must be True or False, not {values[name]!r}.")
    if not isinstance(values["verbose"], int | None):
        raise ValueError(f"verbose must be True, False or None, not {values['verbose']!r}.")
    return Params(**values)._replace(n_threads=check_threads(values["n_threads"]))


def check_sample_weight(sample_weight: Any, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight)
    if weights.dtype.kind not in "biuf" or weights.shape not in ((), (n_rows,)):
        raise ValueError(
            f"sample_weight must be one number for each of the {n_rows} rows, but has shape {weights.shape} "
            f"and dtype {weights.dtype}."
        )
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    return np.broadcast_to(weights.astype(float), n_rows)
