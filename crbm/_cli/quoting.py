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
    # Cells are taken many at a time for speed, and the bounds keep the matcher's stack small.
    cell = rb'(?>"[^"]*(?:""[^"]*)*")(?= *(?:[%b\r\n]|\Z))' % mark
    quoted_cells = re.compile(rb'%b(?:[^"]*+(?<=[%b\n])%b){0,50}' % (cell, mark, cell))
    nothing_to_hide = re.compile(rb'(?:[^"]*+"[^"%b\n]*+"(?=[%b\r\n])){0,2000}' % (mark, mark))
    pieces: list[bytes] = []
    done, quote = 0, text.find(b'"', start)
    while quote >= 0:
        line_start = text.rfind(b"\n", start, quote) + 1 or start
        cell_start = text.rfind(separator, line_start, quote) + 1 or line_start
        if text[cell_start:quote].strip(b" "):  # a quote further into a cell is a character like any other
            after = quote + 1
        elif run := quoted_cells.match(text, quote):
            parts, after = run[0].split(b'"'), run.end()  # outside and inside quotes by turns
            if (hidden := (inside := b'"'.join(parts[1::2])).translate(hiding)) != inside:
                parts[1::2] = hidden.split(b'"')
                pieces += text[done:quote], b'"'.join(parts)
                done = after
        else:
            line = text.count(b"\n", 0, quote) + 1
            raise ValueError(f"The quotes in the row at line {line} do not pair up.")
        quote = text.find(b'"', skipped.end() if (skipped := nothing_to_hide.match(text, after)) else after)
    text = b"".join([*pieces, text[done:]])
    if separator == b" ":  # of a run of spaces, only the first after a cell separates
        return text[:start] + re.sub(rb"(?<![^ \n]) ", stand_ins[:1], text[start:])
    return text
