"""Where a delimited file's rows are: its separator, its titles, and the bytes of each row."""

from __future__ import annotations

import codecs
import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from .._table import CACHED_CELLS, cut
from .._types import Array
from .._warn import warn
from . import quoting

SEPARATORS = "\t;|,"  # the comma is last because, where another fits as well, commas are inside the cells
HEAD = 200  # lines or rows that the layout is judged by
LINE_FEED = ord("\n")


def _usual_width(lines: Sequence[str], separator: str) -> tuple[int, int]:
    """The commonest number of cells above 1, and how many lines have it. A tie goes to the wider."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):  # an unclosed quote, which the full pass reports with its line
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        widths.update(len(cells) for cells in rows if len(cells) > 1)
    return max(widths.items(), key=lambda pair: pair[::-1], default=(1, 0))


def _find_separator(head: Sequence[str]) -> str:
    fits = {separator: _usual_width(head, separator)[1] for separator in SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    return " " if 2 * fits[best] < len(head) and _usual_width(head, " ")[1] > fits[best] else best


class Layout:
    """Row i of the file, a header included, is `content[starts[i]:ends[i]]`, and has `width` cells."""

    starts: Array
    ends: Array

    def __init__(self, content: bytes, separator: str | None, n_skipped: int) -> None:
        if b"\0" in content:
            raise ValueError(
                "It holds NUL bytes, so it is not a text table. If it is UTF-16, give --encoding utf-16-le."
            )
        self.content = content
        # As the content byte for byte, but with a line feed to end each row and stand-ins inside quotes.
        self._text = re.sub(rb"\r(?!\n)", b"\n", content) if b"\r" in content else content
        lines = io.BytesIO(self._text)
        start = lines.seek(len(codecs.BOM_UTF8) * content.startswith(codecs.BOM_UTF8))
        start += sum(map(len, itertools.islice(lines, n_skipped)))
        head = list(itertools.islice(filter(str.strip, map(bytes.decode, lines)), HEAD))
        self.separator = separator or _find_separator(head)
        self.width = _usual_width(head, self.separator)[0]
        stand_ins = quoting.find_stand_ins(content, self.separator.encode())
        self._text = quoting.hide(self._text, start, self.separator.encode(), stand_ins)
        meanings = zip(stand_ins.decode(), (self.separator, "\n"), strict=True)
        self.hidden = {stand_in: meaning for stand_in, meaning in meanings if ord(stand_in) in self._text}
        widths = self._split(start)
        widths = self._keep(self._between_margins(), widths)
        if len(ragged := np.flatnonzero(widths != self.width)):
            raise ValueError(
                f"Line {self.line_number(ragged[0])} has {widths[ragged[0]]} cells, where most have {self.width} with "
                f"{self.separator!r} between them. Mend it, or use --skip for titles and --sep for another separator."
            )

    def __len__(self) -> int:
        return len(self.starts)

    def line_number(self, row: int) -> int:
        return len(self.content[: self.starts[row] + 1].splitlines())

    def cells(self, row: int) -> list[str]:
        """Without their padding and quotes."""
        cells = self._text[self.starts[row] : self.ends[row]].decode().split(self.separator)
        for stand_in, meaning in self.hidden.items():
            cells = [cell.replace(stand_in, meaning).replace("\r\n", "\n") for cell in cells]
        return [cell[1:-1].replace('""', '"').strip() if cell[:1] == '"' else cell for cell in map(str.strip, cells)]

    def lines(self, rows: Array) -> bytes:
        """A line end, and then these rows as one line each, with stand-ins for what is `hidden`."""
        breaks = np.flatnonzero(self.starts[rows[1:]] != self.ends[rows[:-1]] + 1)
        starts, ends = self.starts[rows[np.r_[0, breaks + 1]]], self.ends[rows[np.r_[breaks, -1]]]
        text = memoryview(self._text)
        return b"\n".join(
            [b"", *(text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)), b""]
        )

    def with_cells(self, rows: Array, places: Array, texts: Sequence[str]) -> Iterator[bytes | memoryview]:
        """The file in pieces, with new texts in some cells. Every other byte stays, down to the cells' padding."""
        content, done = memoryview(self.content), 0
        starts, ends = self._find_cells(rows, places) if len(rows) else (rows, rows)
        order = np.argsort(starts)
        for start, end, change in zip(starts[order].tolist(), ends[order].tolist(), order.tolist(), strict=True):
            old = self.content[start:end].removesuffix(b"\r")
            start += len(old) - len(old.lstrip(b" "))
            yield content[done:start]
            yield texts[change].encode()
            done = start + len(old.strip(b" "))
        yield content[done:]

    def _find_bounds(self, text: Array) -> Array:
        return np.flatnonzero((text == ord(self.separator)) | (text == LINE_FEED))

    def _find_cells(self, rows: Array, places: Array) -> tuple[Array, Array]:
        """Where each starts and ends."""
        distinct, among = np.unique(rows, return_inverse=True)
        bounds = self._find_bounds(np.frombuffer(self.lines(distinct), np.uint8))
        firsts = among * self.width
        shifts = self.starts[rows] - bounds[firsts]
        return bounds[firsts + places] + shifts, bounds[firsts + places + 1] + shifts - 1

    def _keep(self, rows: Array | slice, widths: Array) -> Array:
        self.starts, self.ends = self.starts[rows], self.ends[rows]
        return widths[rows]

    def _split(self, start: int) -> Array:
        """Finds the lines from `start` on that are not blank, and gives each one's number of cells."""
        text = np.frombuffer(self._text, np.uint8)[start:]
        if not len(text):
            raise ValueError("It holds no rows.")
        line_ends, ends_a_line = [], []  # the second has an entry for each cell
        for part in cut(len(text), 2 * CACHED_CELLS):
            bounds = self._find_bounds(text[part])
            ends_a_line.append(text[part][bounds] == LINE_FEED)
            line_ends.append(part.start + bounds[ends_a_line[-1]])
        if text[-1] != LINE_FEED:
            line_ends.append(np.array([len(text)]))
            ends_a_line.append(np.array([True]))
        ends = np.concatenate(line_ends)
        starts, widths = np.append(0, ends[:-1] + 1), np.diff(np.flatnonzero(np.concatenate(ends_a_line)), prepend=-1)
        self.starts, self.ends = start + starts, start + ends
        doubtful = np.flatnonzero((widths == 1) & ((text[starts] <= ord(" ")) | (text[starts] > ord("~"))))
        blank = [
            row for row in doubtful.tolist() if not self.content[self.starts[row] : self.ends[row]].decode().strip()
        ]
        return self._keep(np.delete(np.arange(len(widths)), blank) if blank else slice(None), widths)

    def _is_empty(self, row: int) -> bool:
        return not any(self.cells(row))

    def _is_title(self, row: int) -> bool:
        """A comment, or words alone in the first cell. A spreadsheet pads those out to the table's width."""
        first, *others = self.cells(row)
        if len(others) + 1 != self.width and first.startswith("#"):
            return True
        return self.width > 1 and any(map(str.isalpha, first)) and not any(others)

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
