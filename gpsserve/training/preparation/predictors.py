"""Choosing the predictors, and telling numbers from categories and from columns that cannot predict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.errors import DataError, OptionError, quoted
from gpsserve.model.inputs import MISSING
from gpsserve.model.names import NumberedNames
from gpsserve.model.values import level_text
from gpsserve.tables.hidden_rows import hiding
from gpsserve.tables.table import Kind, Table
from gpsserve.training.options import Options
from gpsserve.training.preparation.columns import Column, name_order
from gpsserve.training.preparation.levels import learn_levels
from gpsserve.training.preparation.patterns import ColumnLists
from gpsserve.training.preparation.sparse_numbers import SparseNumbers

# Text with this many values, and this many for each row that has one, is a name or an ID.
_ID_VALUES = 5
_ID_SHARE = 0.9


@dataclass(frozen=True)
class Predictors:
    """A predictor is known by its position among the table's `names`."""

    names: Sequence[str]
    offered: Ints  # in the user's order
    lists: ColumnLists
    numbers: Floats
    number_positions: Ints
    has_gaps: Bools  # for each column of numbers
    sparse: SparseNumbers | None
    categories: dict[str, Column]
    left_out: dict[str, str]

    def in_name_order(self, chosen: Bools) -> Ints:
        """Give the array rows of the chosen columns of numbers."""
        columns = np.flatnonzero(chosen)
        positions = self.number_positions[columns]
        if isinstance(self.names, NumberedNames):
            return columns[positions.argsort()]
        keys = [name_order(self.names[position]) for position in positions.tolist()]
        return columns[sorted(range(len(keys)), key=keys.__getitem__)]

    def gaps(self, rows: Ints, case: str | None) -> Iterator[tuple[str, Bools]]:
        """Mark each predictor's missing values. One with no value in `rows` is left out, and so has none."""
        numbers = (
            (self.number_positions[j], self.numbers[j]) for j in np.flatnonzero(self.has_gaps).tolist()
        )
        sparse = self.sparse.whole_columns(self.sparse.gapped) if self.sparse else ()
        marked = chain(
            ((self.names[position], np.isnan(values)) for position, values in chain(numbers, sparse)),
            (
                (name, learn_levels(column, rows, np.ones(len(rows)), case)[1] == MISSING)
                for name, column in self.categories.items()
            ),
        )
        return ((name, missing) for name, missing in marked if not missing[rows].all())


def read_predictors(
    table: Table,
    roles: dict[str, Column],
    leaks: list[int],
    weights: Floats,
    is_learn: Bools,
    options: Options,
) -> Predictors:
    """`leaks` are columns that give the target away. The `weights` are 0 where a row is not used."""
    usable, lists = weights > 0, ColumnLists(table)
    offered = _offered(table, lists, roles, options)
    is_number = ~np.isin(offered, [*lists.positions(options.categorical), *leaks])
    stored = table.sparse_numbers(offered[is_number])
    kinds: dict[int, Kind] = {}
    if stored is None:
        inferred = offered[is_number].tolist()
        found = zip(inferred, hiding(table, ~is_learn).kinds(inferred), strict=True)
        kinds = {position: kind for position, kind in found if kind != "number"}
        is_number &= ~np.isin(offered, list(kinds))
    categories, left_out, rows = {}, {}, np.flatnonzero(usable & is_learn)
    for position in offered[~is_number].tolist():
        column, kind = Column(table, position), kinds.get(position)
        if position in leaks:
            left_out[column.name] = "named like the target"
        elif kind == "date":
            left_out[column.name] = "dates"
        elif kind == "text" and _nearly_distinct(column, rows):
            left_out[column.name] = "nearly all distinct"
        else:
            categories[column.name] = column
    positions, sparse = offered[is_number], None
    if stored is None:
        numbers = table.numbers(positions.tolist()) if len(positions) else np.empty((0, table.row_count))
    else:
        sparse = SparseNumbers(stored, positions, weights, is_learn)
        numbers, positions = sparse.full_columns()
    has_gaps = np.isnan(numbers.min(axis=1))
    has_gaps[has_gaps] = [np.isnan(numbers[column, usable]).any() for column in np.flatnonzero(has_gaps)]
    return Predictors(table.names, offered, lists, numbers, positions, has_gaps, sparse, categories, left_out)


def _offered(table: Table, lists: ColumnLists, roles: dict[str, Column], options: Options) -> Ints:
    found = {table.columns.find(column.name): role for role, column in roles.items()}
    taken = {position: role for position, role in found.items() if position is not None}
    for position in taken.keys() & {table.columns.find(name) for name in options.predictors or ()}:
        name = quoted(roles[taken[position]].name)
        raise OptionError(f"{name} is the --{taken[position]}, so it cannot be in --predictors.")
    is_barred = np.zeros(len(table.names), bool)
    is_barred[[*taken, *lists.positions(options.exclude)]] = True
    if options.predictors is None:
        is_barred[list(table.not_predictors)] = True
        positions = np.flatnonzero(~is_barred)
    else:
        positions = np.array(list(dict.fromkeys(lists.positions(options.predictors))), np.intp)
        positions = positions[~is_barred[positions]]
    if not len(positions):
        raise DataError(
            f"No column of {table.source} is left to predict {quoted(roles['target'].name)} from."
        )
    return positions


def _nearly_distinct(column: Column, rows: Ints) -> bool:
    labels = column.labels
    if len(labels.values) < _ID_VALUES:
        return False
    counts = np.bincount(labels.codes[rows], minlength=len(labels.values))
    counts = counts[[bool(level_text(value)) for value in labels.values]]
    return bool(np.count_nonzero(counts) >= max(_ID_VALUES, _ID_SHARE * counts.sum()))
