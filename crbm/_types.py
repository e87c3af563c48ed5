"""Types that several modules share."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Column: TypeAlias = str | int
Label: TypeAlias = str | int | float
Seed: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"


def plain(value: Any) -> Any:
    """A NumPy scalar as Python's own."""
    return value.item() if isinstance(value, np.generic) else value


def plain_list(values: Iterable[Any]) -> list[Any]:
    values = list(values)
    return list(map(plain, values)) if set(map(type, values)) - {str, int, float} else values


class LogPartition(NamedTuple):
    """An estimate of log Z. `lower` and `upper` come from either side of it, and are not guarantees."""

    value: float
    stderr: float
    method: str  # "exact", "ais" or "ais+reverse"
    lower: float
    upper: float
    converged: bool  # whether the two directions were brought within half a nat of each other

    def __float__(self) -> float:
        return self.value

    @property
    def cautious(self) -> float:
        """The figure that likelihoods use: the one less flattering to the model, unless the sides agree."""
        return self.value if self.converged else self.upper

    def shifted(self, by: float) -> "LogPartition":
        return self._replace(value=self.value + by, lower=self.lower + by, upper=self.upper + by)
