"""The rules that give a unit its fold or its sample, from its number and its class alone."""

import math
from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Bools, Ints
from gpsserve.errors import DataError, OptionError
from gpsserve.limits import MOST_SPLIT_PARTS
from gpsserve.training.option_values import Splits
from gpsserve.training.options import DEFAULT_FOLDS, LEAVE_ONE_OUT, Options
from gpsserve.training.preparation.draws import ranked_draw, shuffled, wichmann_hill


class Dealer(NamedTuple):
    units: int
    events: int  # the units that have one
    seed: int
    method: str | None = None
    folds: int = 0  # as asked for
    least_test_draw: float | None = None  # for a test sample, which is part 1

    @property
    def fold_count(self) -> int:
        if self.folds >= self.units or self.method == "block":
            return min(self.folds, self.units)
        return min(self.folds, max(self.events, self.units - self.events))

    def parts(self, first: int, events_before: int, has_event: Bools) -> Ints:
        """Deal a run of units, which starts at number `first`."""
        count = len(has_event)
        if self.least_test_draw is not None:
            return (wichmann_hill(count, self.seed, first) >= self.least_test_draw).astype(np.intp)
        if self.folds >= self.units or self.method == "block":
            return np.arange(first, first + count) * self.fold_count // self.units
        places, others = np.empty(count, np.intp), self.units - self.events
        classes = [
            (~has_event, first - events_before, others, 0),
            (has_event, events_before, self.events, others),
        ]
        for is_own, start, size, skipped in classes:
            own = range(start, start + int(np.count_nonzero(is_own)))
            is_random = self.method == "random"
            places[is_own] = (
                shuffled(own, size, self.seed, skipped) if is_random else np.arange(start, own.stop)
            )
        return places % self.folds


def dealer_for(units: int, events: int, options: Options) -> Dealer:
    if not options.test_fraction:
        folds = units if options.folds == LEAVE_ONE_OUT else int(str(options.folds or DEFAULT_FOLDS))
        return Dealer(units, events, options.seed, options.fold_method, folds)
    least = math.nextafter(1 - options.test_fraction, 1)
    if options.exact_fraction:
        refuse_lopsided(tested := round(options.test_fraction * units), units, options)
        least = ranked_draw(units - tested, units, options.seed)
    return Dealer(units, events, options.seed, least_test_draw=least)


def refuse_lopsided(tested: int, units: int, options: Options) -> None:
    if not 0 < tested < units:
        raise DataError(
            f"--test-fraction {options.test_fraction:g} puts {tested:,} of the {units:,} "
            f"{'rows' if options.group is None else 'groups'} in the test sample. "
            "Give another fraction, or leave it out to cross-validate."
        )


def check_splits(splits: Splits, row_count: int) -> None:
    for number, split in enumerate(splits.pairs, 1):
        positions, counts = np.unique(np.concatenate(split).astype(np.uint64), return_counts=True)
        for position in positions[positions >= row_count][:1].tolist():
            raise OptionError(
                f"Split {number} of --folds has the position {position}, and the data has {row_count:,} "
                "rows. Give positions counted from 0, not index labels."
            )
        for position in positions[counts > 1][:1].tolist():
            raise OptionError(
                f"Split {number} of --folds has the position {position} more than once. A split may learn "
                "from a row or test on it, but not both, and not twice."
            )


def parts_of_splits(splits: Splits, table_rows: Ints) -> tuple[Ints, Bools, Bools]:
    """Rows that every split treats alike make a part. Also say which parts each fit learns from and tests."""
    uses = np.array([[np.isin(table_rows, side) for side in split] for split in splits.pairs])
    for number in np.flatnonzero(uses.sum(axis=2).min(axis=1) == 0)[:1].tolist():
        raise DataError(f"Split {number + 1} of --folds has no usable row to learn from, or none to test on.")
    patterns = np.packbits(uses.reshape(-1, len(table_rows)), axis=0)
    parts = np.zeros(len(table_rows), np.intp)
    for byte in patterns:
        _, firsts, parts = np.unique(256 * parts + byte, return_index=True, return_inverse=True)
    if len(firsts) > MOST_SPLIT_PARTS:
        raise DataError(
            f"The splits of --folds treat the rows in {len(firsts):,} different ways, and the limit is "
            f"{MOST_SPLIT_PARTS:,}. Give fewer splits, or ones that overlap less."
        )
    learns_from, tests_on = uses[:, 0, firsts], uses[:, 1, firsts]
    every = np.ones((1, len(firsts)), bool)
    return parts.ravel(), np.vstack([every, learns_from]), np.vstack([~every, tests_on])
