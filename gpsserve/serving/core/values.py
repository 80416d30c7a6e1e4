"""Reading a request's values by the rules for records."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from gpsserve.arrays import Floats, Ints
from gpsserve.errors import DataError, listed, quoted
from gpsserve.model.inputs import MISSING, UNSEEN, Levels, Target
from gpsserve.model.missing_codes import MissingCodes
from gpsserve.model.values import Value, level_number

T = TypeVar("T")
DOUBLES = np.dtype("<f8")
# Turns one value into its number or its level's code, or raises DataError.
Reader = Callable[[Value], float]


class Column(NamedTuple):
    """With `codes`, `values` are the distinct values and `codes` has each record's position among them."""

    values: NDArray[Any] | Sequence[Value]
    codes: Ints | None = None
    # What a client that has no null sends for one. A real level of that spelling wins.
    null_words: frozenset[str] = frozenset()


def as_column(column: Column | bytes) -> Column:
    return Column(np.frombuffer(column, DOUBLES)) if isinstance(column, bytes) else column


def number_reader(name: str, missing_codes: MissingCodes) -> Reader:
    has_codes = bool(missing_codes)

    def read(value: Value) -> float:
        number = level_number(missing_codes.blanked(value, numeric=True) if has_codes else value)
        if number is None or math.isinf(number):
            raise DataError(
                f"{quoted(name)} has {quoted(value)}, which is not a finite number. "
                "Correct it, or send a missing value."
            )
        return number

    return read


class _LevelCodes(dict[Value, int]):
    """A value spelt just as a level is costs one look-up. Others are worked out, and not kept."""

    def __init__(self, levels: Levels, missing_codes: MissingCodes) -> None:
        super().__init__({match: levels.code(match) for level in levels.items for match in level.matches})
        self._levels = levels
        self._missing_codes = missing_codes

    def __missing__(self, value: Value) -> int:
        # A whole number keeps all its digits, which a double may not hold.
        spelt = str(value) if isinstance(value, int) else value
        return self._levels.code(self._missing_codes.blanked(spelt, self._levels.numeric))


def level_reader(levels: Levels, missing_codes: MissingCodes) -> Reader:
    return _LevelCodes(levels, missing_codes).__getitem__


def target_reader(target: Target, missing_codes: MissingCodes) -> Reader:
    if target.classes is None:
        return number_reader(target.name, missing_codes)
    class_code = level_reader(target.classes, missing_codes)
    known = listed(level.name for level in target.classes.items)

    def read(value: Value) -> float:
        code = class_code(value)
        if code == UNSEEN and not math.isnan(level_number(value) or 0):  # NA is missing unless it is a class
            raise DataError(
                f"{quoted(target.name)} has {quoted(value)}, and its classes are {known}. "
                "Correct it, or send a missing value."
            )
        return math.nan if code in (MISSING, UNSEEN) else code

    return read


def read_column(column: Column, read: Reader, errors: dict[int, str]) -> NDArray[np.float64]:
    """Read each distinct value once. A bad one is noted in `errors` under each record that has it."""
    values, codes = _distinct(column)
    results, faults = [], {}
    for position, value in enumerate(values):
        try:
            results.append(_read_word(value, read) if value in column.null_words else read(value))
        except DataError as error:
            results.append(read(None))
            faults[position] = str(error)
    if faults:
        bad = np.flatnonzero(np.isin(codes, list(faults)))
        for record, code in zip(bad.tolist(), codes[bad].tolist(), strict=True):
            errors.setdefault(record, faults[code])
    return np.array(results, np.float64).take(codes)


def read_numbers(column: Column, read: Reader, missing_codes: MissingCodes, errors: dict[int, str]) -> Floats:
    """Pass finite numbers on as they are, and read any other column."""
    is_plain = column.codes is None and isinstance(column.values, np.ndarray)
    if is_plain and not np.isinf(numbers := np.asarray(column.values, np.float64)).any():
        return missing_codes.blanked_numbers(numbers)
    return read_column(column, read, errors)


def _read_word(word: Value, read: Reader) -> float:
    try:
        result = read(word)
    except DataError:
        return read(None)
    return read(None) if result == UNSEEN else result


def _distinct(column: Column) -> tuple[Sequence[Value], Ints]:
    values, codes = column.values, column.codes
    if not isinstance(values, np.ndarray):
        return factorized(values) if codes is None else (values, codes)
    if codes is None and len(values) == 1:  # np.unique is slow to start
        codes = np.zeros(1, np.intp)
    elif codes is None:
        values, codes = np.unique(values, return_inverse=True)
    if values.dtype.kind == "f" and values.itemsize < 8:
        values = values.astype(str).astype(np.float64)  # 0.1 in single precision is the level 0.1
    return values.tolist(), codes


def factorized(values: Iterable[T]) -> tuple[list[T], Ints]:
    """Give the distinct values, and each value's position among them.

    A repeat is dropped as soon as it is read: a list of them all would leave Python's heap in fragments.
    """
    positions: defaultdict[T, int] = defaultdict(itertools.count().__next__)
    codes = np.fromiter(map(positions.__getitem__, values), np.intp)
    return list(positions), codes
