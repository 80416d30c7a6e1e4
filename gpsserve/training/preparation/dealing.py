"""Which rows learn, which test, and which are held out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.errors import DataError, OptionError
from gpsserve.limits import MOST_FOLDS
from gpsserve.training.preparation.marks import HOLDOUT, LEARN, TEST, Marks, in_order_of_appearance
from gpsserve.training.option_checks import testing_choices
from gpsserve.training.options import DEFAULT_FOLDS, LEAVE_ONE_OUT, Options

# Wichmann and Hill's three generators as (multiplier, modulus, start), with SPM's starts.
_GENERATORS = ((171, 30269, 13579), (172, 30307, 12345), (170, 30323, 131))


@dataclass(frozen=True)
class Partition:
    """Rows fall into parts: first the folds or the one learn part, then any test and holdout parts.

    Fit 0 is the one that is saved; under cross-validation the others are the folds. The engine keeps rows
    sorted by part, so that a part is a slice.
    """

    parts: Ints  # for each row, in the data's order
    held_out: tuple[int | None, ...]  # the part that each fit is tested on
    learn_parts: int

    @cached_property
    def order(self) -> Ints:
        return np.argsort(self.parts.astype(np.int16), kind="stable")

    @cached_property
    def bounds(self) -> Ints:
        return np.concatenate([[0], np.cumsum(np.bincount(self.parts))])

    @cached_property
    def tests_on(self) -> Bools:
        """A row for each fit and a column for each part."""
        held_out = np.array([-1 if part is None else part for part in self.held_out])
        return held_out[:, np.newaxis] == np.arange(len(self.bounds) - 1)

    @cached_property
    def learns_from(self) -> Bools:
        return ~self.tests_on & (np.arange(len(self.bounds) - 1) < self.learn_parts)

    @cached_property
    def is_learn(self) -> Bools:
        """Mark the saved fit's learn rows, in the data's order."""
        return self.parts < self.learn_parts

    @property
    def learn_rows(self) -> slice:
        return slice(0, int(self.bounds[self.learn_parts]))

    @cached_property
    def test_rows(self) -> dict[int, slice]:
        """Give the sorted rows that each tested fit holds out."""
        bounds = self.bounds.tolist()
        return {
            fit: slice(*bounds[part : part + 2]) for fit, part in enumerate(self.held_out) if part is not None
        }

    @property
    def walked_parts(self) -> int:
        """Count the parts before the holdout, which no walker may read."""
        return self.learn_parts + (self.held_out[0] is not None)

    @property
    def samples(self) -> dict[str, dict[int, slice]]:
        """Give the rows that each fit predicts in each sample."""
        holdout = slice(int(self.bounds[self.walked_parts]), len(self.parts))
        found = {"learn": {0: self.learn_rows}, "test": self.test_rows}
        found |= {"holdout": {0: holdout}} if holdout.stop > holdout.start else {}
        return {name: rows for name, rows in found.items() if rows}

    @property
    def fold_rows(self) -> tuple[int, ...]:
        return tuple(np.diff(self.bounds)[: len(self.held_out) - 1].tolist())


def partition_rows(marks: Marks, classes: Floats | None, options: Options) -> Partition:
    """`marks` and `classes` cover the kept rows."""
    roles, learn = marks.roles.copy(), np.flatnonzero(marks.roles == LEARN)
    if not len(learn):
        raise DataError("Every learn row has a missing predictor. Leave out --missing drop.")
    if (roles == TEST).any() and (rivals := testing_choices(options)) and options.test_file is None:
        raise OptionError(f"--partition-column marks test rows, so it cannot go with {rivals[0]}.")
    # A unit is a group, or a row on its own. Units are what gets dealt out.
    units = np.arange(len(learn)) if marks.groups is None else in_order_of_appearance(marks.groups[learn])
    if options.test_fraction:
        roles[learn[_drawn_for_test(int(units.max()) + 1, options.test_fraction, options)[units]]] = TEST
    parts = np.zeros(len(roles), np.intp)
    held_out: tuple[int | None, ...] = (None,)
    if (roles == TEST).any():
        parts[roles == TEST], held_out = 1, (1,)
    elif options.test_file is not None:
        raise DataError("The --test-file has no usable row.")
    elif not options.no_test:
        given = None if marks.folds is None else np.unique(marks.folds[learn], return_inverse=True)[1]
        parts[learn] = (
            _folds(units, None if classes is None else classes[learn], options) if given is None else given
        )
        held_out = (None, *range(_count_folds(parts)))
    if held_out[0] is not None and (options.save_folds or options.save_oob):
        raise OptionError(
            "--save-folds and --save-oob need cross-validation, and --partition-column marks test rows."
        )
    parts[roles == HOLDOUT] = parts.max() + 1
    return Partition(parts, held_out, max(1, len(held_out) - 1))


def _drawn_for_test(count: int, fraction: float, options: Options) -> Bools:
    draws = wichmann_hill(count, options.seed)
    is_test = (
        (-draws).argsort().argsort() < round(fraction * count)
        if options.exact_fraction
        else draws > 1 - fraction
    )
    if not 0 < is_test.sum() < count:
        raise DataError(
            f"--test-fraction {fraction:g} puts {is_test.sum():,} of the {count:,} "
            f"{'rows' if options.group is None else 'groups'} in the test sample. "
            "Give another fraction, or leave it out to cross-validate."
        )
    return is_test


def _folds(units: Ints, classes: Floats | None, options: Options) -> Ints:
    count = int(units.max()) + 1
    wanted = count if options.folds == LEAVE_ONE_OUT else int(options.folds or DEFAULT_FOLDS)
    if wanted >= count:
        return units
    if options.fold_method == "block":
        return units * wanted // count
    order = (
        wichmann_hill(count, options.seed).argsort() if options.fold_method == "random" else np.arange(count)
    )
    has_event = np.zeros(count, bool) if classes is None else (np.bincount(units, classes) > 0)[order]
    places = np.empty(count, np.intp)
    places[order] = np.where(has_event, np.cumsum(has_event), np.cumsum(~has_event)) - 1
    return places[units] % wanted


def _count_folds(folds: Ints) -> int:
    count = int(folds.max()) + 1
    if not 2 <= count <= MOST_FOLDS:
        raise DataError(
            f"Cross-validation takes from 2 to {MOST_FOLDS:,} folds, and these rows make {count:,}. "
            "Change --folds, --fold-column or --group, or train with --no-test."
        )
    return count


def wichmann_hill(count: int, seed: int) -> Floats:
    total = np.zeros(count)
    for multiplier, modulus, start in _GENERATORS:
        states = np.array([(1 + (start * (seed + 1) - 1) % (modulus - 1)) * multiplier % modulus])
        while len(states) < count:
            states = np.concatenate([states, states * pow(multiplier, len(states), modulus) % modulus])
        total += states[:count] / modulus
    return total % 1.0
