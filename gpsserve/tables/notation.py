"""Numbers as people write them: `1,000.5`, `1.000,5`, `$800`, `(12)`, and the words for a missing one."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpsserve.arrays import Bools, Floats
from gpsserve.model.missing_codes import NO_CODES, MissingCodes
from gpsserve.model.values import MISSING_WORDS
from gpsserve.tables import arrow
from gpsserve.tables.arrow import Strings
from gpsserve.tables.table import Mark

# What a cell is. An unclear one would be a number, or another number, under the other decimal mark.
NUMBER, MISSING, WORD, UNCLEAR = range(4)

PLAIN = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_GROUPED = r"(?:[1-9]\d{0,2}(?:(?:,\d{3})+|(?:[\p{Zs}'\x{2019}]\d{3})+)|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?"
_SIGN = r"[-+\x{2212}]"
_DIGITS = rf"(?:{_GROUPED}|(?:\d+\.?\d*|\.\d+)(?:[eE]{_SIGN}?\d+)?)"
_MONEY = r"\p{Zs}*\p{Sc}\p{Zs}*"
_AMOUNT = rf"(?:(?:{_MONEY})?{_DIGITS}|{_DIGITS}{_MONEY})"
_WRITTEN = rf"{_SIGN}?{_AMOUNT}|{_MONEY}{_SIGN}{_DIGITS}|\({_AMOUNT}\)|{_MONEY}\({_DIGITS}\)|{_DIGITS}-"
_INFINITY = r"[+-]?(?i:inf|infinity)"
_MISSING_WORDS = arrow.strings(sorted(MISSING_WORDS))
_SWAP_MARKS = bytes.maketrans(b".,", b",.")


class Reading(NamedTuple):
    values: Floats  # NaN for all but numbers
    states: NDArray[np.uint8]

    @property
    def faulty(self) -> Bools:
        return (self.states >= WORD) | np.isinf(self.values)


def read_numbers(cells: Strings, mark: Mark, missing_codes: MissingCodes = NO_CODES) -> Reading:
    """Read each cell by itself, correctly rounded."""
    values = _plain_numbers(cells, mark)
    states = np.full(len(values), NUMBER, np.uint8)
    others = np.flatnonzero(np.isnan(values))
    if len(others):
        texts, codes = arrow.distinct(arrow.taken(cells, others))
        reading = _read_slowly(pc.utf8_trim_whitespace(texts), mark, missing_codes.words)
        values[others], states[others] = reading.values[codes], reading.states[codes]
    for code in missing_codes.numbers:
        coded = np.flatnonzero(values == code)
        values[coded], states[coded] = np.nan, MISSING
    return Reading(values, states)


def shown_mark(cells: Strings, width: int) -> Mark:
    """Find the decimal mark in rows of cells: the one that columns of numbers need, if they agree."""
    point, comma = (read_numbers(cells, mark).states.reshape(-1, width) < WORD for mark in ("point", "comma"))
    need_point = np.count_nonzero(point.all(axis=0) & ~comma)
    need_comma = np.count_nonzero(comma.all(axis=0) & ~point)
    # One cell is no proof: in a file of one record, a list such as 3,4 looks like a column of numbers.
    if min(need_point, need_comma) > 0 or max(need_point, need_comma) < 2:
        return None
    return "point" if need_point else "comma"


def _plain_numbers(cells: Strings, mark: Mark) -> Floats:
    """Convert the cells that need no cleaning, which is nearly all of them. The others become NaN."""
    data, offsets = arrow.bytes_and_offsets(_with_points(cells) if mark == "comma" else cells)
    if not len(data):
        return np.full(len(cells), np.nan)
    first, last = data.take(offsets[:-1], mode="clip"), data.take(offsets[1:] - 1, mode="clip")
    plain = (offsets[1:] > offsets[:-1]) & (last - ord("0") < 10) & (first - ord("+") <= ord("9") - ord("+"))
    if mark is None:
        plain &= ~arrow.to_bools(pc.match_substring(cells, "."))
    try:
        numbers = pc.cast(arrow.cut_bytes(data, offsets, plain), pa.float64())
    except pa.ArrowInvalid:
        plain &= arrow.matching(arrow.cut_bytes(data, offsets), PLAIN)
        numbers = pc.cast(arrow.cut_bytes(data, offsets, plain), pa.float64())
    return np.where(plain, arrow.to_numpy(numbers, np.float64), np.nan)


def _read_slowly(texts: Strings, mark: Mark, coded_words: tuple[str, ...]) -> Reading:
    missing = arrow.to_bools(pc.is_in(pc.ascii_upper(texts), value_set=_MISSING_WORDS))
    if coded_words:
        missing = missing | arrow.to_bools(pc.is_in(texts, value_set=arrow.strings(list(coded_words))))
    if missing.all():  # the usual case, which is spared the compiling of patterns
        return Reading(np.full(len(texts), np.nan), np.full(len(texts), MISSING, np.uint8))
    point, comma = _written_numbers(texts), _written_numbers(_with_points(texts))
    if mark is None:
        values = np.where(np.isnan(point), comma, np.where(np.isnan(comma) | (point == comma), point, np.nan))
    else:
        values = point if mark == "point" else comma
    values[missing] = np.nan
    states = np.select(
        [~np.isnan(values), missing, np.isnan(point) & np.isnan(comma)], [NUMBER, MISSING, WORD], UNCLEAR
    )
    return Reading(values, states.astype(np.uint8))


def _written_numbers(texts: Strings) -> Floats:
    values = np.full(len(texts), np.nan)
    found = np.flatnonzero(arrow.matching(texts, f"{_WRITTEN}|{_INFINITY}"))
    if len(found):
        signed = pc.replace_substring_regex(arrow.taken(texts, found), r"[(\x{2212}]", "-")
        bare = pc.replace_substring_regex(signed, r"[^-+.0-9a-zA-Z]", "")
        bare = pc.replace_substring_regex(bare, r"^(.*)-$", r"-\1")  # as ledgers write it
        values[found] = arrow.to_numpy(pc.cast(bare, pa.float64()), np.float64)
    return values


def _with_points(cells: Strings) -> Strings:
    data, offsets = arrow.bytes_and_offsets(cells)
    return arrow.cut_bytes(data.tobytes().translate(_SWAP_MARKS), offsets)
