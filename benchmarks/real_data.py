"""Tables with gaps, missing pixels and grey images."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.linear_model import LogisticRegression

import crbm

from .model import Array
from .tables import print_checks, stopwatch

ADULT_NUMBERS = [0, 2, 4, 10, 11, 12]


def adult_with_gaps(folder: Path, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table, and a copy with a fifth of its cells hidden."""
    whole = pd.read_csv(folder / "tables" / "adult.data.gz", header=None, skipinitialspace=True, na_values="?")
    return whole, whole.mask(np.random.default_rng(seed).random(whole.shape) < 0.2)


def imputation_errors(whole: pd.DataFrame, gappy: pd.DataFrame, filled: pd.DataFrame, seconds: float) -> str:
    """The share of hidden labels that are wrong, and the RMS error of hidden numbers in standard deviations."""
    hidden, numbers = gappy.isna() & whole.notna(), whole[ADULT_NUMBERS]
    labels = whole.columns.difference(ADULT_NUMBERS)
    wrong = (filled[labels] != whole[labels]).to_numpy()[hidden[labels]].mean()
    misses = ((filled[ADULT_NUMBERS].astype(float) - numbers) / numbers.std()).to_numpy()[hidden[ADULT_NUMBERS]]
    return f"categorical {wrong:.3f}, numeric {np.sqrt(np.square(misses).mean()):.3f}, in {seconds:.0f} s"


def impute_by_crbm(folder: Path, seed: int) -> str:
    whole, gappy = adult_with_gaps(folder, seed)
    with stopwatch() as seconds:
        filled = crbm.RBM(random_state=seed).fit(gappy).impute(gappy)
    return imputation_errors(whole, gappy, filled, seconds())


def impute_by_neighbours(folder: Path, seed: int) -> str:
    """On standardised numbers and one-hot labels, with more neighbours than the default, which does better."""
    whole, gappy = adult_with_gaps(folder, seed)
    numbers, filled = gappy[ADULT_NUMBERS], gappy.copy()
    hot = {
        name: pd.get_dummies(cells, dtype="float32").mask(cells.isna())
        for name, cells in gappy.drop(columns=ADULT_NUMBERS).items()
    }
    parts = [(numbers - numbers.mean()) / numbers.std(), *hot.values()]
    with stopwatch() as seconds:
        matrix = KNNImputer(n_neighbors=20).fit_transform(np.hstack(parts, dtype=np.float32))
    scaled, *shares = np.split(matrix, np.cumsum([part.shape[1] for part in parts])[:-1], axis=1)
    filled[ADULT_NUMBERS] = scaled * numbers.std().to_numpy() + numbers.mean().to_numpy()
    for (name, columns), own in zip(hot.items(), shares, strict=True):
        filled[name] = columns.columns[own.argmax(axis=1)]
    return imputation_errors(whole, gappy, filled, seconds())


def impute_by_forests(folder: Path, seed: int) -> str:
    """IterativeImputer takes only regressors, so labels are coded in order of frequency and rounded back."""
    whole, gappy = adult_with_gaps(folder, seed)
    labels = {name: cells.value_counts().index for name, cells in gappy.drop(columns=ADULT_NUMBERS).items()}
    coded = gappy.copy()
    for name, own in labels.items():
        coded[name] = gappy[name].map(dict(zip(own, range(len(own)), strict=True))).astype(float)
    forest = RandomForestRegressor(30, min_samples_leaf=5, max_features=0.4, n_jobs=-1, random_state=seed)
    with stopwatch() as seconds:
        filled = pd.DataFrame(IterativeImputer(forest, max_iter=3, random_state=seed).fit_transform(coded))
    for name, own in labels.items():
        filled[name] = own[filled[name].round().astype(int)]
    return imputation_errors(whole, gappy, filled, seconds())


def missing_pixels(folder: Path, seed: int) -> str:
    with np.load(folder / "binarized_mnist.npz") as archive:
        train, test = archive["train"], archive["test"]
    gappy = np.where(np.random.default_rng(seed).random(train.shape, np.float32) < 0.3, np.float32(np.nan), train)
    complete, with_gaps = (crbm.RBM(20, n_iter=40, random_state=seed).fit(X).score(test) for X in (train, gappy))
    return f"{with_gaps:.2f} against {complete:.2f}"


def grey_features(folder: Path, seed: int) -> str:
    with np.load(folder / "mnist.npz") as archive:
        train, test = (archive[name].astype(np.float32) / 255 for name in ("train", "test"))
        labels: list[Array] = [archive["train_labels"], archive["test_labels"]]
    with stopwatch() as seconds:
        rbm = crbm.RBM(500, random_state=seed).fit(train)
    classifier = LogisticRegression(max_iter=300).fit(rbm.transform(train), labels[0])
    return f"{1 - classifier.score(rbm.transform(test), labels[1]):.2%}, after a fit of {seconds():.0f} s"


CHECKS = {
    "Adult, 20% hidden: crbm": impute_by_crbm,
    "Adult, 20% hidden: KNNImputer": impute_by_neighbours,
    "Adult, 20% hidden: IterativeImputer with forests": impute_by_forests,
    "MNIST, 20 hidden, 40 passes: test log-likelihood with 30% of pixels missing, against none": missing_pixels,
    "Grey MNIST: test error of logistic regression on 500 features": grey_features,
}

if __name__ == "__main__":
    print_checks("real_data", __doc__, CHECKS)
