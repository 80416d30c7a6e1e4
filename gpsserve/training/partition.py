"""Which rows learn and which test."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.errors import DataError
from gpsserve.training.options import DEFAULT_FOLDS, Options

# Wichmann and Hill's three generators as (multiplier, modulus, start), with SPM's starts.
_GENERATORS = ((171, 30269, 13579), (172, 30307, 12345), (170, 30323, 131))


@dataclass(frozen=True)
class Partition:
    """Rows fall into parts. Each fit learns from every part but the one that it holds out.

    Fit 0 is the one that is saved; under cross-validation the others are the folds.
    The engine keeps rows sorted by part, so that a part is a slice.
    """

    parts: Ints  # for each row, in the data's order
    held_out: tuple[int | None, ...]  # for each fit

    @cached_property
    def order(self) -> Ints:
        return np.argsort(self.parts.astype(np.int16), kind="stable")

    @cached_property
    def bounds(self) -> Ints:
        return np.concatenate([[0], np.cumsum(np.bincount(self.parts))])

    @cached_property
    def learns_from(self) -> Bools:
        """A row for each fit and a column for each part."""
        return np.array([[part != held for part in range(len(self.bounds) - 1)] for held in self.held_out])

    @cached_property
    def is_learn(self) -> Bools:
        """Mark the saved fit's learn rows, in the data's order."""
        return self.learns_from[0][self.parts]

    @property
    def learn_rows(self) -> slice:
        return slice(0, int(self.is_learn.sum()))

    @cached_property
    def test_rows(self) -> dict[int, slice]:
        """Give the sorted rows that each tested fit holds out."""
        bounds = self.bounds.tolist()
        return {
            fit: slice(*bounds[part : part + 2]) for fit, part in enumerate(self.held_out) if part is not None
        }


def partition_rows(count: int, classes: Floats | None, options: Options) -> Partition:
    if options.no_test:
        return Partition(np.zeros(count, np.intp), (None,))
    if options.test_fraction:
        is_test = wichmann_hill(count, options.seed) > 1 - options.test_fraction
        if not 0 < is_test.sum() < count:
            raise DataError(
                f"--test-fraction {options.test_fraction:g} puts {is_test.sum():,} of the {count:,} rows "
                "in the test sample. Give another fraction, or leave it out to cross-validate."
            )
        return Partition(is_test.astype(np.intp), (1,))
    places = np.arange(count)
    if classes is not None:
        places = np.where(classes == 1, np.cumsum(classes == 1), np.cumsum(classes == 0)) - 1
    folds = places % (options.folds or DEFAULT_FOLDS)
    return Partition(folds, (None, *range(folds.max() + 1)))


def wichmann_hill(count: int, seed: int) -> Floats:
    total = np.zeros(count)
    for multiplier, modulus, start in _GENERATORS:
        states = np.array([(1 + (start * (seed + 1) - 1) % (modulus - 1)) * multiplier % modulus])
        while len(states) < count:
            states = np.concatenate([states, states * pow(multiplier, len(states), modulus) % modulus])
        total += states[:count] / modulus
    return total % 1.0
