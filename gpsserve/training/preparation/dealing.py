"""Dealing the rows out to folds and samples, alike however they are cut into shards.

What gets dealt is a unit: a group, or a row on its own. Units are numbered through all the shards.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Bools, Ints
from gpsserve.errors import DataError, OptionError
from gpsserve.limits import MOST_FOLDS
from gpsserve.training.option_checks import testing_choices
from gpsserve.training.option_values import Splits
from gpsserve.training.options import Options
from gpsserve.training.partition import Partition
from gpsserve.training.preparation.data_rows import DataRows
from gpsserve.training.preparation.dealers import Dealer, dealer_for, parts_of_splits, refuse_lopsided
from gpsserve.training.preparation.groups import Groups, groups_of, merged_groups
from gpsserve.training.preparation.marks import HOLDOUT, LEARN, TEST, Mark
from gpsserve.training.rows import Ordering
from gpsserve.training.shards import Shards

_MOST_COUNTED_FOLDS = 100 * MOST_FOLDS

# Gives the parts of a shard's learn rows, which it is told the positions of.
_Rule = Callable[[DataRows, Ints], Ints]


class DealtRows(NamedTuple):
    data: DataRows
    ordering: Ordering
    is_learn: Bools
    groups: Ints | None  # for a learn row, the number of its group among the learn groups


class Dealt(NamedTuple):
    partition: Partition
    shards: Shards[DealtRows]
    first_units: Ints  # for each shard, the learn rows in those before it


class _GroupUnits(NamedTuple):
    groups: Groups
    parts: Ints | None  # if the groups themselves are dealt
    numbers: Ints  # among those that stay learn groups


def deal_rows(shards: Shards[DataRows], binary: bool, options: Options) -> Dealt:
    counts = np.array(shards.map(partial(_counts, binary)))
    learn_rows, test_rows, holdout_rows, events = counts.sum(axis=0).tolist()
    if not learn_rows:
        raise DataError("Every learn row has a missing predictor. Leave out --missing drop.")
    if test_rows and (rivals := testing_choices(options)) and options.test_file is None:
        raise OptionError(f"--partition-column marks test rows, so it cannot go with {rivals[0]}.")
    if options.test_file is not None and not test_rows:
        raise DataError("The --test-file has no usable row.")
    if test_rows and (options.save_folds or options.save_oob):
        raise OptionError(
            "--save-folds and --save-oob need cross-validation, and --partition-column marks test rows."
        )
    groups = None if options.group is None else shards.merged(partial(_groups, binary), merged_groups)
    unit_count, events = (
        (learn_rows, events) if groups is None else (len(groups.keys), int(groups.highs.sum()))
    )
    rule: _Rule | None = None
    dealer: Dealer | None = None
    if test_rows or options.test_fraction:
        learns_from, tests_on = np.array([[True, False]]), np.array([[False, True]])
        dealer = dealer_for(unit_count, events, options) if options.test_fraction else None
    elif options.no_test:
        learns_from, tests_on = np.ones((1, 1), bool), np.zeros((1, 1), bool)
    elif isinstance(options.folds, Splits):
        [table_rows] = shards.map(_learn_table_rows)
        parts, learns_from, tests_on = parts_of_splits(options.folds, table_rows)
        rule = partial(_as_given, parts)
    elif options.fold_column is not None:
        marks = sorted(shards.merged(_fold_marks, _merged_marks))
        learns_from, tests_on = _fold_tables(len(marks))
        rule = partial(_by_fold_column, {mark: fold for fold, mark in enumerate(marks)})
    else:
        dealer = dealer_for(unit_count, events, options)
        learns_from, tests_on = _fold_tables(dealer.fold_count)
    group_units = None
    if groups is not None:
        dealt_groups = dealer.parts(0, 0, groups.highs) if dealer else None
        stays = dealt_groups == 0 if options.test_fraction else np.ones(unit_count, bool)
        group_units = _GroupUnits(groups, dealt_groups, np.cumsum(stays) - 1)
    elif dealer:
        rule = partial(_by_dealer, dealer, binary, (counts.cumsum(axis=0) - counts)[:, [LEARN, -1]])
    if holdout_rows:
        learns_from, tests_on = (np.pad(table, ((0, 0), (0, 1))) for table in (learns_from, tests_on))
    learn_parts = int(learns_from[0].sum())
    dealt = shards.derive(partial(_dealt, rule, group_units, learn_parts, learns_from.shape[1]))
    part_rows = np.array(dealt.map(_part_rows))
    own_rows = part_rows[:, :learn_parts].sum(axis=1)
    units = int(own_rows.sum() if group_units is None else group_units.numbers[-1] + 1)
    if options.test_fraction:
        refuse_lopsided(unit_count - units, unit_count, options)
    return Dealt(
        Partition(part_rows.sum(axis=0), learns_from, tests_on, units), dealt, own_rows.cumsum() - own_rows
    )


def _fold_tables(count: int) -> tuple[Bools, Bools]:
    if not 2 <= count <= MOST_FOLDS:
        raise DataError(
            f"Cross-validation takes from 2 to {MOST_FOLDS:,} folds, and these rows make {count:,}"
            f"{' or more' * (count == _MOST_COUNTED_FOLDS)}. "
            "Change --folds, --fold-column or --group, or train with --no-test."
        )
    tests_on = np.eye(count + 1, k=-1, dtype=bool)[:, :-1]
    return ~tests_on, tests_on


def _dealt(
    rule: _Rule | None, units: _GroupUnits | None, learn_parts: int, part_count: int, shard: DataRows
) -> DealtRows:
    roles, _, keys = shard.marks
    learn, parts, groups = np.flatnonzero(roles == LEARN), np.zeros(len(roles), np.intp), None
    parts[roles == TEST], parts[roles == HOLDOUT] = 1, part_count - 1
    if rule:
        parts[learn] = rule(shard, learn)
    if units and keys is not None:
        places, groups = units.groups.places(keys[learn]), np.zeros(len(roles), np.intp)
        groups[learn] = units.numbers[places]
        if units.parts is not None:
            parts[learn] = units.parts[places]
    return DealtRows(shard, Ordering(parts, part_count), parts < learn_parts, groups)


def _part_rows(shard: DealtRows) -> Ints:
    return np.diff(shard.ordering.bounds)


def _has_event(binary: bool, shard: DataRows, rows: Ints | Bools) -> Bools:
    return (shard.observations.observed[rows] == 1) & binary


def _counts(binary: bool, shard: DataRows) -> list[int]:
    """Count the rows of each role, and then the events among the learn rows."""
    marked = [shard.marks.roles == role for role in (LEARN, TEST, HOLDOUT)]
    return [int(np.count_nonzero(rows)) for rows in (*marked, _has_event(binary, shard, marked[LEARN]))]


def _groups(binary: bool, shard: DataRows) -> Groups:
    roles, _, keys = shard.marks
    assert keys is not None
    return groups_of(keys[roles == LEARN], _has_event(binary, shard, roles == LEARN))


def _by_dealer(dealer: Dealer, binary: bool, before: Ints, shard: DataRows, learn: Ints) -> Ints:
    units, events = before[shard.number].tolist()
    return dealer.parts(units, events, _has_event(binary, shard, learn))


def _learn_table_rows(shard: DataRows) -> Ints:
    return shard.rows[shard.marks.roles == LEARN]


def _as_given(parts: Ints, shard: DataRows, learn: Ints) -> Ints:
    return parts


def _fold_marks(shard: DataRows) -> set[Mark]:
    roles, folds, _ = shard.marks
    assert folds is not None
    return {folds.marks[code] for code in np.unique(folds.codes[roles == LEARN]).tolist()}


def _merged_marks(first: set[Mark], second: set[Mark]) -> set[Mark]:
    return set(sorted(first | second)[:_MOST_COUNTED_FOLDS])


def _by_fold_column(numbers: dict[Mark, int], shard: DataRows, learn: Ints) -> Ints:
    assert shard.marks.folds is not None
    marks, codes = shard.marks.folds
    return np.array([numbers.get(mark, 0) for mark in marks], np.intp)[codes[learn]]
