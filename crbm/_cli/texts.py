"""A table's columns as Polars series of text, and the numbers in them."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from .._types import Array
from . import cells
from .layout import HEAD, Layout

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


def _first_type(head: tuple[str, ...]) -> pl.DataType:
    """How to try reading a column that begins with these cells, of which the first may be its name."""
    if 2 * len(set(head)) <= len(head):
        return pl.Categorical(pl.Categories.random())
    return pl.Float64() if len(head) == HEAD else pl.String()


class Columns:
    """A column that begins with varied numbers is first read as such, and as text only if that is asked for."""

    def __init__(self, layout: Layout, first_row: int, head: list[list[str]], marks: set[str]) -> None:
        self._layout, self._rows, self._marks = layout, np.arange(first_row, len(layout)), list(marks)
        lines, self._texts = layout.lines(self._rows), dict[int, TextColumn]()
        self._has_quotes = b'"' in lines
        self._frame = self._parse(lines, self._choose_types(head))

    def _choose_types(self, head: list[list[str]]) -> list[pl.DataType]:
        """Text from the start wherever numbers would have to be read again, as quoted ones or a mark of -999 would."""
        types = [*map(_first_type, zip(*head, strict=True))]
        if pl.Float64 not in types:
            return types
        trial = self._parse(self._layout.lines(self._rows[:HEAD]), types)
        most_nulls = 0 if any(map(cells.could_be_number, self._marks)) else len(trial) / 2
        return [
            pl.String() if own == pl.Float64 and column.null_count() >= most_nulls else own
            for own, column in zip(types, trial.iter_columns(), strict=True)
        ]

    def _parse(self, lines: bytes, types: list[pl.DataType]) -> pl.DataFrame:
        # The empty first line also keeps Polars from taking a cell such as x^2 for the start of a zlib stream.
        return pl.read_csv(
            lines,
            has_header=False,
            skip_lines=1,
            separator=self._layout.separator,
            quote_char=None,
            schema={str(place): each for place, each in enumerate(types)},
            ignore_errors=True,  # which makes a null of a cell that is no number
        )

    def _bare(self, column: pl.Series) -> TextColumn:
        texts, indices = _indexed(column)
        return TextColumn(_bare(texts, self._layout.hidden, self._has_quotes), indices)

    def texts(self, place: int) -> TextColumn:
        if place not in self._texts:
            frame = self._as_text if self._frame.to_series(place).dtype == pl.Float64 else self._frame
            self._texts[place] = self._bare(frame.to_series(place))
        return self._texts[place]

    @cached_property
    def _as_text(self) -> pl.DataFrame:
        return self._parse(self._layout.lines(self._rows), [pl.String()] * self._layout.width)

    @cached_property
    def _irregular(self) -> tuple[Array, pl.DataFrame]:
        """The rows in which some column of numbers has anything else, and their texts."""
        regular = self._frame.select(pl.all_horizontal(pl.col(pl.Float64).is_finite().fill_null(False)))
        rows = np.flatnonzero(~regular.to_series().to_numpy())
        return rows, self._parse(self._layout.lines(self._rows[rows]), [pl.String()] * self._layout.width)

    def plain_numbers(self, place: int) -> Array | None:
        """The column with NaN for its gaps, if it was read as numbers and holds only those and marks."""
        column = self._frame.to_series(place)
        if column.dtype != pl.Float64:
            return None
        values = column.to_numpy(writable=True)
        if (failed := ~np.isfinite(values)).any():
            rows, frame = self._irregular
            if not self._bare(frame.to_series(place).filter(failed[rows])).texts.is_in(self._marks).all():
                return None
            values[failed] = np.nan
        return values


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
