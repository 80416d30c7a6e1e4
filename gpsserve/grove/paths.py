"""A path: a sequence of points, stored as what changes from each to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.model.values import spell_number

_PATH_NAMES = {0.0: "compact", 1.0: "lasso", 1.1: "ridged-lasso", 2.0: "ridge"}


def path_name(elasticity: float) -> str:
    return _PATH_NAMES.get(elasticity) or f"elasticity-{spell_number(elasticity)}"


@dataclass(frozen=True)
class Coefficients:
    """Point k (from 0) sets `terms[i]` to `values[i]`, for i from `starts[k]` up to `starts[k + 1]`.

    All other coefficients keep their values from the point before, and are zero at first.
    """

    constants: Floats
    starts: Ints
    terms: Ints
    values: Floats

    def __len__(self) -> int:
        return len(self.constants)

    def at(self, index: int) -> tuple[Ints, Floats]:
        """Give the terms that one point uses, in order, and their coefficients."""
        end = self.starts[index + 1]
        terms, from_end = np.unique(self.terms[:end][::-1], return_index=True)
        values = self.values[end - 1 - from_end]
        return terms[values != 0], values[values != 0]

    @cached_property
    def sizes(self) -> Ints:
        """Count each point's non-zero coefficients."""
        order = np.argsort(self.terms, kind="stable")
        terms, is_in = self.terms[order], self.values[order] != 0
        was_in = np.zeros_like(is_in)
        was_in[1:] = is_in[:-1] & (terms[1:] == terms[:-1])
        growth = np.zeros(len(order) + 1, np.int64)
        growth[order + 1] = is_in.astype(np.int64) - was_in
        return np.cumsum(growth)[self.starts[1:]]


@dataclass(frozen=True)
class Path:
    name: str
    elasticity: float
    steps: int
    coefficients: Coefficients
    measured: Mapping[str, Mapping[str, Floats]]  # by sample, then by metric; an entry a point
    standard_errors: Mapping[str, Floats]  # of the test metrics that have one
    # The points' numbers, rising. They count from 1, unless only some points of a path were kept.
    numbers: Sequence[int] = ()

    def __post_init__(self) -> None:
        if not self.numbers:
            object.__setattr__(self, "numbers", range(1, len(self.coefficients) + 1))
