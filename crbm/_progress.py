"""A progress bar that costs nothing until it is needed."""

from __future__ import annotations

import sys
import time
from typing import Any

DELAY = 1.0  # seconds before a bar that nobody asked for


class Progress:
    def __init__(self, verbose: bool | None) -> None:
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._wanted = watched if verbose is None else verbose
        self._due = time.monotonic() + (0 if verbose else DELAY)
        self._bar: Any = None

    def show(self, fraction: float, note: str) -> None:
        if self._bar is None:
            if not self._wanted or time.monotonic() < self._due:
                return
            from tqdm import tqdm

            self._bar = tqdm(total=1, desc="fit", bar_format="{l_bar}{bar}| {elapsed}<{remaining}{postfix}")
        self._bar.set_postfix_str(note, refresh=False)
        self._bar.update(min(fraction, 1) - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
