"""Runs one suite in this process, and writes a line of JSON for each result."""

import json
import os
import sys
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from . import contenders
from .data import Data


def run_suite(suite: str, only: str, peers: list[str], folder: str, simd: str | None) -> None:
    # Whatever a library prints goes to standard error, so that it cannot break a message.
    channel = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    module = import_module(f"benchmarks.suites.{suite}")
    cells = [cell for cell in module.cells(Data(Path(folder))) if only.lower() in cell.name.lower()]
    if not cells:
        raise SystemExit(f"No job of the suite {suite!r} has {only!r} in its name.")
    entrants, notes = contenders.load(["crbm", *(peer for peer in peers if peer in module.PEERS)], simd)
    print(json.dumps({"contenders": list(entrants), "notes": notes}), file=channel, flush=True)
    for cell in cells if entrants else []:
        print(json.dumps({"name": cell.name, **asdict(cell.measure(entrants))}), file=channel, flush=True)


if __name__ == "__main__":
    run_suite(**json.loads(sys.argv[1]))
