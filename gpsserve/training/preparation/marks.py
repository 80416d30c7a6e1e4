"""Columns that mark a row's sample, fold or group."""

import hashlib
import struct
from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Bools, Ints
from gpsserve.model.values import Value, level_number, level_text
from gpsserve.training.preparation.columns import Column
from gpsserve.training.preparation.groups import Keys

LEARN, TEST, HOLDOUT = range(3)
_UNKNOWN = -1
_ROLE_WORDS = {"learn": LEARN, "train": LEARN, "training": LEARN, "test": TEST, "holdout": HOLDOUT}
_YES, _NO = ("1", "1.0", "true", "t", "yes", "y"), ("0", "0.0", "false", "f", "no", "n")

# Whether it is text, its number and its text: numbers sort first. 7 and 7.0 are one mark, as are a and A.
Mark = tuple[bool, float, str]


class Coded(NamedTuple):
    marks: list[Mark]
    codes: Ints

    def keys(self) -> Keys:
        """Give each row a number that stands for its mark in every shard: its own bits, or a hash."""
        packed = (
            hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
            if is_text
            else struct.pack("d", number)
            for is_text, number, text in self.marks
        )
        return np.frombuffer(b"".join(packed), np.uint64)[self.codes]


class Marks(NamedTuple):
    roles: Ints
    folds: Coded | None
    groups: Keys | None

    def of(self, rows: Ints) -> "Marks":
        folds = self.folds and self.folds._replace(codes=self.folds.codes[rows])
        return Marks(self.roles[rows], folds, None if self.groups is None else self.groups[rows])


def read_marks(columns: dict[str, Column], roles: Ints, used: Bools) -> Marks:
    """`roles` stands where no column gives them. Only the `used` rows need marks."""
    if partition := columns.get("partition-column"):
        roles = _read_roles(partition, used)
    folds, groups = (
        _read_codes(columns[name], name, needed) if name in columns else None
        for name, needed in [("fold-column", used & (roles == LEARN)), ("group", used)]
    )
    return Marks(roles, folds, None if groups is None else groups.keys())


def _read_roles(column: Column, used: Bools) -> Ints:
    words = dict(_ROLE_WORDS)
    # 1 means learn in some files and test in others, so only the column's name can tell.
    named = _ROLE_WORDS.get(column.name.casefold().removeprefix("is").strip("_ "))
    if named is not None:
        words |= dict.fromkeys(_YES, named) | dict.fromkeys(_NO, TEST if named == LEARN else LEARN)
    values, codes = column.labels
    roles = np.array([words.get(level_text(value).casefold(), _UNKNOWN) for value in values], np.int8)[codes]
    advice = (
        "which names no sample. Mark each row learn, test or holdout; 1 and 0 serve in a column named so."
    )
    _refuse_unknown(column, used & (roles == _UNKNOWN), advice)
    return roles


def _read_codes(column: Column, option: str, needed: Bools) -> Coded:
    values, codes = column.labels
    is_blank = np.array([not level_text(value) for value in values], bool)
    _refuse_unknown(column, needed & is_blank[codes], f"and --{option} needs a value in every row.")
    return Coded(list(map(_mark, values)), codes)


def _mark(value: Value) -> Mark:
    number = level_number(value)
    if number is not None and abs(number) < 2**53:
        return False, number + 0.0, ""
    return True, 0.0, level_text(value).casefold()


def _refuse_unknown(column: Column, unknown: Bools, advice: str) -> None:
    for row in np.flatnonzero(unknown)[:1].tolist():
        raise column.table.fault(column.position, row, column.text(row), advice)
