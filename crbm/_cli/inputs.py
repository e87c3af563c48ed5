"""From a file of any format to rows that the API takes."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from typing import Any, NamedTuple

from .. import _alignments, _files
from .._rbm import RBM
from . import arrays, outputs, tables


class Data(NamedTuple):
    rows: Any
    visible: Any  # what --type says, as the parameter of `RBM`
    write_filled: Callable[[str | None, Any], None]  # writes the file again, given `rows` without their gaps


def _read_alignment(text: str, options: Namespace) -> Data:
    if options.drop or getattr(options, "type", None):
        raise ValueError("It is an alignment, so --drop and --type do not apply.")
    names, sequences = _alignments.parse_alignment(text, _files.suffix(options.data), options.match_only)
    return Data(sequences, "auto", lambda path, filled: outputs.write_sequences(path, names, filled))


def read(options: Namespace, rbm: RBM | None = None) -> Data:
    """With a model, a table's columns are found by its names and read as its types."""
    suffix = _files.suffix(options.data)
    file: arrays.ArrayFile | tables.TableFile
    with _files.naming(options.data):
        if suffix in arrays.SUFFIXES:
            file = arrays.ArrayFile(options)
        else:
            text = _files.read_text(options.data, options.encoding)
            if suffix in _alignments.SUFFIXES or (suffix not in tables.SUFFIXES and _alignments.looks_aligned(text)):
                return _read_alignment(text, options)
            file = tables.TableFile(text, options, rbm)
    return Data(file.rows, file.visible, file.write_filled)
