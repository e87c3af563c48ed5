"""Writing several files so that either all of them change or none does."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory


def write_together(folder: Path, files: Mapping[str, bytes]) -> None:
    """`files` maps relative paths to contents. A subfolder that they name is replaced whole."""
    with TemporaryDirectory(prefix=".crbm-", dir=folder) as staging:
        new, old = Path(staging, "new"), Path(staging, "old")
        old.mkdir()
        for path, content in files.items():
            (new / path).parent.mkdir(parents=True, exist_ok=True)
            (new / path).write_bytes(content)
        moves = []
        for name in sorted(os.listdir(new)):
            if os.path.lexists(folder / name):
                moves.append((folder / name, old / name))
            moves.append((new / name, folder / name))
        done = []
        try:
            for source, target in moves:
                os.replace(source, target)
                done.append((source, target))
        except BaseException:
            for source, target in reversed(done):
                os.replace(target, source)
            raise
