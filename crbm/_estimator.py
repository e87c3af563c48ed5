"""scikit-learn's estimator protocol, without importing scikit-learn."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, Self

from ._params import Params, check_choice
from ._types import Array

OUTPUTS = ("default", "pandas", "polars")


class NotFittedError(ValueError, AttributeError):
    pass


def not_fitted() -> Exception:
    """scikit-learn's own error wherever a caller could be waiting to catch it."""
    kind = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", NotFittedError)
    return kind("This RBM is not fitted yet. Call fit or partial_fit first, or make it with from_weights or load.")


@cache
def _config_reader() -> Callable[[], dict[str, Any]]:
    """scikit-learn's public `get_config` copies its settings, which is a tenth of the cost of a one-row transform."""
    module = import_module("sklearn._config")
    return getattr(module, "_get_threadlocal_config", module.get_config)


def as_frame(features: Array, library: str, names: Array, X: Any) -> Any:
    check_choice("transform_output", library, OUTPUTS)
    module = import_module(library)
    if library == "polars":
        return module.DataFrame(features, schema=names.tolist(), orient="row")
    index = X.index if isinstance(X, module.DataFrame | module.Series) else None
    return module.DataFrame(features, index=index, columns=names, copy=False)


class Estimator:
    _sklearn_output_config: dict[str, str] | None = None  # by this name, `sklearn.clone` copies it

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's parameters."""
        return {name: getattr(self, name) for name in Params._fields}

    def set_params(self, **params: Any) -> Self:
        """Change some of the constructor's parameters. They are checked when next used."""
        if unknown := set(params) - set(Params._fields):
            raise ValueError(
                f"Invalid parameter {min(unknown)!r} for RBM. The parameters are {', '.join(Params._fields)}."
            )
        vars(self).update(params)
        return self

    def set_output(self, *, transform: str | None = None) -> Self:
        """Have `transform` return a "pandas" or "polars" frame, or the "default" array. None changes nothing."""
        if transform is not None:
            check_choice("transform", transform, OUTPUTS)
            self._sklearn_output_config = {"transform": transform}
        return self

    def _output(self) -> str:
        if self._sklearn_output_config:
            return self._sklearn_output_config["transform"]
        return _config_reader()()["transform_output"] if "sklearn" in sys.modules else "default"

    def __repr__(self) -> str:
        defaults = type(self)().get_params()
        changed = (
            f"{name}={value!r}" for name, value in self.get_params().items() if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=["float32"]),
            input_tags=InputTags(sparse=True, allow_nan=True),
        )
