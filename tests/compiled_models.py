"""Models with every kind of column and hidden unit, and rows for them both as Python and as compiled code take them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import crbm

# Each of these would end a string or a comment in C, or change what one holds.
AWKWARD = ['"); abort(); /*', "*/ \\", "??/", "line\nbreak\r", "é€ 1", "$name %s {}"]
N_ROWS, N_HIDDEN = 50, 19


class Case(NamedTuple):
    rbm: crbm.RBM
    frame: pd.DataFrame
    rows: np.ndarray


def _columns(rng):
    return {
        "binary": rng.integers(0, 2, N_ROWS),
        "spin": rng.choice([-1, 1], N_ROWS),
        AWKWARD[0]: rng.choice(AWKWARD, N_ROWS),
        "real": rng.normal(1e4, 3, N_ROWS).astype(np.float32),
        "levels": rng.choice([10.25, 255], N_ROWS),
        "codes": rng.integers(0, 3, N_ROWS),
        "numbers": rng.choice([-4, 1, 70], N_ROWS),
        "other real": rng.normal(0, 0.01, N_ROWS).astype(np.float32),
        "other spin": rng.choice([-1, 1], N_ROWS),
    }


COLUMNS = {
    "binary": ["binary"],
    "spins": ["spin", "other spin"],
    "codes": ["codes"],
    "reals": ["real", "other real"],
    "discrete": ["binary", "spin", AWKWARD[0], "levels", "codes", "numbers", "other spin"],
    "mixed": None,
}
VARIANTS = [(columns, hidden) for columns in COLUMNS for hidden in ("binary", "spin")]
VARIANTS += [("discrete", "gaussian"), ("discrete", "drelu")]


def make_case(columns, hidden):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(_columns(rng), columns=COLUMNS[columns])
    rbm = crbm.RBM(N_HIDDEN, hidden=hidden, n_iter=5, random_state=0).fit(frame)
    for name in ("components_", "intercept_visible_", "intercept_hidden_"):
        setattr(rbm, name, rng.normal(0, 0.3, getattr(rbm, name).shape))
    cells = frame.copy()
    if AWKWARD[0] in frame:
        cells[AWKWARD[0]] = frame[AWKWARD[0]].map(rbm.categories_[AWKWARD[0]].index)
    return Case(rbm, frame, np.ascontiguousarray(cells, np.float32))


def assert_matches(case, features, free_energies):
    np.testing.assert_allclose(features, case.rbm.transform(case.frame), rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(free_energies, case.rbm.free_energy(case.frame), rtol=1e-5, atol=2e-5)
