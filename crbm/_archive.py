"""Reading an .npz file without trusting it."""

from __future__ import annotations

import math
import os
import zipfile
from typing import IO

import numpy as np

from ._types import Array

MOST_EXPANSION = 100  # of a file that someone has compressed


class Reader(zipfile.ZipFile):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        members = self.infolist()
        if sum(member.file_size for member in members) > MOST_EXPANSION * os.fstat(file.fileno()).st_size:
            raise ValueError("it claims far more data than it holds")
        # The other methods have no bound on what one read unpacks.
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise ValueError("it is compressed in a way that NumPy does not write")
        self.names = [member.filename.removesuffix(".npy") for member in members]

    def array(self, name: str) -> Array:
        """Unlike np.load, this believes no header's size, and reads to the end, where the checksum is."""
        if name not in self.names:
            raise KeyError(name)
        member = self.getinfo(f"{name}.npy")
        with self.open(member) as file:
            np.lib.format.read_magic(file)
            shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(file)
            size = math.prod(shape) * dtype.itemsize
            if size != member.file_size - file.tell() or dtype.kind not in "biufS":
                raise ValueError(f"{name} is not the array that its header describes")
            return np.frombuffer(file.read(size), dtype).reshape(shape, order="F" if fortran_order else "C")
