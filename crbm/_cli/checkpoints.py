"""Saving a fit as it goes, beside its output, which only a finished fit replaces."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .._rbm import RBM, load
from .._state import Fitted
from .._warn import warn

SUFFIX = ".checkpoint"


def starting_point(output: str, resume: bool, given: dict[str, Any]) -> RBM:
    """Resuming without a checkpoint starts afresh, so that a job can be queued again and again with one command."""
    path = output + SUFFIX
    if resume and os.path.exists(path):
        rbm = load(path)
        for name, earlier in rbm.get_params().items():
            if name != "n_threads" and given.get(name, earlier) != earlier:
                raise ValueError(
                    f"{path} is of a fit with {name}={earlier!r}, not {given[name]!r}. "
                    "Give the same options, or leave out --resume."
                )
        return rbm.set_params(**given, warm_start=True)
    if resume:
        warn(f"There is no {path}, so training starts from the beginning.")
    elif os.path.exists(path):
        warn(f"This fit will replace {path}. To go on from there instead, stop it now and add --resume.")
    return RBM(**given)


@contextmanager
def kept(rbm: RBM, output: str, on_save: Callable[[RBM], None]) -> Iterator[None]:
    """Keeps a checkpoint of the fit that runs inside, until the block ends well."""
    from .._fitting import checkpoints

    path = output + SUFFIX

    def save(state: Fitted) -> None:
        model = copy.copy(rbm)
        model._fitted = state
        model.save(path)
        on_save(model)

    token = checkpoints.set(save)
    try:
        yield
    except KeyboardInterrupt:
        if rbm._fitted is None:
            raise
        rbm.save(path)
        raise KeyboardInterrupt(f"The model so far is in {path}. Add --resume to the command to go on.") from None
    finally:
        checkpoints.reset(token)
    with suppress(FileNotFoundError):
        os.remove(path)
