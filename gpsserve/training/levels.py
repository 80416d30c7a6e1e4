"""Learning a category's levels, and the spellings of each, from the learn rows."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.errors import DataError, quoted
from gpsserve.limits import MOST_LEVELS
from gpsserve.model.inputs import Level, Levels
from gpsserve.model.values import Value, level_number, level_text, spell_number
from gpsserve.tables.table import Labels

# A second spelling is common with this many rows and this share of its level's.
_COMMON_ROWS = 5
_COMMON_SHARE = 0.2
# The letter case of these never carries meaning.
_ANSWERS = frozenset({"yes", "no", "true", "false"})
_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]*))(?:\.0+)?")
_PADDED_NUMBER = re.compile(r"0[0-9]+")
# Longer codes do not fit in a double, and would merge.
_TOO_MANY_DIGITS = re.compile(r"[+-]?0*[1-9][0-9]{15,}")


class _Spelling(NamedTuple):
    value: Value
    rows: int
    weight: float


def learn_levels(name: str, labels: Labels, rows: Ints, weights: Floats, case: str | None) -> Levels:
    """Give the levels in sort order, without the missing one."""
    codes = labels.codes[rows]
    counts, totals = np.bincount(codes), np.bincount(codes, weights)
    present = np.flatnonzero(counts).tolist()
    if len(present) > MOST_LEVELS:
        raise DataError(
            f"Column {quoted(name)} has {len(present):,} levels, and the limit is {MOST_LEVELS:,}. "
            "Leave it out with --exclude, or group its levels."
        )
    seen = [_Spelling(labels.values[code], counts[code], totals[code]) for code in present]
    if _all_numbers([spelling.value for spelling in seen]):
        return _number_levels(seen)
    return _text_levels(name, seen, case)


def level_codes(levels: Levels, labels: Labels) -> Ints:
    return np.array([levels.code(value) for value in labels.values], np.int32)[labels.codes]


def _all_numbers(values: list[Value]) -> bool:
    any_number = False
    for value in values:
        number = level_number(value)
        if number is None or math.isinf(number) or _TOO_MANY_DIGITS.fullmatch(level_text(value)):
            return False
        any_number |= not math.isnan(number)
    return any_number


def _number_levels(seen: list[_Spelling]) -> Levels:
    names: dict[float, str] = {}
    for spelling in sorted(seen, key=_by_frequency):
        number, typed = level_number(spelling.value), level_text(spelling.value)
        if number is not None and not math.isnan(number):
            names.setdefault(
                float(number) + 0.0, typed if _PADDED_NUMBER.fullmatch(typed) else spell_number(number)
            )
    return Levels(tuple(Level(names[number], (number,)) for number in sorted(names)), numeric=True)


def _text_levels(name: str, seen: list[_Spelling], case: str | None) -> Levels:
    trimmed: dict[str, _Spelling] = {}
    for value, rows, weight in seen:
        if text := level_text(value):
            before = trimmed.get(text, _Spelling(text, 0, 0.0))
            trimmed[text] = _Spelling(text, before.rows + rows, before.weight + weight)
    groups: dict[str, list[_Spelling]] = {}
    for spelling in sorted(trimmed.values(), key=_by_frequency):
        text = str(spelling.value)
        whole = _WHOLE_NUMBER.fullmatch(text)
        groups.setdefault(whole[1] if whole else text if case == "keep" else text.casefold(), []).append(
            spelling
        )
    taken = set(trimmed)
    levels = []
    for key in sorted(groups, key=lambda key: (key.casefold(), key)):
        spellings = [str(spelling.value) for spelling in groups[key]]
        is_number = bool(_WHOLE_NUMBER.fullmatch(key))
        if case is None and not is_number and key not in _ANSWERS:
            _refuse_two_common_spellings(name, groups[key])
        forms = [key, f"{key}.0"] if is_number else [] if case == "keep" else _case_forms(spellings)
        unseen_forms = [form for form in dict.fromkeys(forms) if form not in taken]
        taken.update(unseen_forms)
        levels.append(Level(key if is_number else spellings[0], (*spellings, *unseen_forms)))
    return Levels(tuple(levels), numeric=False)


def _by_frequency(spelling: _Spelling) -> tuple[float, str]:
    return -spelling.weight, level_text(spelling.value)


def _case_forms(spellings: Iterable[str]) -> list[str]:
    return [form for text in spellings for form in (text.upper(), text.lower(), text.title())]


def _refuse_two_common_spellings(name: str, spellings: list[_Spelling]) -> None:
    least = max(_COMMON_ROWS, _COMMON_SHARE * sum(spelling.rows for spelling in spellings))
    common = [
        f"{quoted(spelling.value)} in {spelling.rows:,} rows"
        for spelling in spellings
        if spelling.rows >= least
    ]
    if len(common) > 1:
        raise DataError(
            f"Column {quoted(name)} has {' and '.join(common)}. Give --case keep if they are different "
            "levels, or --case ignore if they are one."
        )
