"""The first pass: opening each shard's table, and reading which of its rows count, how much, and for what."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Bools, Floats
from gpsserve.errors import DataError, quoted
from gpsserve.model.missing_codes import MissingCodes
from gpsserve.model.roles import ROLES
from gpsserve.model.values import spell_number
from gpsserve.tables.coded import without_codes
from gpsserve.tables.conditions import matching_rows
from gpsserve.tables.hidden_rows import hiding
from gpsserve.tables.table import Table
from gpsserve.training.options import Options
from gpsserve.training.preparation.columns import Column
from gpsserve.training.preparation.groups import Groups, Keys, groups_of, merged_groups
from gpsserve.training.preparation.marks import LEARN, TEST, Marks, read_marks
from gpsserve.training.shards import Shards
from gpsserve.training.sources import Sources, TablePiece

# The columns that mark rows are read as they are: customer 999 is a group like any other.
_READ_AS_VALUES = {"target", "weight", *ROLES}


@dataclass(frozen=True)
class MarkedRows:
    """The arrays cover every row of the table."""

    number: int  # of the shard
    table: Table
    columns: dict[str, Column]  # by role
    chosen: Bools  # by `--where`
    weights: Floats  # as given, and 0 where not chosen
    marks: Marks
    # What test and holdout rows hold must settle nothing, not even a column's kind or the event.
    deciding: Bools


class Marked(NamedTuple):
    shards: Shards[MarkedRows]
    row_counts: list[int]
    top_weight: float  # of the deciding rows


def mark_rows(sources: Sources, columns: dict[str, Column], codes: MissingCodes, options: Options) -> Marked:
    """`columns` are those of `sources.table`, or vectors."""
    roles = {role: item.position if item.table is sources.table else item for role, item in columns.items()}
    shards = sources.pieces.derive(partial(_marked, roles, codes, options.where, options.case == "keep"))
    row_counts, top_weights = zip(*shards.map(_sizes), strict=True)
    if not any(row_counts):
        raise DataError(f"There are no records in {sources.table.source}, only column names.")
    if "group" in columns and ("partition-column" in columns or options.test_file is not None):
        _refuse_split_group(shards, by_fold=False)
    if "group" in columns and "fold-column" in columns:
        _refuse_split_group(shards, by_fold=True)
    if not any(top_weights):
        raise DataError(
            f"No row of {columns['target'].table.source} is left to learn from. "
            "Check --where, weights and marks."
        )
    return Marked(shards, list(row_counts), max(top_weights))


def _marked(
    roles: dict[str, int | Column],
    codes: MissingCodes,
    where: tuple[str, ...],
    keep_case: bool,
    piece: TablePiece,
) -> MarkedRows:
    given = piece.open()
    samples = np.full(given.row_count, LEARN, np.int8)
    samples[given.row_count if piece.first_test_row is None else piece.first_test_row :] = TEST
    table = without_codes(given, codes)
    chosen = matching_rows(table, where, keep_case=keep_case)
    columns = {role: Column(given, item) if isinstance(item, int) else item for role, item in roles.items()}
    for role in columns.keys() & _READ_AS_VALUES:
        columns[role] = Column(
            hiding(without_codes(columns[role].table, codes), ~chosen), columns[role].position
        )
    weights = _read_weights(columns["weight"], chosen) if "weight" in columns else chosen.astype(np.float64)
    marks = read_marks(columns, samples, weights > 0)
    deciding = (weights > 0) & (marks.roles == LEARN)
    return MarkedRows(piece.number, hiding(table, ~chosen), columns, chosen, weights, marks, deciding)


def _sizes(shard: MarkedRows) -> tuple[int, float]:
    return shard.table.row_count, float(shard.weights[shard.deciding].max(initial=0.0))


def _read_weights(column: Column, chosen: Bools) -> Floats:
    weights = np.where(chosen, column.numbers(), 0.0)
    if not (weights >= 0).all():
        row = int(np.argmin(weights >= 0))
        value = "missing" if np.isnan(weights[row]) else spell_number(weights[row])
        raise DataError(
            f"The weight {quoted(column.name)} is {value} at {column.table.place(row)}. "
            "Every row needs a weight of 0 or more."
        )
    return weights


def _refuse_split_group(shards: Shards[MarkedRows], by_fold: bool) -> None:
    groups = shards.merged(partial(_groups, by_fold), merged_groups)
    for key in groups.keys[groups.lows != groups.highs][:1]:
        members = [member for found in shards.map(partial(_members, by_fold, key)) for member in found]
        mark, text, first = members[0]
        second = next(place for other, _, place in members if other != mark)
        raise DataError(
            f"--group keeps the rows of {quoted(text)} together, but {first} and {second} are not in the "
            f"same {'fold of --fold-column' if by_fold else 'sample'}. Move one of them."
        )


def _grouping(by_fold: bool, shard: MarkedRows) -> tuple[Keys, Keys, Bools]:
    """Give each row's group, what its group must agree on, and whether it counts."""
    roles, folds, groups = shard.marks
    assert groups is not None
    if by_fold and folds:
        return groups, folds.keys(), shard.deciding
    return groups, roles.astype(np.uint64), shard.weights > 0


def _groups(by_fold: bool, shard: MarkedRows) -> Groups:
    groups, marks, used = _grouping(by_fold, shard)
    return groups_of(groups[used], marks[used])


def _members(by_fold: bool, key: np.uint64, shard: MarkedRows) -> list[tuple[int, str, str]]:
    """Give the mark, the text and the place of the group's first row with each mark."""
    (groups, marks, used), column = _grouping(by_fold, shard), shard.columns["group"]
    rows = np.flatnonzero(used & (groups == key))
    firsts = np.sort(rows[np.unique(marks[rows], return_index=True)[1]]).tolist()
    return [(int(marks[row]), column.text(row), column.table.place(row)) for row in firsts]
