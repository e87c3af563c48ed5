"""From a file of any format to rows that the API takes."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from typing import Any, NamedTuple

from .. import _alignments, _files
from .._rbm import RBM
from . import arrays, outputs

TABLE_SUFFIXES = (".csv", ".tsv")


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
    with _files.naming(options.data):
        if suffix in arrays.SUFFIXES:
            array = arrays.ArrayFile(options)
            return Data(array.rows, array.visible, array.write_filled)
        content = _files.read_utf8(options.data, options.encoding)
        if suffix in _alignments.SUFFIXES or (suffix not in TABLE_SUFFIXES and _alignments.looks_aligned(content)):
            return _read_alignment(content.decode(_files.UTF8), options)
        from .tables import TableFile  # which needs Polars

        table = TableFile(content, options, rbm)
        return Data(table.rows, table.visible, table.write_filled)
