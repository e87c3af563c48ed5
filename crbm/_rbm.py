"""The public class, which checks its arguments and delegates."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from . import _storage, _weights
from ._core import HIDDEN
from ._estimator import Estimator, as_frame, not_fitted
from ._params import check_choice, check_count, check_params, check_sample_weight, check_threads
from ._schema import KINDS
from ._state import Fitted
from ._types import Array, Column, Label, LogPartition, Seed

if TYPE_CHECKING:
    from concurrent.futures import Executor

MOST_BETA = 1000

# Methods import what they need, so that loading a model and embedding a row imports next to nothing.


def _weights_property(name: str, doc: str) -> Any:
    def get(self: RBM) -> Array:
        return getattr(self._state.published[0], name)

    def assign(self: RBM, values: Any) -> None:
        fitted = self._state
        model = fitted.model.copy()
        _weights.set_weights(model, fitted.schema, fitted.hidden, fitted.published[0]._replace(**{name: values}))
        self._fitted = replace(fitted, model=model)

    return property(get, assign, doc=doc)


class RBM(Estimator):
    """A restricted Boltzmann machine, with `E(v, h) = -v·b - h·c - hᵀWv` and `P(v, h) = exp(-E) / Z`.

    Parameters left at None are chosen from the data; `settings_` has the choices.

    Parameters
    ----------
    n_components : int
        The number of hidden units.
    visible : str or dict
        "auto", "binary", "spin", "categorical" or "gaussian"; or a dict from column to one of these or to a list
        of labels. Columns left out are "auto".
    hidden : str
        "binary", "spin", "gaussian" or "drelu".
    method : str
        Where the negative phase comes from: "auto", "cd", "pcd", "pt" (parallel tempering) or "ptt" (trajectory
        tempering).
    k, batch_size, n_chains : int
        Gibbs sweeps, data rows and persistent chains in each update.
    learning_rate : float
        The starting rate, per mean gradient. If it is left alone, `fit` also takes longer steps for rare values.
    l2, l1 : float
        `l2/2 · ΣW²` is added to the mean loss, and so is `l1/(2n) · Σ_hidden (Σ_visible |W|)²` for n visible weights.
    centered : bool
        False gives the textbook update.
    n_iter : int
        Exactly this many passes over all rows, with nothing held out.
    max_time : float
        Seconds of wall clock that `fit` fits its schedule to.
    warm_start : bool
        Whether `fit` goes on from the model as it stands, an interrupted fit included.
    n_threads : int
        By default the cores that this process may use, capped by `OMP_NUM_THREADS`. Results do not depend on it.
    random_state : int, Generator or RandomState
    verbose : bool
        By default, a progress bar on long fits in a terminal or notebook.
    """

    _fitted: Fitted | None = None

    def __init__(
        self,
        n_components: int = 256,
        *,
        visible: str | Mapping[Any, Any] = "auto",
        hidden: str = "binary",
        method: str = "auto",
        k: int | None = None,
        batch_size: int | None = None,
        n_chains: int | None = None,
        learning_rate: float | None = None,
        l2: float | None = None,
        l1: float | None = None,
        centered: bool = True,
        n_iter: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
        n_threads: int | None = None,
        random_state: Seed = None,
        verbose: bool | None = None,
    ) -> None:
        self.n_components = n_components
        self.visible = visible
        self.hidden = hidden
        self.method = method
        self.k = k
        self.batch_size = batch_size
        self.n_chains = n_chains
        self.learning_rate = learning_rate
        self.l2 = l2
        self.l1 = l1
        self.centered = centered
        self.n_iter = n_iter
        self.max_time = max_time
        self.warm_start = warm_start
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    @property
    def _state(self) -> Fitted:
        if self._fitted is None:
            raise not_fitted()
        return self._fitted

    @property
    def _threads(self) -> int | None:
        return check_threads(self.n_threads)

    def _keep(self, fitted: Fitted) -> None:
        self._fitted = fitted

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    # Making a model

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train on the rows of X, which may have gaps.

        Ctrl-C leaves the model of the last finished update; any other failure leaves the earlier model.
        """
        from ._fitting import fit

        params = check_params(self.get_params())
        fit(self._fitted if params.warm_start else None, X, sample_weight, params, self._keep)
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take one pass over a chunk of any size. The first call fixes the units."""
        from ._fitting import partial_fit

        partial_fit(self._fitted, X, sample_weight, check_params(self.get_params()), self._keep)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """`fit`, then `transform`."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    @classmethod
    def from_weights(
        cls,
        components: Any,
        intercept_visible: Any,
        intercept_hidden: Any,
        *,
        categories: Mapping[Any, Any] | None = None,
        unit_params: Mapping[str, Any] | None = None,
        **params: Any,
    ) -> Self:
        """A ready model from W (hidden × visible), b and c. Units are binary unless told otherwise.

        `visible`, `categories` and `unit_params` take a model's `visible_`, `categories_` and `unit_params_` back.
        """
        from ._assemble import assemble

        if np.ndim(components) != 2 or not np.size(components):
            raise ValueError(f"components must be a (hidden, visible) matrix, but has shape {np.shape(components)}.")
        rbm = cls(len(components)).set_params(**params)
        weights = _weights.Weights(components, intercept_visible, intercept_hidden)
        rbm._fitted = assemble(weights, categories or {}, unit_params or {}, check_params(rbm.get_params()))
        return rbm

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything to an .npz file at exactly this path, replacing any file there in one step."""
        _storage.save(path, self._state, check_params(self.get_params())._asdict())

    # Features

    def transform(self, X: Any, *, out: Array | None = None, draw: bool = False, random_state: Seed = None) -> Any:
        """E[h | v] for each row as float32, or a draw. With `out`, that array comes back whatever `set_output` says."""
        fitted = self._fitted or self._state
        if draw or (features := fitted.one_row.features(X, out, 2)) is None:
            from ._inference import transform

            features = transform(fitted, X, out, fitted.stream.next_seed(random_state) if draw else None, self._threads)
        if out is not None or (output := self._output()) == "default":
            return features
        return as_frame(features, output, self.get_feature_names_out(), X)

    def embed(self, row: Any, out: Array | None = None) -> Array:
        """E[h | v] for one 1-D row. Cheapest for a contiguous uint8, bool, float32 or float64 array, with `out`."""
        fitted = self._fitted or self._state
        if (features := fitted.one_row.features(row, out, 1)) is not None:
            return features
        from ._inference import embed

        return embed(fitted, row, out)

    def inverse_transform(self, H: Any, *, draw: bool = False, random_state: Seed = None) -> Any:
        """E[v | h] for each row of H (the most probable label for a categorical column), or a draw."""
        from ._inference import inverse_transform

        fitted = self._state
        return inverse_transform(fitted, H, fitted.stream.next_seed(random_state) if draw else None, self._threads)

    # Energies and likelihoods

    def energy(self, V: Any, H: Any) -> Array:
        """E(v, h) for each pair of rows."""
        from ._inference import energy

        return energy(self._state, V, H, self._threads)

    def free_energy(self, V: Any) -> Array:
        """F(v) for each complete row, where log p(v) = -F(v) - log Z."""
        from ._inference import free_energy

        return free_energy(self._state, V, self._threads)

    def log_partition(
        self,
        method: str = "auto",
        *,
        n_chains: int | None = None,
        n_steps: int | None = None,
        random_state: Seed = None,
        executor: Executor | None = None,
    ) -> LogPartition:
        """log Z, with `.value`, `.stderr`, `.method`, `.lower`, `.upper` and `.converged`.

        "exact" sums over the smaller layer. "ais" is one forward run of `n_steps` sweeps, which tends to be too low.
        "ais+reverse" anneals both ways along several routes, for `n_steps` and then for longer until they agree.
        "auto" is "exact" where that is quick, and otherwise "ais+reverse"; with no other argument, it is the
        figure that `score` uses.
        """
        from ._scoring import log_partition

        check_choice("method", method, ("auto", "exact", "ais", "ais+reverse"))
        n_chains = None if n_chains is None else check_count("n_chains", n_chains)
        n_steps = None if n_steps is None else check_count("n_steps", n_steps, most=10**8)
        return log_partition(self._state, method, n_chains, n_steps, random_state, self._threads, executor)

    def score_samples(self, X: Any) -> Array:
        """Each row's log-likelihood in nats, with its gaps summed out. The first call computes log Z."""
        from ._scoring import score_samples

        return score_samples(self._state, X, self._threads)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean of `score_samples`."""
        scores = self.score_samples(X)
        weights = check_sample_weight(sample_weight, len(scores))
        if weights is None:
            return float(scores.mean())
        if not weights.any():
            raise ValueError("sample_weight is zero for every row.")
        return float(np.average(scores[weights > 0], weights=weights[weights > 0]))

    def pseudo_log_likelihood(self, X: Any) -> Array:
        """For each complete row, the exact sum over columns of log p(column | the rest of the row)."""
        from ._inference import pseudo_log_likelihood

        return pseudo_log_likelihood(self._state, X, self._threads)

    # New rows

    def gibbs(self, V: Any, n_steps: int = 1, *, random_state: Seed = None) -> Any:
        """The rows after that many Gibbs sweeps."""
        from ._inference import gibbs

        fitted, n_steps = self._state, check_count("n_steps", n_steps, 0, 2**62)
        return gibbs(fitted, V, n_steps, fitted.stream.next_seed(random_state), self._threads)

    def sample(
        self,
        n: int,
        *,
        given: Mapping[Any, Any] | None = None,
        beta: int = 1,
        random_state: Seed = None,
        executor: Executor | None = None,
    ) -> Any:
        """n rows from p(v)^beta, with each mode in its right share. `given` maps columns to values to hold."""
        from ._generate import sample

        fitted, n = self._state, check_count("n", n, 0)
        beta = check_count("beta", int(beta) if beta in range(1, MOST_BETA + 1) else beta, most=MOST_BETA)
        seed = fitted.stream.next_seed(random_state)
        return sample(fitted, n, {} if given is None else given, beta, seed, self._threads, executor)

    def impute(self, X: Any, *, draw: bool = False, random_state: Seed = None) -> Any:
        """A copy of X with each gap filled by its mean or most probable value, or by a draw."""
        from ._inference import impute

        fitted = self._state
        return impute(fitted, X, fitted.stream.next_seed(random_state) if draw else None, self._threads)

    def conditional(self, X: Any, column: Column) -> Array:
        """P(column = label | the rest of the row), as rows × labels. The column may be absent from a frame."""
        from ._inference import conditional

        return conditional(self._state, X, column, self._threads)

    # What was fitted

    components_ = _weights_property("components", "W, as hidden × visible. Assign to it, or use `+=`, to change it.")
    intercept_visible_ = _weights_property(
        "intercept_visible", "b, with one entry for each label of a categorical column."
    )
    intercept_hidden_ = _weights_property("intercept_hidden", "c.")

    @property
    def visible_(self) -> dict[Column, str]:
        """Each column's type of unit."""
        schema = self._state.schema
        return {schema.name(column): KINDS[kind] for column, kind in enumerate(schema.kinds.tolist())}

    @property
    def categories_(self) -> dict[Column, list[Label]]:
        """Each categorical column's labels, in the order of its weights."""
        schema = self._state.schema
        return {schema.name(column): list(schema.labels[column]) for column in sorted(schema.labels)}

    @property
    def unit_params_(self) -> dict[str, Array]:
        """The parameters other than W, b and c: offsets, scales, variances, and dReLU's gammas and thetas."""
        fitted = self._state
        return _weights.unit_params(fitted.model, fitted.schema, fitted.hidden)

    @property
    def settings_(self) -> dict[str, Any]:
        """What training ended with, whether given or chosen."""
        fitted = self._state
        if fitted.settings is None or fitted.training is None:
            return {}
        return fitted.settings._asdict() | {"n_updates": fitted.training.n_updates}

    @property
    def history_(self) -> dict[str, list[float]]:
        """Lists of equal length, with an entry for each time that training measured its likelihood."""
        return {name: list(values) for name, values in self._state.history.items()}

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        return len(self._state.schema)

    @property
    def feature_names_in_(self) -> Array:
        """The columns' names, if the model was fitted to a frame."""
        names = self._state.schema.names
        if names is None or not all(isinstance(name, str) for name in names):
            raise AttributeError("This RBM was not fitted to named columns.")
        return np.array(names, object)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Names for the columns of `transform`. Any `input_features` are only checked against the fitted columns."""
        if input_features is not None:
            if hasattr(self, "feature_names_in_") and not np.array_equal(self.feature_names_in_, input_features):
                raise ValueError("input_features is not equal to feature_names_in_.")
            if len(input_features) != self.n_features_in_:
                raise ValueError(
                    f"input_features should have length equal to number of features ({self.n_features_in_}), "
                    f"got {len(input_features)}."
                )
        return np.array([f"rbm{unit}" for unit in range(self._state.model.n_slots(HIDDEN))], object)


def load(path: str | os.PathLike[str]) -> RBM:
    """Open a model that `RBM.save` wrote."""
    fitted, params = _storage.load(path)
    rbm = RBM().set_params(**params)
    rbm._fitted = fitted
    return rbm
