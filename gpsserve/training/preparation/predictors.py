"""Choosing the predictors, and telling numbers from categories and from columns that cannot predict."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.errors import DataError, OptionError, quoted
from gpsserve.model.inputs import MISSING
from gpsserve.model.values import level_text
from gpsserve.tables.hidden_rows import hiding
from gpsserve.tables.table import Table
from gpsserve.training.preparation.columns import Column, name_order
from gpsserve.training.preparation.levels import learn_levels
from gpsserve.training.options import Options
from gpsserve.training.preparation.patterns import ColumnLists

# Text with this many values, and this many for each row that has one, is a name or an ID.
_ID_VALUES = 5
_ID_SHARE = 0.9


@dataclass(frozen=True)
class Predictors:
    names: list[str]  # all that were offered, in order
    lists: ColumnLists  # over every column of the table
    number_names: list[str]
    numbers: Floats
    has_gaps: Bools  # for each column of numbers
    categories: dict[str, Column]
    left_out: dict[str, str]

    def in_name_order(self, chosen: Bools) -> Ints:
        """Give the positions of the chosen columns of numbers."""
        columns = sorted(
            np.flatnonzero(chosen).tolist(), key=lambda column: name_order(self.number_names[column])
        )
        return np.array(columns, np.intp)

    def gaps(self, rows: Ints, case: str | None) -> Iterator[tuple[str, Bools]]:
        """Mark each predictor's missing values. One with no value in `rows` is left out, and so has none."""
        marked = [
            (self.number_names[j], np.isnan(self.numbers[j])) for j in np.flatnonzero(self.has_gaps).tolist()
        ]
        for name, column in self.categories.items():
            marked.append((name, learn_levels(column, rows, np.ones(len(rows)), case)[1] == MISSING))
        return ((name, missing) for name, missing in marked if not missing[rows].all())


def read_predictors(
    table: Table, roles: dict[str, Column], leaks: list[int], usable: Bools, is_learn: Bools, options: Options
) -> Predictors:
    """`leaks` are columns that give the target away."""
    rows = np.flatnonzero(usable & is_learn)
    lists = ColumnLists(table)
    positions = _offered(table, lists, roles, options)
    declared = set(lists.positions(options.categorical))
    inferred = [position for position in positions if position not in declared and position not in leaks]
    kinds = dict(zip(inferred, hiding(table, ~is_learn).kinds(inferred), strict=True))
    number_positions, categories, left_out = [], {}, {}
    for position in positions:
        kind = kinds.get(position)
        if kind == "number":
            number_positions.append(position)
            continue
        column = Column(table, position)
        if position in leaks:
            left_out[column.name] = "named like the target"
        elif kind == "date":
            left_out[column.name] = "dates"
        elif kind == "text" and _nearly_distinct(column, rows):
            left_out[column.name] = "nearly all distinct"
        else:
            categories[column.name] = column
    numbers = table.numbers(number_positions) if number_positions else np.empty((0, table.row_count))
    has_gaps = np.isnan(numbers.min(axis=1))
    has_gaps[has_gaps] = [np.isnan(numbers[column, usable]).any() for column in np.flatnonzero(has_gaps)]
    return Predictors(
        names=[table.names[position] for position in positions],
        lists=lists,
        number_names=[table.names[position] for position in number_positions],
        numbers=numbers,
        has_gaps=has_gaps,
        categories=categories,
        left_out=left_out,
    )


def _offered(table: Table, lists: ColumnLists, roles: dict[str, Column], options: Options) -> list[int]:
    taken = {table.columns.find(column.name): role for role, column in roles.items()}
    named = {table.columns.find(name) for name in options.predictors or ()}
    for position in (taken.keys() & named) - {None}:
        name = quoted(roles[taken[position]].name)
        raise OptionError(f"{name} is the --{taken[position]}, so it cannot be in --predictors.")
    barred = {*taken, *lists.positions(options.exclude)}
    offered = range(len(table.names)) if options.predictors is None else lists.positions(options.predictors)
    positions = [position for position in dict.fromkeys(offered) if position not in barred]
    if not positions:
        raise DataError(
            f"No column of {table.source} is left to predict {quoted(roles['target'].name)} from."
        )
    return positions


def _nearly_distinct(column: Column, rows: Ints) -> bool:
    labels = column.labels
    counts = np.bincount(labels.codes[rows], minlength=len(labels.values))
    counts = counts[[bool(level_text(value)) for value in labels.values]]
    return bool(np.count_nonzero(counts) >= max(_ID_VALUES, _ID_SHARE * counts.sum()))
