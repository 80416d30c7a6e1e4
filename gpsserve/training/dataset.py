"""Giving a table's columns their roles, and keeping the rows that can be used."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.errors import DataError, OptionError, quoted
from gpsserve.families.family import Family
from gpsserve.limits import MOST_COLUMNS
from gpsserve.model.inputs import MISSING, Target
from gpsserve.model.values import level_text
from gpsserve.tables.sources import vector_table
from gpsserve.tables.table import Table
from gpsserve.training.columns import Column, name_order
from gpsserve.training.levels import learn_levels
from gpsserve.training.options import Options
from gpsserve.training.target import read_outcome, read_weights

# Text with this many values, and this many for each row that has one, is a name or an ID.
_ID_VALUES = 5
_ID_SHARE = 0.9


@dataclass(frozen=True)
class Dataset:
    """`numbers` and `categories` hold every row of the table; the other arrays only the kept `rows`."""

    target: Target
    family: Family
    weight_name: str | None
    rows: Ints
    observed: Floats
    weights: Floats
    predictors: list[str]
    number_names: list[str]
    numbers: Floats
    has_gaps: Bools  # for each column of numbers
    categories: dict[str, Column]
    left_out: dict[str, str]
    dropped_rows: dict[str, int]

    def number_columns(self, with_gaps: bool) -> Ints:
        chosen = np.flatnonzero(self.has_gaps == with_gaps).tolist()
        return np.array(sorted(chosen, key=lambda column: name_order(self.number_names[column])), np.intp)


def read_dataset(table: Table, target: Any, options: Options) -> Dataset:
    target_column = _column(table, target, "target")
    weight_column = None if options.weight is None else _column(table, options.weight, "weight")
    if weight_column == target_column:
        raise OptionError(f"{quoted(target_column.name)} cannot be both --target and --weight.")
    roles = {"target": target_column} | ({"weight": weight_column} if weight_column else {})
    positions = _predictor_positions(table, roles, options)
    weights = read_weights(weight_column) if weight_column else np.ones(table.row_count)
    outcome = read_outcome(target_column, weights, options)

    reasons = {"with no target": np.isnan(outcome.observed), "of weight 0": weights == 0}
    usable = np.flatnonzero(~np.logical_or.reduce(list(reasons.values())))
    number_positions, categories, left_out = _sort_predictors(table, positions, usable, options)
    numbers = table.numbers(number_positions) if number_positions else np.empty((0, table.row_count))
    has_gaps = np.isnan(numbers.min(axis=1))
    if options.missing == "drop":
        reasons["with a missing predictor"] = _incomplete(numbers[has_gaps], categories, usable, options)
    rows, dropped_rows = _keep_rows(reasons)
    return Dataset(
        target=outcome.target,
        family=outcome.family,
        weight_name=weight_column.name if weight_column else None,
        rows=rows,
        observed=outcome.observed[rows],
        weights=weights[rows],
        predictors=[table.names[position] for position in positions],
        number_names=[table.names[position] for position in number_positions],
        numbers=numbers,
        has_gaps=has_gaps,
        categories=categories,
        left_out=left_out,
        dropped_rows=dropped_rows,
    )


def _column(table: Table, given: Any, role: str) -> Column:
    """Find a column by its name, or make one of a vector."""
    if given is None:
        raise OptionError(f"The {role} must be a column's name or a vector, not None.")
    if np.isscalar(given):
        return Column(table, *table.columns.require([str(given)]))
    name = role
    while table.columns.find(name) is not None:
        name += "_"
    vector = vector_table(given, name)
    if vector.row_count != table.row_count:
        raise DataError(
            f"The {role} has {vector.row_count:,} values, and {table.source} {table.row_count:,} rows."
        )
    return Column(vector, 0)


def _predictor_positions(table: Table, roles: dict[str, Column], options: Options) -> list[int]:
    # A vector named like a column was made from it, so that column is no predictor either.
    taken = {table.columns.find(column.name): role for role, column in roles.items()}
    barred = {*taken, *table.columns.require(options.exclude)}
    offered = (
        range(len(table.names)) if options.predictors is None else table.columns.require(options.predictors)
    )
    for position, role in taken.items():
        if options.predictors is not None and position in offered:
            raise OptionError(f"{quoted(roles[role].name)} is the {role}, so it cannot be in --predictors.")
    positions = [position for position in dict.fromkeys(offered) if position not in barred]
    if not positions:
        raise DataError(
            f"No column of {table.source} is left to predict {quoted(roles['target'].name)} from."
        )
    if len(positions) > MOST_COLUMNS:
        raise DataError(f"There are {len(positions):,} predictors, and the limit is {MOST_COLUMNS:,}.")
    return positions


def _sort_predictors(
    table: Table, positions: list[int], rows: Ints, options: Options
) -> tuple[list[int], dict[str, Column], dict[str, str]]:
    """Tell numbers from categories and from columns that cannot predict."""
    declared = set(table.columns.require(options.categorical))
    inferred = [position for position in positions if position not in declared]
    kinds = dict(zip(inferred, table.kinds(inferred), strict=True))
    numbers, categories, left_out = [], {}, {}
    for position in positions:
        kind = kinds.get(position)
        if kind == "number":
            numbers.append(position)
        elif kind == "date":
            left_out[table.names[position]] = "dates"
        else:
            column = Column(table, position)
            if kind == "text" and _nearly_distinct(column, rows):
                left_out[table.names[position]] = "nearly all distinct"
            else:
                categories[table.names[position]] = column
    return numbers, categories, left_out


def _nearly_distinct(column: Column, rows: Ints) -> bool:
    labels = column.labels
    counts = np.bincount(labels.codes[rows], minlength=len(labels.values))
    counts = counts[[bool(level_text(value)) for value in labels.values]]
    return bool(np.count_nonzero(counts) >= max(_ID_VALUES, _ID_SHARE * counts.sum()))


def _incomplete(numbers: Floats, categories: dict[str, Column], rows: Ints, options: Options) -> Bools:
    """Mark the rows that miss a predictor. A column with no value at all is left out, and costs no rows."""
    gaps = list(np.isnan(numbers))
    for column in categories.values():
        _, codes = learn_levels(column, rows, np.ones(len(rows)), options.case)
        gaps.append(codes == MISSING)
    incomplete = np.zeros(numbers.shape[1], bool)
    for missing in gaps:
        if not missing[rows].all():
            incomplete |= missing
    return incomplete


def _keep_rows(reasons: dict[str, Bools]) -> tuple[Ints, dict[str, int]]:
    dropped: Any = False
    counts = {}
    for reason, marked in reasons.items():
        if count := int(np.count_nonzero(marked & np.logical_not(dropped))):
            counts[reason] = count
        dropped = dropped | marked
    rows = np.flatnonzero(~dropped)
    if len(rows) < 2:
        causes = ", ".join(f"{count:,} {reason}" for reason, count in counts.items())
        raise DataError(
            f"Fewer than two rows are left to learn from, after dropping {causes}. "
            "Leave out --missing drop, or --exclude the columns with many missing values."
        )
    return rows, counts
