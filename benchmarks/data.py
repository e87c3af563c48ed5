"""Data sets, read from a folder or generated."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.sparse

from .model import Array, Parameters, plain_parameters

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY-"


@dataclass(frozen=True)
class Data:
    folder: Path

    def stored_rows(self, name: str) -> Array:
        """A data set's training rows, as uint8."""
        with np.load(self.folder / f"{name}.npz") as archive:
            return archive["train"]

    def rows(self, name: str, at_most: int = 10_000) -> Array:
        return self.stored_rows(name)[:at_most].astype(np.float32)

    def mnist(self, n_rows: int = 10_000) -> Array:
        return self.rows("binarized_mnist", n_rows)

    def noisy_grey_mnist(self) -> Array:
        """Values within (0, 1). The noise leaves no zeros, so only a dense product will do."""
        grey = self.rows("mnist") / 255
        noise = np.random.default_rng(0).uniform(0.01, 0.1, grey.shape)
        return (0.89 * grey + noise).astype(np.float32)

    def newsgroups(self) -> Array:
        """Which of 5000 words each post holds, as CSR."""
        with np.load(self.folder / "newsgroups20_counts.npz") as archive:
            indices = archive["train_indices"].astype(np.int32)
            parts = np.ones(len(indices), np.float32), indices, archive["train_indptr"]
            return whole_batches(scipy.sparse.csr_array(parts, shape=tuple(archive["train_shape"])))

    def kunitz(self) -> Array:
        """An alignment, as indices into `AMINO_ACIDS`."""
        lines = (self.folder / "proteins" / "Kunitz_domain_MSA.fasta").read_text().splitlines()
        sequences = [line for line in lines if line and not line.startswith(">")]
        return whole_batches(np.array([[AMINO_ACIDS.index(letter) for letter in row] for row in sequences]))

    def reference_model(self) -> Parameters:
        """Salakhutdinov and Murray's 784 x 500 model of MNIST."""
        with np.load(self.folder / "reference_rbm_mnist_cd25_500.npz") as archive:
            return plain_parameters(archive["vishid"], archive["visbiases"], archive["hidbiases"])


def whole_batches(rows: Array, batch_size: int = 100) -> Array:
    return rows[: rows.shape[0] // batch_size * batch_size]


def clustered_rows(n_rows: int, n_columns: int, density: float) -> Array:
    """0/1 rows with something to learn: each is one of 20 prototypes, with a fifth of its cells redrawn."""
    random = np.random.default_rng(0)
    prototypes = random.random((20, n_columns)) < density
    uniforms = random.random((n_rows, n_columns), np.float32)
    redrawn = 0.2
    rows = np.where(uniforms < redrawn, uniforms < redrawn * density, random.choice(prototypes, n_rows))
    return rows.astype(np.float32)
