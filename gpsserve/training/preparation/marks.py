"""Columns that mark a row's sample, fold or group."""

from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Bools, Ints
from gpsserve.errors import DataError, quoted
from gpsserve.model.values import level_number, level_text
from gpsserve.training.preparation.columns import Column

LEARN, TEST, HOLDOUT = range(3)
_UNKNOWN = -1
_ROLE_WORDS = {"learn": LEARN, "train": LEARN, "training": LEARN, "test": TEST, "holdout": HOLDOUT}
_YES, _NO = ("1", "1.0", "true", "t", "yes", "y"), ("0", "0.0", "false", "f", "no", "n")


class Marks(NamedTuple):
    roles: Ints
    folds: Ints | None
    groups: Ints | None

    def of(self, rows: Ints) -> "Marks":
        folds, groups = (None if codes is None else codes[rows] for codes in (self.folds, self.groups))
        return Marks(self.roles[rows], folds, groups)


def read_marks(columns: dict[str, Column], roles: Ints, used: Bools) -> Marks:
    """`roles` stands where no column gives them. Only the `used` rows need marks."""
    if partition := columns.get("partition-column"):
        roles = _read_roles(partition, used)
    folds, groups = (
        _read_codes(columns[name], name, needed) if name in columns else None
        for name, needed in [("fold-column", used & (roles == LEARN)), ("group", used)]
    )
    if groups is not None:
        _refuse_split_group(columns["group"], groups, roles, used, "sample")
        if folds is not None:
            _refuse_split_group(
                columns["group"], groups, folds, used & (roles == LEARN), "fold of --fold-column"
            )
    return Marks(roles, folds, groups)


def in_order_of_appearance(codes: Ints) -> Ints:
    """Number the distinct codes from 0, as they first occur."""
    _, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[places]


def _read_roles(column: Column, used: Bools) -> Ints:
    words = dict(_ROLE_WORDS)
    # 1 means learn in some files and test in others, so only the column's name can tell.
    named = _ROLE_WORDS.get(column.name.casefold().removeprefix("is").strip("_ "))
    if named is not None:
        words |= dict.fromkeys(_YES, named) | dict.fromkeys(_NO, TEST if named == LEARN else LEARN)
    labels = column.labels
    roles = np.array([words.get(level_text(value).casefold(), _UNKNOWN) for value in labels.values])[
        labels.codes
    ]
    advice = (
        "which names no sample. Mark each row learn, test or holdout; 1 and 0 serve in a column named so."
    )
    _refuse_unknown(column, roles, used, advice)
    return roles


def _read_codes(column: Column, option: str, needed: Bools) -> Ints:
    """Number the values in sort order. `7` and `7.0` are one value, as are `a` and `A`."""

    def key(value: str | float | None) -> tuple[bool, float, str]:
        number = level_number(value)
        is_number = number is not None and abs(number) < 2**53
        return (
            not is_number,
            number if number and is_number else 0.0,
            "" if is_number else level_text(value).casefold(),
        )

    keys = [key(value) if level_text(value) else None for value in column.labels.values]
    ranks = {known: rank for rank, known in enumerate(sorted({known for known in keys if known}))}
    codes = np.array([ranks[known] if known else _UNKNOWN for known in keys])[column.labels.codes]
    _refuse_unknown(column, codes, needed, f"and --{option} needs a value in every row.")
    return codes


def _refuse_unknown(column: Column, codes: Ints, needed: Bools, advice: str) -> None:
    for row in np.flatnonzero(needed & (codes == _UNKNOWN))[:1].tolist():
        raise column.table.fault(column.position, row, column.text(row), advice)


def _refuse_split_group(column: Column, groups: Ints, places: Ints, used: Bools, place_name: str) -> None:
    rows = np.flatnonzero(used)
    _, firsts, members = np.unique(groups[rows], return_index=True, return_inverse=True)
    leaders = rows[firsts[members]]
    for position in np.flatnonzero(places[rows] != places[leaders])[:1].tolist():
        first, second = int(leaders[position]), int(rows[position])
        raise DataError(
            f"--group keeps the rows of {quoted(column.text(first))} together, but "
            f"{column.table.place(first)} and {column.table.place(second)} are not in the same "
            f"{place_name}. Move one of them."
        )
