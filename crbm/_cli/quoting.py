"""Hiding the separators and line ends inside quoted cells, so that a line is a row and a separator ends a cell.

Polars could follow quotes itself, but it takes any quote to open a cell, such as an inch mark, and none after padding.
"""

from __future__ import annotations

import re

STAND_INS = range(9)  # the control characters before the tab, none of which counts as white space


def find_stand_ins(text: bytes, separator: bytes) -> bytes:
    """Two bytes that the text lacks, one for the separator and one for the line end."""
    unused = (bytes([byte]) for byte in STAND_INS if byte not in text and byte not in separator)
    if len(stand_ins := next(unused, b"") + next(unused, b"")) < 2:
        raise ValueError("It holds control characters, so it is not a text table.")
    return stand_ins


def hide(text: bytes, start: int, separator: bytes, stand_ins: bytes) -> bytes:
    """The text with stand-ins from `start` on. Every byte keeps its place."""
    mark, hiding = re.escape(separator), bytes.maketrans(separator + b"\n", stand_ins)
    # Most quoted cells have nothing to hide. The bound keeps the matcher's stack small.
    harmless = re.compile(rb'(?:[^"]*+"[^"%b\n]*+"(?=[%b\r\n])){0,500}' % (mark, mark))
    quoted_cell = re.compile(rb'(?>"[^"]*(?:""[^"]*)*")(?= *(?:[%b\r\n]|\Z))' % mark)
    pieces: list[bytes] = []
    done, quote = 0, text.find(b'"', start)
    while quote >= 0:
        line_start = text.rfind(b"\n", start, quote) + 1 or start
        cell_start = text.rfind(separator, line_start, quote) + 1 or line_start
        if text[cell_start:quote].strip(b" "):  # a quote further into a cell is a character like any other
            after = quote + 1
        elif cell := quoted_cell.match(text, quote):
            after = cell.end()
            if (hidden := cell[0].translate(hiding)) != cell[0]:
                pieces += text[done:quote], hidden
                done = after
        else:
            line = text.count(b"\n", 0, quote) + 1
            raise ValueError(f"The quotes in the row at line {line} do not pair up.")
        quote = text.find(b'"', skipped.end() if (skipped := harmless.match(text, after)) else after)
    text = b"".join([*pieces, text[done:]])
    if separator == b" ":  # of a run of spaces, only the first after a cell separates
        return text[:start] + re.sub(rb"(?<![^ \n]) ", stand_ins[:1], text[start:])
    return text
