"""Dealing the rows out to folds and samples."""

from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.errors import DataError, OptionError
from gpsserve.limits import MOST_FOLDS, MOST_SPLIT_PARTS
from gpsserve.training.option_checks import testing_choices
from gpsserve.training.option_values import Splits
from gpsserve.training.options import DEFAULT_FOLDS, LEAVE_ONE_OUT, Options
from gpsserve.training.partition import Partition
from gpsserve.training.preparation.marks import HOLDOUT, LEARN, TEST, Marks, in_order_of_appearance

# Wichmann and Hill's three generators as (multiplier, modulus, start), with SPM's starts.
_GENERATORS = ((171, 30269, 13579), (172, 30307, 12345), (170, 30323, 131))


class Dealt(NamedTuple):
    partition: Partition
    parts: Ints  # for each kept row
    units: Ints  # for a learn row, the number of its group, or else its own among the learn rows


def deal_rows(marks: Marks, classes: Floats | None, kept: Ints, options: Options) -> Dealt:
    """`marks` and `classes` cover the `kept` rows of the table."""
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
    learns_from, tests_on = np.ones((1, 1), bool), np.zeros((1, 1), bool)
    if (roles == TEST).any():
        parts[roles == TEST], learns_from, tests_on = 1, np.array([[True, False]]), np.array([[False, True]])
    elif options.test_file is not None:
        raise DataError("The --test-file has no usable row.")
    elif isinstance(options.folds, Splits):
        parts[learn], learns_from, tests_on = _parts_of_splits(options.folds, kept[learn])
    elif not options.no_test:
        given = None if marks.folds is None else np.unique(marks.folds[learn], return_inverse=True)[1]
        parts[learn] = (
            _folds(units, None if classes is None else classes[learn], options) if given is None else given
        )
        tests_on = np.eye(_count_folds(parts) + 1, k=-1, dtype=bool)[:, :-1]
        learns_from = ~tests_on
    if tests_on[0].any() and (options.save_folds or options.save_oob):
        raise OptionError(
            "--save-folds and --save-oob need cross-validation, and --partition-column marks test rows."
        )
    if (roles == HOLDOUT).any():
        parts[roles == HOLDOUT] = tests_on.shape[1]
        learns_from, tests_on = (np.pad(table, ((0, 0), (0, 1))) for table in (learns_from, tests_on))
    is_learn, row_units = roles == LEARN, np.zeros(len(roles), np.intp)
    if marks.groups is None:
        row_units[is_learn] = np.arange(np.count_nonzero(is_learn))
    else:
        row_units[is_learn] = in_order_of_appearance(marks.groups[is_learn])
    partition = Partition(np.bincount(parts), learns_from, tests_on, int(row_units.max()) + 1)
    return Dealt(partition, parts, row_units)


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


def _parts_of_splits(splits: Splits, table_rows: Ints) -> tuple[Ints, Bools, Bools]:
    """Rows that every split treats alike make a part. Also say which parts each fit learns from and tests."""
    uses = np.array([[np.isin(table_rows, side) for side in split] for split in splits.pairs])
    for number in np.flatnonzero(uses.sum(axis=2).min(axis=1) == 0)[:1].tolist():
        raise DataError(f"Split {number + 1} of --folds has no usable row to learn from, or none to test on.")
    patterns = np.packbits(uses.reshape(-1, len(table_rows)), axis=0)
    _, firsts, parts = np.unique(patterns, axis=1, return_index=True, return_inverse=True)
    if len(firsts) > MOST_SPLIT_PARTS:
        raise DataError(
            f"The splits of --folds treat the rows in {len(firsts):,} different ways, and the limit is "
            f"{MOST_SPLIT_PARTS:,}. Give fewer splits, or ones that overlap less."
        )
    learns_from, tests_on = uses[:, 0, firsts], uses[:, 1, firsts]
    every = np.ones((1, len(firsts)), bool)
    return parts.ravel(), np.vstack([every, learns_from]), np.vstack([~every, tests_on])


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
    wanted = count if options.folds == LEAVE_ONE_OUT else int(str(options.folds or DEFAULT_FOLDS))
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
