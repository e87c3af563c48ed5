"""Checks of model quality, each a function that returns its figure, printed as a Markdown table."""

import argparse
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .launch import DATA_FOLDER, OPENBLAS_OVERRIDES

Check = Callable[[Path, int], str]  # from the data folder and a seed


@contextmanager
def stopwatch() -> Iterator[Callable[[], float]]:
    """Gives a function for the seconds that the block took."""
    times = [time.perf_counter()]
    yield lambda: times[1] - times[0]
    times.append(time.perf_counter())


def free_blas() -> None:
    """Starts the program again if inherited settings keep OpenBLAS from its best kernel."""
    if any([os.environ.pop(name, None) for name in OPENBLAS_OVERRIDES]):  # noqa: C419  (all must go, before BLAS loads)
        os.execv(sys.executable, sys.orig_argv)


def print_checks(module: str, description: str | None, checks: dict[str, Check]) -> None:
    free_blas()
    parser = argparse.ArgumentParser(f"python -m benchmarks.{module}", description=description)
    parser.add_argument(
        "--only", nargs="+", default=[""], metavar="TEXT", help="run the rows whose name holds any of these"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", type=Path, default=DATA_FOLDER)
    options = parser.parse_args()
    print("| Check | Result |\n|---|---|")
    for name, measure in checks.items():
        if any(text.lower() in name.lower() for text in options.only):
            print(f"| {name} | {measure(options.data, options.seed)} |", flush=True)
