"""Results as CSV, FASTA or NumPy files."""

from __future__ import annotations

import errno
import gzip
import itertools
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from .. import _files
from .._table import cut
from .._types import Array, Column
from .cells import guarded, quoted

CELLS_AT_ONCE = 2**16
NUMPY_SUFFIXES = (".npy", ".npz")


def check_writable(path: str | None, unless: str) -> None:
    """Fails before the work instead of after it. `unless` is an input that the result must not replace."""
    if path is None:
        return
    if os.path.isdir(path):
        raise OSError(errno.EISDIR, "Is a folder", path)
    if os.path.isfile(path) and os.path.exists(unless) and os.path.samefile(path, unless):
        raise ValueError(f"The result would replace {unless}. Give -o another name.")
    if not os.access(path if os.path.exists(path) else os.path.dirname(os.path.realpath(path)), os.W_OK):
        raise OSError(errno.EACCES, "Cannot be written: its folder is missing, or permission is lacking", path)


@contextmanager
def _opened(path: str | None) -> Iterator[Any]:
    if path is None or path == "-":
        yield sys.stdout.buffer
        return
    with _files.replacing(path) as file:
        if _files.is_gzipped(path):
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as zipped:
                yield zipped
        else:
            yield file


def _write_text(path: str | None, parts: Iterable[str]) -> None:
    if path and _files.suffix(path) in NUMPY_SUFFIXES:
        raise ValueError(f"This result is text, so it cannot be saved as {path}. Give -o another ending.")
    with _opened(path) as file:
        for part in parts:
            file.write(part.encode())


def write_lines(path: str | None, lines: Iterable[str], line_end: str = "\n") -> None:
    _write_text(path, [line_end.join([*lines, ""])])


def write_sequences(path: str | None, names: Sequence[str], sequences: Sequence[str]) -> None:
    write_lines(path, (f">{name}\n{sequence}" for name, sequence in zip(names, sequences, strict=True)))


def _formatted(column: Array, separator: str) -> tuple[str, list[Any]]:
    """A % format, and the values for it."""
    values = column.tolist()
    if column.dtype.kind in "OU":
        texts = {label: quoted(guarded(str(label)), separator) for label in set(values)}
        return "%s", [texts[label] for label in values]
    if column.dtype.kind != "f":
        return "%s", values
    if (column == column.round()).all() and (abs(column) < 2**53).all():
        return "%d", column.astype(np.int64).tolist()
    return "%.9g" if column.itemsize <= 4 else "%r", values  # either reads back as the same number


def _delimited(columns: Sequence[Array], separator: str) -> Iterator[str]:
    for rows in cut(len(columns[0]), max(CELLS_AT_ONCE // len(columns), 1000)):
        formats, values = zip(*(_formatted(column[rows], separator) for column in columns), strict=True)
        template = (separator.join(formats) + "\n") * (rows.stop - rows.start)
        yield template % tuple(itertools.chain.from_iterable(zip(*values, strict=True)))


def write_rows(path: str | None, rows: Any, header: Sequence[Column] | None) -> None:
    """An array or a frame, in the format that the path's ending names, or as CSV."""
    suffix = _files.suffix(path or "")
    if suffix in NUMPY_SUFFIXES:
        if (array := np.asarray(rows)).dtype == object:
            raise ValueError(f"These rows hold labels, so they cannot be saved as {path}. Give -o the ending .csv.")
        with _opened(path) as file:
            (np.save if suffix == ".npy" else np.savez)(file, array)
        return
    if isinstance(rows, np.ndarray):
        columns = list(rows.reshape(len(rows), np.prod(rows.shape[1:], dtype=int)).T)
    else:
        columns = [rows[name].to_numpy() for name in rows.columns]
    separator = "\t" if suffix == ".tsv" else ","
    top = [separator.join(quoted(guarded(str(name)), separator) for name in header) + "\n"] if header else []
    _write_text(path, itertools.chain(top, _delimited(columns, separator)))
