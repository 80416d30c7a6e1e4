"""Reading the predictors out of the shards' tables, and keeping the rows that can be used."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from gpsserve.arrays import Bools, Ints
from gpsserve.errors import DataError
from gpsserve.families.family import Family
from gpsserve.model.inputs import MISSING, Levels, Target
from gpsserve.model.missing_codes import MissingCodes, missing_codes
from gpsserve.training.option_checks import check_against_family
from gpsserve.training.options import Options
from gpsserve.training.preparation.columns import Column
from gpsserve.training.preparation.data_rows import Census, DataRows, NumberColumns, census, merged_census
from gpsserve.training.preparation.levels import learn_levels
from gpsserve.training.preparation.marking import mark_rows
from gpsserve.training.preparation.marks import LEARN
from gpsserve.training.preparation.predictors import InspectedRows, Predictors, choose_predictors
from gpsserve.training.preparation.roles import role_columns
from gpsserve.training.preparation.sparse_numbers import SparseNumbers
from gpsserve.training.preparation.target import settle_outcome
from gpsserve.training.shards import Shards
from gpsserve.training.sources import Sources


@dataclass(frozen=True)
class Dataset:
    target: Target
    family: Family
    role_names: dict[str, str]  # from option to column
    predictors: Predictors
    numbers: NumberColumns
    first_rows: Ints  # for each shard, the table rows in those before it
    dropped_rows: dict[str, int]
    gaps: dict[str, int]
    missing_codes: MissingCodes


class _Facts(NamedTuple):
    columns: NumberColumns
    kept_rows: int
    dropped_rows: Counter[str]
    gaps: Counter[int | str]


_REASONS = _OUTSIDE, _NO_TARGET, _NO_WEIGHT, _NO_RISK, _INCOMPLETE = (
    "outside --where",
    "with no target",
    "of weight 0",
    "with no offset, exposure or trials",
    "with a missing predictor",
)


def read_dataset(sources: Sources, target: Any, options: Options) -> tuple[Dataset, Shards[DataRows]]:
    """Each step's shards take the place of the last's, which a cluster can then forget."""
    roles, leaks = role_columns(sources, target, options)
    codes = missing_codes(options.missing_code, keep_case=options.case == "keep")
    marked = mark_rows(sources, roles, codes, options)
    outcome = settle_outcome(marked, roles, codes, options)
    check_against_family(options, outcome.family, outcome.target)
    predictors, inspected = choose_predictors(marked, outcome, sources.table, roles, leaks, codes, options)
    first_rows = np.cumsum([0, *marked.row_counts[:-1]])
    shards = inspected.derive(partial(_read, predictors.numbers, predictors.categories, options.cap))
    del marked, inspected
    facts = shards.merged(_facts, _merged_facts)
    gaps = {}
    if options.missing == "drop":
        shards, needed = _without_gaps(
            shards, facts.columns, list(predictors.categories), codes, options.case
        )
        facts = shards.merged(_facts, _merged_facts)
        for key in filter(facts.gaps.__getitem__, needed):
            gaps[key if isinstance(key, str) else predictors.names[facts.columns.positions[key]]] = (
                facts.gaps[key]
            )
    dropped_rows = {reason: facts.dropped_rows[reason] for reason in _REASONS if facts.dropped_rows[reason]}
    if facts.kept_rows < 2:
        causes = ", ".join(f"{count:,} {reason}" for reason, count in dropped_rows.items())
        raise DataError(
            f"Fewer than two rows are left to learn from, after dropping {causes}. "
            "Leave out --missing drop, or --exclude the columns with many missing values."
        )
    role_names = {role: column.name for role, column in roles.items()}
    return Dataset(
        outcome.target,
        outcome.family,
        role_names,
        predictors,
        facts.columns,
        first_rows,
        dropped_rows,
        gaps,
        codes,
    ), shards


def _read(positions: Ints, categories: dict[str, int], cap: float | None, shard: InspectedRows) -> DataRows:
    marked, table, usable = shard.marked, shard.marked.table, shard.usable
    sparse = None
    if shard.stored is None:
        numbers = table.numbers(positions.tolist()) if len(positions) else np.empty((0, table.row_count))
    else:
        sparse = SparseNumbers(
            shard.stored, positions, shard.weights * usable, marked.marks.roles == LEARN, cap
        )
        numbers, positions = sparse.full_columns()
    has_gaps = np.isnan(numbers.min(axis=1, initial=0.0))
    has_gaps[has_gaps] = [np.isnan(numbers[column, usable]).any() for column in np.flatnonzero(has_gaps)]
    columns = NumberColumns(positions, has_gaps, len(numbers), None)
    if sparse:
        positions, has_gaps = np.append(positions, sparse.prepared), np.append(has_gaps, sparse.has_gaps)
        columns = NumberColumns(positions, has_gaps, len(numbers), sparse.plain)
    rows, chosen = np.flatnonzero(usable), int(np.count_nonzero(marked.chosen))
    has_target = marked.chosen & ~np.isnan(shard.observations.observed)
    with_target, weighed = (
        int(np.count_nonzero(own)) for own in (has_target, has_target & (shard.weights > 0))
    )
    dropped = {
        _OUTSIDE: len(usable) - chosen,
        _NO_TARGET: chosen - with_target,
        _NO_WEIGHT: with_target - weighed,
        _NO_RISK: weighed - len(rows),
    }
    return DataRows(
        number=marked.number,
        numbers=numbers,
        sparse=sparse,
        columns=columns,
        categories={name: Column(table, position).spellings() for name, position in categories.items()},
        rows=rows,
        observations=shard.observations.of(rows),
        weights=shard.weights[rows],
        marks=marked.marks.of(rows),
        dropped_rows=Counter(dropped),
        gaps=Counter(),
    )


def _facts(shard: DataRows) -> _Facts:
    return _Facts(shard.columns, len(shard.rows), shard.dropped_rows, shard.gaps)


def _merged_facts(first: _Facts, second: _Facts) -> _Facts:
    columns = first.columns._replace(has_gaps=first.columns.has_gaps | second.columns.has_gaps)
    kept_rows, dropped_rows = first.kept_rows + second.kept_rows, first.dropped_rows + second.dropped_rows
    return _Facts(columns, kept_rows, dropped_rows, first.gaps + second.gaps)


def _without_gaps(
    shards: Shards[DataRows], columns: NumberColumns, names: list[str], codes: MissingCodes, case: str | None
) -> tuple[Shards[DataRows], list[int | str]]:
    """Also list the predictors that a row needs. One with no value in the learn rows is left out instead."""
    gapped = np.flatnonzero(columns.has_gaps).tolist()
    found = shards.merged(partial(_learn_census, gapped), merged_census)
    numbers = [column for column, gaps in zip(gapped, found.gaps[0], strict=True) if gaps < found.learn_rows]
    levels = {
        name: learn_levels(name, tally, codes, case) for name, tally in zip(names, found.tallies, strict=True)
    }
    levels = {name: own for name, own in levels.items() if own.items}
    return shards.derive(partial(_complete_rows, numbers, levels)), [*numbers, *levels]


def _learn_census(numbers: list[int], shard: DataRows) -> Census:
    return census(numbers, shard, shard.marks.roles == LEARN)


def _complete_rows(numbers: list[int], levels: dict[str, Levels], shard: DataRows) -> DataRows:
    gaps: Counter[int | str] = Counter()
    incomplete = np.zeros(len(shard.rows), bool)
    for key, missing in chain[tuple[int | str, Bools]](
        ((column, np.isnan(shard.values(column))[shard.rows]) for column in numbers),
        ((name, shard.categories[name].codes(own, shard.rows) == MISSING) for name, own in levels.items()),
    ):
        gaps[key] = int(np.count_nonzero(missing))
        incomplete |= missing
    kept = np.flatnonzero(~incomplete)
    return replace(
        shard,
        rows=shard.rows[kept],
        observations=shard.observations.of(kept),
        weights=shard.weights[kept],
        marks=shard.marks.of(kept),
        dropped_rows=shard.dropped_rows + Counter({_INCOMPLETE: len(incomplete) - len(kept)}),
        gaps=gaps,
    )
