"""Columns as options name them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .._types import Column


def find(text: str, names: Sequence[Column]) -> int:
    """The place of the column with this name, or else this number."""
    spelled = [str(name) for name in names]
    if text in spelled:
        return spelled.index(text)
    if text.isdecimal() and int(text) < len(names) and isinstance(names[0], str):
        return int(text)
    known = ", ".join(spelled) if len(spelled) <= 20 else f"{', '.join(spelled[:10])}, ..., {spelled[-1]}"
    raise ValueError(f"There is no column {text!r}. The columns are {known}.")


def find_all(lists: Iterable[str], names: Sequence[Column]) -> list[int]:
    """The places of the columns in lists with commas between. A name may itself hold a comma."""
    return [find(text.strip(), names) for each in lists for text in ([each] if each in names else each.split(","))]


def declared_types(types: Iterable[tuple[str, str]], names: Sequence[Column]) -> dict[int, str]:
    """Each --type by place. One that names no columns is for all that no other names."""
    declared: dict[int, str] = {}
    for columns, kind in sorted(types, key=lambda pair: bool(pair[0])):
        declared |= dict.fromkeys(find_all([columns], names) if columns else range(len(names)), kind)
    return declared
