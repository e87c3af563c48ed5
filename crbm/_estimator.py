"""scikit-learn's estimator protocol, without importing scikit-learn."""

from __future__ import annotations

import sys
from typing import Any, Self

from ._params import Params


class NotFittedError(ValueError, AttributeError):
    pass


def not_fitted() -> Exception:
    """scikit-learn's own error wherever a caller could be waiting to catch it."""
    kind = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", NotFittedError)
    return kind("This RBM is not fitted yet. Call fit or partial_fit first, or make it with from_weights or load.")


class Estimator:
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
