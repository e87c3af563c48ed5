"""Results as CSV, FASTA or NumPy files."""

from __future__ import annotations

import errno
import gzip
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np

from .. import _files
from .._frames import PlainFrame
from .._types import Array, Column
from .cells import spelled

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


def write_text(path: str | None, parts: Iterable[bytes | memoryview]) -> None:
    if path and _files.suffix(path) in NUMPY_SUFFIXES:
        raise ValueError(f"This result is text, so it cannot be saved as {path}. Give -o another ending.")
    with _opened(path) as file:
        file.writelines(parts)


def write_lines(path: str | None, lines: Iterable[str]) -> None:
    write_text(path, ["\n".join([*lines, ""]).encode()])


def write_sequences(path: str | None, names: Sequence[str], sequences: Sequence[str]) -> None:
    write_lines(path, (f">{name}\n{sequence}" for name, sequence in zip(names, sequences, strict=True)))


def _as_numbers(rows: Array | PlainFrame, path: str | None) -> Array:
    if isinstance(rows, PlainFrame):
        rows = np.stack([rows[name].decoded() for name in rows.columns], axis=1)
    if rows.dtype == object:
        raise ValueError(f"These rows hold labels, so they cannot be saved as {path}. Give -o the ending .csv.")
    return rows


def _save_as_text(path: str | None, rows: Array, header: Sequence[Column] | None, separator: str) -> None:
    """Slower than Polars, but arrays need no extra."""
    table, top = rows.reshape(len(rows), np.prod(rows.shape[1:], dtype=int)), spelled(header or (), separator)
    number = "%.9g" if rows.itemsize <= 4 else "%.17g"  # either reads back as the same number
    with _opened(path) as file:
        np.savetxt(file, table, number, separator, header=separator.join(top), comments="", encoding="utf-8")


def write_rows(path: str | None, rows: Array | PlainFrame, header: Sequence[Column] | None) -> None:
    """In the format that the path's ending names, or as CSV."""
    suffix = _files.suffix(path or "")
    separator = "\t" if suffix == ".tsv" else ","
    if suffix in NUMPY_SUFFIXES:
        array = _as_numbers(rows, path)
        with _opened(path) as file:
            (np.save if suffix == ".npy" else np.savez)(file, array)
    elif isinstance(rows, np.ndarray) and rows.dtype.kind in "biuf" and find_spec("polars") is None:
        _save_as_text(path, rows, header, separator)
    else:
        from .delimited import pieces  # which needs Polars

        write_text(path, pieces(rows, header, separator))
