"""Learning a category's levels, and the spellings of each, from the learn rows."""

import math
import re
from collections import Counter
from typing import Literal, NamedTuple
from unicodedata import normalize

from gpsserve.errors import DataError, quoted
from gpsserve.limits import MOST_LEVELS
from gpsserve.model.inputs import Level, Levels
from gpsserve.model.missing_codes import MissingCodes
from gpsserve.model.values import Value, level_number, spell_number
from gpsserve.training.preparation.tallies import Tally

# A second spelling is common with this many rows and this share of its level's.
_COMMON_ROWS = 5
_COMMON_SHARE = 0.2
# The letter case of these never carries meaning.
_ANSWERS = frozenset({"yes", "no", "true", "false"})
_UNICODE_FORMS: tuple[Literal["NFC", "NFD"], ...] = ("NFC", "NFD")
_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]*))(?:\.0+)?")
_PADDED_NUMBER = re.compile(r"0[0-9]+")
# Longer codes do not fit in a double, and would merge.
_TOO_MANY_DIGITS = re.compile(r"[+-]?0*[1-9][0-9]{15,}")


class _Spelling(NamedTuple):
    text: str
    value: Value  # as a number, where the table reads it as one
    rows: int
    weight: float


def learn_levels(name: str, tally: Tally, codes: MissingCodes, case: str | None) -> Levels:
    """Give the levels in sort order, without the missing one."""
    if tally.distinct > MOST_LEVELS:
        raise DataError(
            f"Column {quoted(name)} has {'about ' * (tally.share < 1)}{tally.distinct:,} levels, and the "
            f"limit is {MOST_LEVELS:,}. Leave it out with --exclude, or group its levels."
        )
    seen = [_Spelling(*key, *amounts) for key, amounts in tally.entries.items()]
    return _number_levels(seen) or _text_levels(name, seen, codes, case)


def _by_frequency(spelling: _Spelling) -> tuple[float, str]:
    return -spelling.weight, spelling.text


def _number_levels(seen: list[_Spelling]) -> Levels | None:
    names: dict[float, str] = {}
    for text, value, *_ in sorted(seen, key=_by_frequency):
        number = level_number(value)
        if number is None or math.isinf(number) or _TOO_MANY_DIGITS.fullmatch(text):
            return None
        if not math.isnan(number):
            names.setdefault(
                float(number) + 0.0, text if _PADDED_NUMBER.fullmatch(text) else spell_number(number)
            )
    return Levels(tuple(Level(names[number], (number,)) for number in sorted(names)), True) if names else None


def _text_levels(name: str, seen: list[_Spelling], codes: MissingCodes, case: str | None) -> Levels:
    trimmed: dict[str, _Spelling] = {}
    for text, _, rows, weight in seen:
        if text:
            before = trimmed.get(text, _Spelling(text, text, 0, 0.0))
            trimmed[text] = _Spelling(text, text, before.rows + rows, before.weight + weight)
    groups: dict[str, list[_Spelling]] = {}
    for spelling in sorted(trimmed.values(), key=_by_frequency):
        groups.setdefault(_level_key(spelling.text, case), []).append(spelling)
    taken = {*trimmed, *codes.spellings}
    levels = []
    for key in sorted(groups, key=lambda key: (key.casefold(), key)):
        spellings = [spelling.text for spelling in groups[key]]
        is_number = bool(_WHOLE_NUMBER.fullmatch(key))
        if case is None and not is_number and key not in _ANSWERS:
            _refuse_two_common_spellings(name, groups[key])
        forms = [key, f"{key}.0"] if is_number else _other_forms(spellings, case)
        unseen_forms = [form for form in dict.fromkeys(forms) if form not in taken]
        taken.update(unseen_forms)
        levels.append(Level(key if is_number else _tidy(spellings[0]), (*spellings, *unseen_forms)))
    return Levels(tuple(levels), numeric=False)


def _level_key(text: str, case: str | None) -> str:
    text = _evenly_spaced(text)
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else normalize("NFC", text if case == "keep" else text.casefold())


def _evenly_spaced(text: str) -> str:
    """Tabs and no-break spaces come with text that was pasted from a page, and look like spaces."""
    return re.sub(r"\s", " ", text).strip() or text


def _tidy(text: str) -> str:
    return normalize("NFC", _evenly_spaced(text))


def _other_forms(spellings: list[str], case: str | None) -> list[str]:
    """An accented letter is one character or two, depending on the system that saved it."""
    if all(text.isascii() and text.isprintable() for text in spellings):
        return [form for text in spellings for form in _cases(text, case)]
    composed = [form for text in spellings for form in (normalize("NFC", text), _tidy(text))]
    cased = [form for text in composed for form in _cases(text, case)]
    return [normalize(shape, text) for shape in _UNICODE_FORMS for text in (*composed, *cased)]


def _cases(text: str, case: str | None) -> tuple[str, ...]:
    return () if case == "keep" else (text.upper(), text.lower(), text.title())


def _refuse_two_common_spellings(name: str, spellings: list[_Spelling]) -> None:
    if len(spellings) < 2:
        return
    counts: Counter[str] = Counter()
    for spelling in spellings:
        counts[_tidy(spelling.text)] += spelling.rows
    least = max(_COMMON_ROWS, _COMMON_SHARE * counts.total())
    common = [f"{quoted(text)} in {rows:,} rows" for text, rows in counts.items() if rows >= least]
    if len(common) > 1:
        raise DataError(
            f"Column {quoted(name)} has {' and '.join(common)}. Give --case keep if they are different "
            "levels, or --case ignore if they are one."
        )
