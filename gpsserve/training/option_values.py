"""Readers of option values. Each takes the command line's text or Python's own value.

A reader raises ValueError with the words that complete "--option must be ...".
"""

import csv
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from gpsserve.limits import MOST_ELASTICITIES
from gpsserve.model.values import level_text

Reader = Callable[[Any], Any]


def _as_number(value: Any) -> float:
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def whole_number(least: int, most: int) -> Reader:
    def read(value: Any) -> int:
        number = _as_number(value)
        if not (least <= number <= most and number.is_integer()):
            raise ValueError(f"a whole number from {least:,} to {most:,}")
        return int(number)

    return read


def number_between(low: float, high: float) -> Reader:
    def read(value: Any) -> float:
        if not low < (number := _as_number(value)) < high:
            raise ValueError(f"a number above {low:g} and below {high:g}")
        return number

    return read


def or_auto(reader: Reader) -> Reader:
    def read(value: Any) -> Any:
        try:
            return None if str(value).lower() == "auto" else reader(value)
        except ValueError as error:
            raise ValueError(f"auto, or {error}") from None

    return read


def one_of(*choices: str) -> Reader:
    def read(value: Any) -> str:
        if (choice := str(value).lower()) not in choices:
            raise ValueError(f"{', '.join(choices[:-1])} or {choices[-1]}")
        return choice

    return read


def flag(value: Any) -> bool:
    if value not in (True, False):
        raise ValueError("True or False")
    return bool(value)


def level(value: Any) -> str:
    return level_text(value if isinstance(value, float) else str(value))


def names(value: Any) -> tuple[str, ...]:
    """Text is split at commas, and a name that holds one goes in double quotes. A list is taken as it is."""
    if isinstance(value, str):
        rows = csv.reader(value.splitlines(), skipinitialspace=True)
        return tuple(name.strip() for row in rows for name in row if name.strip())
    return tuple(map(str, value)) if isinstance(value, Iterable) else (str(value),)


def levels_by_column(value: Any) -> tuple[tuple[str, str], ...]:
    pairs = value.items() if isinstance(value, Mapping) else [item.split("=", 1) for item in names(value)]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("a list of COLUMN=LEVEL")
    return tuple((str(column), level(chosen)) for column, chosen in pairs)


def elasticities(value: Any) -> tuple[float, ...]:
    items = names(value)
    numbers = [number for item in items[: MOST_ELASTICITIES + 1] for number in _spread(item)]
    if not 1 <= len(numbers) <= MOST_ELASTICITIES or not all(0 <= number <= 2 for number in numbers):
        raise ValueError(f"up to {MOST_ELASTICITIES} numbers from 0 to 2, or a range FIRST:LAST:COUNT")
    return tuple(sorted({round(number, 10) + 0.0 for number in numbers}))


def _spread(item: str) -> list[float]:
    match [_as_number(part) for part in item.split(":")]:
        case [single]:
            return [single]
        case [first, last, count] if 2 <= count <= MOST_ELASTICITIES and count.is_integer():
            return [first + (last - first) * place / (count - 1) for place in range(int(count))]
    return [math.nan]
