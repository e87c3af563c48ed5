"""The `crbm` command."""

from __future__ import annotations

import argparse
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="crbm", description="Restricted Boltzmann machines.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("demo", help="train on bars and stripes, and show the likelihood and some samples")
    parser.parse_args(arguments)
    from ._demo import run

    run()
    return 0
