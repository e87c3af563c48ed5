"""A table's columns as Polars series of text, and the numbers in them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from .._types import Array
from . import cells
from .layout import Layout

_DRESSED_NUMBER = r"^\W*\d[\d\s.,'\u2019]*([eE][+-]?\d+)?[^\w+]*$"  # as in $1,200 or 15%
_THOUSANDS = r"^[+-]?[1-9]\d{0,2}[,.]\d{3}$"
_PLAIN_INTEGER = r"^(0|-?[1-9]\d{0,14})$"


class TextColumn(NamedTuple):
    """Row i holds `texts[indices[i]]`, so a text that repeats needs typing only once."""

    texts: pl.Series
    indices: Array


class BadCells(ValueError):
    def __init__(self, texts: pl.Series, reason: str) -> None:
        super().__init__(reason)
        self.texts = texts


def _indexed(column: pl.Series) -> TextColumn:
    if not isinstance(column.dtype, pl.Categorical):
        return TextColumn(column.fill_null(""), np.arange(len(column), dtype=np.uint32))
    texts, indices = column.dtype.categories.to_series(), column.to_physical()
    if column.has_nulls():
        texts, indices = texts.extend_constant("", 1), indices.fill_null(len(texts))
    return TextColumn(texts, indices.to_numpy())


def _bare(texts: pl.Series, hidden: dict[str, str], has_quotes: bool) -> pl.Series:
    """As `Layout.cells` gives them."""
    if hidden:
        texts = texts.str.replace_many(hidden).str.replace_all("\r\n", "\n", literal=True)
    texts = texts.str.strip_chars()
    if has_quotes and len(quoted := texts.str.starts_with('"').arg_true()):
        inside = texts[quoted].str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)
        texts = texts.scatter(quoted, inside.str.strip_chars())
    return texts


def read_columns(layout: Layout, first_row: int, head: list[list[str]]) -> Callable[[int], TextColumn]:
    """Gives the column at any place. `head`, the first rows, tells which repeat their texts enough to list them."""
    schema = {
        str(place): pl.Categorical(pl.Categories.random()) if 2 * len(set(column)) <= len(column) else pl.String()
        for place, column in enumerate(zip(*head, strict=True))
    }
    # The empty first line also keeps Polars from taking a cell such as x^2 for the start of a zlib stream.
    lines = layout.lines(np.arange(first_row, len(layout)))
    frame = pl.read_csv(
        lines, has_header=False, skip_lines=1, separator=layout.separator, quote_char=None, schema=schema
    )
    has_quotes = b'"' in lines

    @cache
    def column(place: int) -> TextColumn:
        texts, indices = _indexed(frame.to_series(place))
        return TextColumn(_bare(texts, layout.hidden, has_quotes), indices)

    return column


def are_plain_integers(texts: pl.Series) -> bool:
    return bool(texts.str.contains(_PLAIN_INTEGER).all())


def _numbers(texts: pl.Series, decimal: str) -> Array:
    pointed = texts if decimal == "." else texts.str.replace_many({",": ".", ".": ","})
    values = pointed.cast(pl.Float64, strict=False).to_numpy(writable=True)
    if len(failed := np.flatnonzero(~np.isfinite(values))):
        values[failed] = np.nan
        foreign = failed[texts.str.contains("[[:^ascii:]]").to_numpy()[failed]]  # other minus signs and digits
        values[foreign] = [cells.number(texts[place], decimal) for place in foreign.tolist()]
    return values


def read_numbers(texts: pl.Series, decimal: str | None) -> tuple[Array, str]:
    """Each text's number or NaN, and the decimal mark: if not given, the one that reads more of them."""
    values = _numbers(texts, decimal or ".")
    if decimal or not (n_failed := np.isnan(values).sum()):
        return values, decimal or "."
    has_comma = texts.str.contains(",", literal=True)
    if not has_comma.any() or np.isnan(with_commas := _numbers(texts, ",")).sum() >= n_failed:
        return values, "."
    if (doubtful := texts.filter(has_comma)).str.contains(_THOUSANDS).all():
        raise BadCells(
            doubtful, "whose comma may mark decimals or thousands. Give --decimal , or save it without thousands marks."
        )
    return with_commas, ","


def mark_beside_commas(texts: pl.Series) -> str:
    """The decimal mark of a column of numbers, in a file where some column has decimal commas."""
    pointed = texts.filter(texts.str.contains(r"\d\.|\.\d"))
    if len(pointed) and pointed.str.contains(_THOUSANDS).all():
        raise BadCells(
            pointed,
            "whose point may mark thousands, as other columns have decimal commas. Save it with one kind of mark.",
        )
    return "." if len(pointed) else ","


def are_mostly_numbers(texts: pl.Series, values: Array, counts: Array) -> bool:
    """Whether at least half of the cells are numbers, or would be without a currency, percent or thousands sign."""
    numeric = ~np.isnan(values) | texts.str.contains(_DRESSED_NUMBER).to_numpy()
    return bool(2 * counts[numeric].sum() >= counts.sum())


def with_truths(texts: pl.Series, values: Array) -> Array:
    """The values, with true and false as 1 and 0. No other text may be left."""
    failed = np.flatnonzero(np.isnan(values))
    values[failed] = [cells.TRUTHS.get(text.lower(), np.nan) for text in texts[failed]]
    if np.isnan(values).any():
        raise BadCells(
            texts.filter(np.isnan(values)),
            "which is not a plain number. Mend it, name it as a gap with --missing, leave the column out with "
            "--drop, or fit it with --type COLUMN=categorical.",
        )
    return values
