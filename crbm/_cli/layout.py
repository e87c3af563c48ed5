"""Where a delimited file's rows are: its separator, its titles, and the lines of each row."""

from __future__ import annotations

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from .._types import Array
from .._warn import warn
from .cells import quoted

SEPARATORS = "\t;|,"  # the comma is last because, where another fits as well, commas are inside the cells
HEAD = 200  # lines or rows that the layout is judged by


def _reader(lines: Sequence[str], separator: str, strict: bool = True) -> Any:
    return csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=strict)


def _usual_width(lines: Sequence[str], separator: str) -> tuple[int, int]:
    """The commonest number of cells above 1, and how many lines have it. A tie goes to the wider."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):  # which the full pass reports with its line
        widths.update(len(cells) for cells in _reader(lines, separator, strict=False) if len(cells) > 1)
    return max(widths.items(), key=lambda pair: pair[::-1], default=(1, 0))


def _find_separator(head: Sequence[str]) -> str:
    fits = {separator: _usual_width(head, separator)[1] for separator in SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    return " " if 2 * fits[best] < len(head) and _usual_width(head, " ")[1] > fits[best] else best


class Layout:
    """Row i of the file, a header included, is `lines[starts[i]:ends[i]]`, and has `width` cells."""

    def __init__(self, text: str, separator: str | None, n_skipped: int) -> None:
        if "\0" in text:
            raise ValueError(
                "It holds NUL bytes, so it is not a text table. If it is UTF-16, give --encoding utf-16-le."
            )
        self.line_end = "\r\n" if "\r\n" in text else "\n"
        self.lines = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")
        head = list(itertools.islice(filter(str.strip, self.lines[n_skipped:]), HEAD))
        self.separator = separator or _find_separator(head)
        self.width = _usual_width(head, self.separator)[0]
        self.starts, self.ends, widths = self._split(n_skipped, simple='"' not in text and self.separator != " ")
        blank = [row for row in np.flatnonzero(widths <= 1).tolist() if not self.lines[self.starts[row]].strip()]
        widths = self._keep(np.delete(np.arange(len(widths)), blank), widths)
        widths = self._keep(self._between_margins(), widths)
        if len(ragged := np.flatnonzero(widths != self.width)):
            raise ValueError(
                f"Line {self.line_number(ragged[0])} has {widths[ragged[0]]} cells, where most have {self.width} with "
                f"{self.separator!r} between them. Mend it, or use --skip for titles and --sep for another separator."
            )

    def __len__(self) -> int:
        return len(self.starts)

    def line_number(self, row: int) -> int:
        return int(self.starts[row]) + 1

    def cells(self, row: int) -> list[str]:
        return next(_reader(self._lines_of(row), self.separator))

    def text_from(self, row: int) -> str:
        """This row and the later ones, with nothing between them."""
        starts, ends = self.starts[row:], self.ends[row:]
        breaks = np.flatnonzero(starts[1:] != ends[:-1])
        runs = zip(starts[np.r_[0, breaks + 1]].tolist(), ends[np.r_[breaks, -1]].tolist(), strict=True)
        return "\n".join("\n".join(self.lines[start:end]) for start, end in runs)

    def lines_with(self, changes: Iterable[tuple[int, int, str]]) -> list[str]:
        """The file's lines with each (row, place, text) put in. All else stays, down to padding and quotes."""
        separator, rows = re.escape(self.separator), dict[int, list[str]]()
        as_written = re.compile(rf'( *(?:"(?:[^"]|"")*"|[^{separator}]*)){separator}')
        for row, place, text in changes:
            if row not in rows:
                rows[row] = as_written.findall("\n".join(self._lines_of(row)) + self.separator)
            padding = len(rows[row][place]) - len(rows[row][place].lstrip(" "))
            rows[row][place] = " " * padding + quoted(text, self.separator)
        lines = self.lines.copy()
        for row in sorted(rows, reverse=True):  # so that a row that loses a line moves no row still to be done
            lines[self.starts[row] : self.ends[row]] = self.separator.join(rows[row]).split("\n")
        return lines

    def _lines_of(self, row: int) -> list[str]:
        return self.lines[self.starts[row] : self.ends[row]]

    def _keep(self, rows: Array | slice, widths: Array) -> Array:
        self.starts, self.ends = self.starts[rows], self.ends[rows]
        return widths[rows]

    def _split(self, first: int, simple: bool) -> tuple[Array, Array, Array]:
        """Each row's first line, the line after its last, and its number of cells."""
        lines = self.lines[first:]
        if simple:
            ends = np.arange(len(lines)) + 1
            widths = np.fromiter(map(str.count, lines, itertools.repeat(self.separator)), int, len(lines)) + 1
        else:
            ends, widths = np.fromiter(self._quoted_rows(lines, first), (int, 2)).T
        return first + np.r_[0, ends][:-1], first + ends, widths

    def _quoted_rows(self, lines: Sequence[str], first: int) -> Iterator[tuple[int, int]]:
        reader, end = _reader(lines, self.separator), 0
        try:
            for cells in reader:
                yield (end := reader.line_num), len(cells)
        except csv.Error as error:
            raise ValueError(f"The quotes in the row at line {first + end + 1} do not pair up: {error}.") from error

    def _is_empty(self, row: int) -> bool:
        return not "".join(self.cells(row)).strip()

    def _is_title(self, row: int) -> bool:
        """A comment, or words alone in the first cell. A spreadsheet pads those out to the table's width."""
        first, *others = self.cells(row)
        if len(others) + 1 != self.width and first.startswith("#"):
            return True
        return self.width > 1 and any(map(str.isalpha, first)) and not "".join(others).strip()

    def _between_margins(self) -> slice:
        """The rows after any titles, and before the empty rows that spreadsheets leave at the end."""
        first, end = 0, len(self)
        while first < end and (self._is_empty(first) or self._is_title(first)):
            first += 1
        while first < end and self._is_empty(end - 1):
            end -= 1
        if first == end:
            raise ValueError("It holds no rows.")
        if first:
            warn(f"Passed over the title or empty rows above line {self.line_number(first)}.")
        if end < len(self):
            warn(f"Passed over the empty rows from line {self.line_number(end)} to the end.")
        return slice(first, end)
