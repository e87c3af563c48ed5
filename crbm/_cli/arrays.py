"""NumPy's .npy and .npz files."""

from __future__ import annotations

import io
import zipfile
import zlib
from argparse import Namespace

import numpy as np

from .. import _files
from .._types import Array
from . import outputs
from .columns import declared_types, find_all

SUFFIXES = (".npy", ".npz")


def _load(path: str, key: str | None) -> Array:
    source = io.BytesIO(_files.read_bytes(path)) if _files.is_gzipped(path) else path
    try:
        loaded = np.load(source, mmap_mode="r" if source is path else None)
        if isinstance(loaded, np.ndarray):
            return loaded
        with loaded:
            keys = loaded.files
            if key in keys or (key is None and len(keys) == 1):
                return loaded[key or keys[0]]
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError("It is damaged, holds Python objects, or was not written by numpy.save or savez.") from error
    raise ValueError(f"Choose one of its arrays with --key: {', '.join(keys)}.")


class ArrayFile:
    """An array of rows, or of images, which are flattened."""

    def __init__(self, options: Namespace) -> None:
        self._array = _load(options.data, options.key)
        if self._array.ndim < 2 or not self._array.size or self._array.dtype.kind not in "biufU":
            raise ValueError(
                f"It holds {self._array.dtype} of shape {self._array.shape}, not rows of numbers or labels."
            )
        rows = self._array.reshape(len(self._array), -1)
        names, types = range(rows.shape[1]), getattr(options, "type", [])
        self._kept = np.delete(names, find_all(options.drop, names))
        self.rows = rows[:, self._kept] if options.drop else rows
        declared = declared_types(types, names)
        self.visible = {new: declared[old] for new, old in enumerate(self._kept.tolist()) if old in declared} or "auto"

    def write_filled(self, path: str | None, filled: Array) -> None:
        rows = self._array.reshape(len(filled), -1)
        if len(self._kept) < rows.shape[1]:
            filled, kept = rows.astype(filled.dtype), filled
            filled[:, self._kept] = kept
        outputs.write_rows(path, filled.reshape(self._array.shape), None)
