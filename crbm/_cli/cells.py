"""What the text in one cell stands for, and the text for a value."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

import numpy as np

from .._types import Array, Label

TRUTHS = {"true": 1.0, "false": 0.0}

_FORMULA = re.compile(r"\s*[=+\-@].|[\t\r]", re.DOTALL)  # what a spreadsheet would run


def number(text: str, decimal: str = ".") -> float:
    """NaN unless the text is a finite number."""
    if "_" in text or (decimal == "," and "." in text):  # float() would read 1_2 as 12
        return math.nan
    try:
        value = float(text.replace(decimal, ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) else math.nan


def could_be_number(text: str) -> bool:
    return not math.isnan(number(text.replace(",", ".")))


def whole_as_integers(values: Array) -> Array:
    # The first cell alone settles it for most columns of fractions.
    is_whole = all(((part == part.round()) & (abs(part) < 2**53)).all() for part in (values[:1], values))
    return values.astype(np.int64) if is_whole else values


def guarded(label: str) -> str:
    """With the apostrophe that makes a spreadsheet take it as text, if it could be taken as a formula."""
    return "'" + label if _FORMULA.match(label) and math.isnan(number(label)) else label


def unguarded(text: str) -> str:
    text = text.strip()
    return text[1:] if text.startswith("'") and guarded(text[1:]) == text else text


def quoted(text: str, separator: str) -> str:
    special = separator in text or '"' in text or "\n" in text or "\r" in text
    return '"' + text.replace('"', '""') + '"' if special else text


def spelled(labels: Sequence[object], separator: str) -> list[str]:
    return [quoted(guarded(str(label)), separator) for label in labels]


def spell(value: Label, decimal: str = ".") -> str:
    if isinstance(value, str):
        return guarded(value)
    return str(int(value)) if value == int(value) else f"{value:.7g}".replace(".", decimal)


def held_value(text: str, labels: Sequence[Label]) -> Label:
    """The label or number that an option's text stands for."""
    value = TRUTHS.get(text.lower(), number(text))
    return text if text in labels or math.isnan(value) else value
