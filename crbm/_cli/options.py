"""The commands' arguments. Those that are parameters of `RBM` have its names."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import NoReturn

from .. import __version__
from .._files import UTF8
from .._model import HIDDEN_UNITS
from .._params import METHODS
from .._schema import KINDS

GAP_MARKS = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"crbm: error: {message}. See `{self.prog} --help`.\n")


def _separator(text: str) -> str:
    separator = SEPARATOR_NAMES.get(text, text)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not one ASCII character, 'tab' or 'space'")
    return separator


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{name!r} is not a known text encoding") from None
    return name


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def _column_type(text: str) -> tuple[str, str]:
    columns, _, kind = text.rpartition("=")
    if kind not in KINDS:
        raise argparse.ArgumentTypeError(f"{kind!r} is not one of {', '.join(KINDS)}")
    return columns, kind


def _held_value(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form COLUMN=VALUE")
    return column, value


def _add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a table, array or alignment, gzipped or not; - is standard input")
    add = parser.add_argument_group("reading DATA").add_argument
    add("--drop", action="append", default=[], metavar="COLUMNS", help="names or numbers from 0, with commas between")
    add("--sep", "--separator", type=_separator, help="one character, tab or space (default: found from the file)")
    add("--skip", type=_count, default=0, metavar="N", help="lines to pass over at the top of a table")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row names the columns")
    add("--missing", action="append", metavar="MARK", help=f"marks a gap, in place of {' '.join(GAP_MARKS)}")
    add("--decimal", choices=(".", ","), metavar="MARK", help="'.' or ',' (default: found from each column)")
    add("--encoding", type=_encoding, default=UTF8, help="default: UTF-8")
    add("--key", help="the array to take from an .npz that holds several")
    add("--match-only", action="store_true", help="drop an alignment's insert columns")


def _add_training(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="where to save the model")
    parser.add_argument("--resume", action="store_true", help="go on from MODEL.checkpoint, if there is one")
    parser.add_argument("-q", "--quiet", action="store_true", help="no progress bar, and no report on the columns")
    add = parser.add_argument_group("the model; what is left out is chosen as in crbm.RBM").add_argument
    add("-n", "--n-components", type=int, metavar="N", help="the number of hidden units")
    add("--hidden", choices=HIDDEN_UNITS, help="their type")
    add(
        "--type",
        "--visible",
        type=_column_type,
        action="append",
        default=[],
        metavar="[COLUMNS=]TYPE",
        help=f"{', '.join(KINDS)}; for some columns, or for all the others",
    )
    add("--method", choices=METHODS, help="where the negative phase comes from")
    add("-k", "--k", type=int, help="Gibbs sweeps in each update")
    add("--batch-size", type=int, metavar="N", help="rows in each update")
    add("--n-chains", type=int, metavar="N", help="persistent chains")
    add("--learning-rate", type=float, metavar="RATE", help="the starting rate")
    add("--l1", type=float, help="the sparsity penalty")
    add("--l2", type=float, help="weight decay")
    add("--n-iter", type=int, metavar="N", help="exactly this many passes over the rows")
    add("--max-time", type=float, metavar="SECONDS", help="end within this time")


def build() -> argparse.ArgumentParser:
    parser = _Parser(prog="crbm", description="Restricted Boltzmann machines.")
    parser.add_argument("--version", action="version", version=f"crbm {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return subparsers.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")

    command("demo", "train on bars and stripes, and show the likelihood and some samples")
    fit = command("fit", "train a model on a file")
    transform = command("transform", "write each row's hidden features")
    score = command("score", "write each row's log-likelihood in nats")
    impute = command("impute", "write the file again with its gaps filled")
    sample = command("sample", "write new rows")
    info = command("info", "describe a model")

    for each in (transform, score, impute, sample, info):
        each.add_argument("model", metavar="MODEL", help="a file that `crbm fit` or RBM.save wrote")
        each.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    for each in (fit, transform, score, impute):
        _add_data(each)
    _add_training(fit)
    for each in (transform, impute):
        each.add_argument("--draw", action="store_true", help="random draws instead of best guesses")
    sample.add_argument("-n", type=_count, default=10, help="how many (default: 10)")
    sample.add_argument("--beta", type=int, default=1, help="draw from p(v)^BETA, which favours probable rows")
    sample.add_argument(
        "--given", type=_held_value, action="append", default=[], metavar="COLUMN=VALUE", help="hold a column or site"
    )
    for each in (fit, transform, impute, sample):
        each.add_argument(
            "--seed", "--random-state", dest="random_state", type=_count, metavar="N", help="repeat a run"
        )
    for each in (fit, transform, score, impute, sample):
        each.add_argument("--threads", "--n-threads", dest="n_threads", type=int, metavar="N", help="default: all")
    return parser


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    return build().parse_args(arguments)
