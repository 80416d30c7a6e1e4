"""Values that stand for a missing one in a user's data, such as -999 or `?`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.errors import DataError
from gpsserve.model.values import Value, level_number, level_text, parse_number, spell_number

_LARGEST_SINGLE = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class MissingCodes:
    """Whoever reads records blanks these, so the scorer never sees one. No level has one as a match."""

    numbers: tuple[float, ...] = ()
    spellings: tuple[str, ...] = ()  # of words and numbers alike, as a text category compares them

    def __bool__(self) -> bool:
        return bool(self.numbers or self.spellings)

    @cached_property
    def words(self) -> tuple[str, ...]:
        """Give the spellings that a column of numbers would otherwise refuse."""
        return tuple(text for text in self.spellings if parse_number(text) is None)

    def matches(self, numeric: bool) -> tuple[str, ...] | tuple[float, ...]:
        return self.numbers if numeric else self.spellings

    def blanked(self, value: Value, numeric: bool) -> Value:
        """Give None for a code. `numeric` says that the value's column is compared as numbers."""
        if not numeric:
            return None if level_text(value) in self.spellings else value
        is_word = isinstance(value, str) and value.strip() in self.words
        return None if is_word or level_number(value) in self.numbers else value

    def check_sparse(self, source: str) -> None:
        if 0 in self.numbers:
            raise DataError(
                f"0 is a missing code, but in sparse data such as {source} an absent value is 0 and never "
                "missing. Give dense data, or train without that --missing-code."
            )

    def blanked_numbers(self, numbers: Floats) -> Floats:
        """Give NaN for each code, in a copy if there is any."""
        if not self.numbers:
            return numbers
        first, *others = map(np.float64, self.numbers)  # a plain float would be rounded to the array's type
        coded = numbers == first
        for code in others:
            coded |= numbers == code
        return np.where(coded, np.nan, numbers) if coded.any() else numbers


NO_CODES = MissingCodes()


def missing_codes(typed: Iterable[str], keep_case: bool = False) -> MissingCodes:
    """List every form of the codes that a user typed, since scorers only compare exactly."""
    numbers: set[float] = set()
    spellings: set[str] = set()
    for text in typed:
        number = parse_number(text)
        if number is None or math.isnan(number):
            spellings |= {text} if keep_case else {text, *_cased(text)}
            continue
        numbers |= {number + 0.0, *_in_single_precision(number)}
        spellings |= {text, spell_number(number), repr(number + 0.0)}
    return MissingCodes(tuple(sorted(numbers)), tuple(sorted(spellings)))


def _cased(text: str) -> list[str]:
    return [text.upper(), text.lower(), text.title(), text.capitalize()]


def _in_single_precision(number: float) -> list[float]:
    """Give what a column of floats makes of -99.9. A whole result, as 1e8 for 99999999, could be real."""
    rounded = float(np.float32(number)) if abs(number) < _LARGEST_SINGLE else 0.0
    return [] if rounded.is_integer() else [rounded]
