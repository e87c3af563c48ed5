"""Mean test log-likelihood with nothing set but the number of hidden units and the seed, trained on `train` only."""

from functools import partial
from pathlib import Path

import numpy as np

import crbm

from .tables import print_checks, stopwatch


def median_fit(name: str, n_hidden: int, n_seeds: int, max_time: float | None, folder: Path, first_seed: int) -> str:
    """The score is the cautious one: the lower of the two sides' wherever log Z is estimated."""
    with np.load(folder / f"{name}.npz") as archive:
        train, test = archive["train"], archive["test"]
    runs = []
    for seed in range(first_seed, first_seed + n_seeds):
        with stopwatch() as seconds:
            rbm = crbm.RBM(n_hidden, max_time=max_time, random_state=seed).fit(train)
        log_z, log_weight = rbm.log_partition(), -rbm.free_energy(test).mean()
        runs.append((log_weight - log_z.upper, log_weight - log_z.value, log_weight - log_z.lower, seconds()))
    cautious, estimate, hopeful, _ = sorted(runs)[len(runs) // 2]
    sides = "exact" if cautious == hopeful else f"estimate {estimate:.2f}, other side {hopeful:.2f}"
    each = ", ".join(f"{run[0]:.2f} in {run[3]:.0f} s" for run in runs)
    return f"**{cautious:.2f}** ({sides}); by seed: {each}"


CHECKS = {
    "binarized MNIST, 500": partial(median_fit, "binarized_mnist", 500, 3, None),
    "binarized MNIST, 20": partial(median_fit, "binarized_mnist", 20, 3, None),
    "Caltech silhouettes, 500": partial(median_fit, "caltech101_silhouettes", 500, 3, None),
    "dna, 23": partial(median_fit, "density/dna", 23, 3, None),
    "mushrooms, 23": partial(median_fit, "density/mushrooms", 23, 3, None),
    "ocr_letters, 23": partial(median_fit, "density/ocr_letters", 23, 3, None),
    "max_time=900 on MNIST with 500": partial(median_fit, "binarized_mnist", 500, 1, 900),
}

if __name__ == "__main__":
    print_checks("defaults", __doc__, dict(CHECKS))
