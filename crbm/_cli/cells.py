"""What the text in a table's cells stands for, and the text for a value."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from contextlib import suppress

import numpy as np

from .._types import Array, Label

TRUTHS = {"true": 1.0, "false": 0.0}

_FORMULA = re.compile(r"\s*[=+\-@].|[\t\r]", re.DOTALL)  # what a spreadsheet would run
_DRESSED_NUMBER = re.compile(r"\W*\d[\d\s.,'\u2019]*([eE][+-]?\d+)?[^\w+]*")  # as in $1,200 or 15%
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class BadCell(ValueError):
    def __init__(self, text: str, reason: str) -> None:
        super().__init__(reason)
        self.text = text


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


def is_plain_integer(text: str) -> bool:
    return re.fullmatch(r"0|-?[1-9]\d{0,14}", text.strip()) is not None


def guarded(label: str) -> str:
    """With the apostrophe that makes a spreadsheet take it as text, if it could be taken as a formula."""
    return "'" + label if _FORMULA.match(label) and math.isnan(number(label)) else label


def unguarded(text: str) -> str:
    text = text.strip()
    return text[1:] if text.startswith("'") and guarded(text[1:]) == text else text


def quoted(text: str, separator: str) -> str:
    special = separator in text or '"' in text or "\n" in text or "\r" in text
    return '"' + text.replace('"', '""') + '"' if special else text


def spell(value: Label, decimal: str = ".") -> str:
    if isinstance(value, str):
        return guarded(value)
    return str(int(value)) if value == int(value) else f"{value:.7g}".replace(".", decimal)


def held_value(text: str, labels: Sequence[Label]) -> Label:
    """The label or number that an option's text stands for."""
    value = TRUTHS.get(text.lower(), number(text))
    return text if text in labels or math.isnan(value) else value


def find_gaps(texts: Array, marks: Collection[str]) -> Array:
    return np.fromiter(map(marks.__contains__, map(str.strip, texts)), bool, len(texts))


def read_numbers(texts: Array, decimal: str | None) -> tuple[Array, str]:
    """Each text's number or NaN, and the decimal mark: if not given, the one that reads more of them."""
    if decimal != "," and "_" not in "".join(texts):
        with suppress(ValueError):
            if np.isfinite(values := texts.astype(float)).all():
                return values, "."
    readings = {mark: np.array([number(text, mark) for text in texts]) for mark in decimal or ".,"}
    mark = min(readings, key=lambda mark: np.isnan(readings[mark]).sum())
    if decimal is None and mark == ",":
        with_commas = [text for text in texts if "," in text]
        if all(_THOUSANDS.fullmatch(text.strip()) for text in with_commas):
            raise BadCell(
                with_commas[0],
                "whose comma may mark decimals or thousands. Give --decimal , or save it without thousands marks.",
            )
    return readings[mark], mark


def are_mostly_numbers(texts: Array, values: Array, counts: Array) -> bool:
    """Whether at least half of the cells are numbers, or would be without a currency, percent or thousands sign."""
    numeric = ~np.isnan(values)
    numeric[~numeric] = [bool(_DRESSED_NUMBER.fullmatch(text)) for text in texts[~numeric]]
    return bool(2 * counts[numeric].sum() >= counts.sum())


def all_numbers(texts: Array, values: Array) -> Array:
    """The values, with true and false as 1 and 0."""
    for place in np.flatnonzero(np.isnan(values)).tolist():
        text = texts[place]
        if text.strip().lower() not in TRUTHS:
            raise BadCell(
                text,
                "which is not a plain number. Mend it, name it as a gap with --missing, leave the column out with "
                "--drop, or fit it with --type COLUMN=categorical.",
            )
        values[place] = TRUTHS[text.strip().lower()]
    return values
