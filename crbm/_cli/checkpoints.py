"""Saving a fit as it goes, beside its output, which only a finished fit replaces."""

from __future__ import annotations

import copy
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from .._rbm import RBM, load
from .._state import Fitted

SUFFIX = ".checkpoint"


def resumed(output: str) -> RBM:
    """Without a checkpoint it starts afresh, so that a job can be queued again and again with one command."""
    if os.path.exists(output + SUFFIX):
        return load(output + SUFFIX).set_params(warm_start=True)
    warnings.warn(f"There is no {output}{SUFFIX}, so training starts from the beginning.", stacklevel=1)
    return RBM()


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
