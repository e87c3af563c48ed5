"""Writes a tiny model of each unit type and its answers, for every later version to open and repeat.

Run `python -m tests.models.make` only when the format changes before a release. After one, add models beside these.
"""

import json
from pathlib import Path

import numpy as np

import crbm

FOLDER = Path(__file__).parent


def examples():
    """For each name, rows as plain lists and the parameters to fit them with."""
    rng = np.random.default_rng(0)
    group = rng.integers(0, 2, (40, 1))
    bits = (rng.random((40, 5)) < 0.15 + 0.7 * group).astype(int)
    codes = bits + rng.integers(0, 2, bits.shape)
    reals = (100 + 30 * group + rng.normal(0, [1, 5, 10, 10, 20], bits.shape)).round(2)
    mixed = np.c_[
        reals[:, :1].astype(object), np.take(["S", "M", "L"], codes[:, :1]), 2 * bits[:, 1:2] - 1, bits[:, 2:3] * 255
    ]
    cases = {
        "binary": (bits, {}),
        "spin": (2 * bits - 1, {"hidden": "spin", "method": "cd"}),
        "categorical": (10 * codes, {"visible": "categorical", "method": "pt"}),
        "gaussian": (reals, {}),
        "mixed": (mixed, {"visible": {1: ["S", "M", "L", "XL"]}}),
        "gaussian-hidden": (bits, {"hidden": "gaussian", "method": "ptt"}),
        "drelu-sequences": (np.array(["".join(row) for row in np.take(list("AC-"), codes)]), {"hidden": "drelu"}),
    }
    return {name: (rows.tolist(), params) for name, (rows, params) in cases.items()}


def train(rows, params):
    return crbm.RBM(3, n_iter=15, k=2, batch_size=5, n_chains=4, l2=0.01, random_state=0, **params).fit(rows)


def answers(rbm, rows):
    return {name: getattr(rbm, name)(rows).tolist() for name in ("transform", "free_energy", "score_samples")}


if __name__ == "__main__":
    for name, (rows, params) in examples().items():
        rbm = train(rows, params)
        (FOLDER / f"{name}.json").write_text(json.dumps({"rows": rows[:3], "answers": answers(rbm, rows[:3])}) + "\n")
        rbm.save(FOLDER / f"{name}.npz")
