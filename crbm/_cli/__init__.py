"""The `crbm` command: results on standard output, everything else on standard error."""

from __future__ import annotations

import os
import re
import signal
import sys
import warnings
from collections.abc import Sequence

from .._extras import advice
from . import commands
from .options import parse

FAILED, INTERRUPTED, PIPE_CLOSED = 1, 130, 141  # the last two as shells report SIGINT and SIGPIPE


# What to add to a message of the API's that holds the pattern.
HINTS = {
    "`visible`|visible=": "In the shell, visible is --type [COLUMN=]TYPE, and --drop COLUMN leaves a column out.",
    "neither seen in training": "If it marks a gap, give it as --missing.",
}


def _say(message: object, *_: object, **__: object) -> None:
    hints = [hint for pattern, hint in HINTS.items() if re.search(pattern, str(message))]
    print("crbm:", *str(message).split("\n"), *hints, file=sys.stderr)


def _explain(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name:
        return advice(error.name)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error) or type(error).__name__


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(arguments)
    # Job schedulers send SIGTERM before they kill, which is the moment to save a checkpoint and tidy up.
    earlier_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings(action="always", category=UserWarning):
            warnings.showwarning = _say
            getattr(commands, options.command)(options)
        sys.stdout.flush()
    except KeyboardInterrupt as interrupt:
        _say(f"Interrupted. {interrupt}".strip())
        return INTERRUPTED
    except BrokenPipeError:  # as after `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except (ValueError, OSError, ImportError, MemoryError, FloatingPointError) as error:
        _say(f"error: {_explain(error)}")
        return FAILED
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)
    return 0
