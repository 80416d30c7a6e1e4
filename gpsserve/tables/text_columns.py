"""What a column of text holds, be it from a file or from a frame: numbers, dates or words."""

import re

import numpy as np
import pyarrow.compute as pc

from gpsserve.arrays import Floats, Ints
from gpsserve.errors import DataError
from gpsserve.model.values import MISSING_WORDS, level_text
from gpsserve.tables import arrow
from gpsserve.tables.arrow import Strings
from gpsserve.tables.notation import MISSING, NUMBER, PLAIN, UNCLEAR, WORD, read_numbers
from gpsserve.tables.table import INFINITE, Kind, Labels, Table

# More distinct numbers than this are measurements, not codes.
_MOST_CODES = 12
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = "|".join(
    [
        r"(?:1[6-9]|2\d)\d\d[-/](?:0?[1-9]|1[0-2])",
        r"\d{4}[-/.]\d\d?[-/.]\d\d?",
        r"[0-3]?\d[-/][0-3]?\d[-/](?:\d\d|\d{4})",
        r"[0-3]?\d\.[01]?\d\.(?:\d\d|\d{4})",
        rf"(?:\d\d?[-. ]*)?{_MONTH}[-, ]*(?:\d\d|\d{{4}})",
        rf"{_MONTH} \d\d?,? \d{{4}}",
    ]
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[+-]\d\d:?\d*)?"
_DATE = rf"(?i)\s*(?:{_DAY})(?:[t :,]+{_TIME})?\s*"
_WITH_UNIT = rf"^\s*(?:{PLAIN}|-?\d[\d,.]*)\p{{Zs}}*([^\d\s.,][^\d]{{0,11}})$"

# No number has one of these letters but an infinity, and every date has two digits in a row.
_PLAIN_WORD = re.compile(r"(?![+-]?inf(inity)?$)(?!.*\d\d).*[a-df-z]", re.IGNORECASE | re.DOTALL | re.ASCII)
_DIGIT = re.compile(r"\d")
_MOST_GLANCED = 500

_WORD_ADVICE = "which is not a number. Correct it, or leave it empty if it is missing."
_KIND_ADVICE = "To train on the column as a category use --categorical, or leave it out with --exclude."
_MARK_ADVICE = {
    None: "and nothing shows whether its mark sets off decimals or thousands. "
    "Give --decimal point or --decimal comma.",
    "point": "which has a decimal comma where a point is expected. Correct it, or give --decimal comma.",
    "comma": "which has a decimal point where a comma is expected. Correct it, or give --decimal point.",
}


def text_kind(table: Table, position: int, repeats: Ints | None = None) -> Kind:
    """`repeats` says how many records each row stands for."""
    labels = table.labels(position)
    if _are_plain_words(labels, table):
        return "text"
    texts, codes = _spelt(labels)
    states = read_numbers(texts, table.decimal, table.missing_codes).states
    counts = np.bincount(codes, repeats, len(texts))
    words, numbers = states == WORD, (states == NUMBER) | (states == UNCLEAR)
    if not words.any():
        return "number"
    if 2 * counts[arrow.matching(texts, _DATE)].sum() > counts[states != MISSING].sum():
        return "date"
    if counts[numbers].sum() >= counts[words].sum() or numbers.sum() > max(_MOST_CODES, words.sum()):
        advice = "which is not a number. Correct it, or give it to --missing-code if it means missing."
    elif _share_a_unit(arrow.taken(texts, np.flatnonzero(words))):
        advice = "which is a number with a unit. Remove the unit from the column's values."
    else:
        return "text"
    row = int(np.argmax(words[codes]))
    raise table.fault(position, row, texts[int(codes[row])].as_py(), f"{advice} {_KIND_ADVICE}")


def text_numbers(table: Table, position: int) -> Floats:
    texts, codes = _spelt(table.labels(position))
    reading = read_numbers(texts, table.decimal, table.missing_codes)
    if reading.faulty.any():
        row = int(np.argmax(reading.faulty[codes]))
        raise number_fault(table, position, row, texts[int(codes[row])].as_py())
    return reading.values[codes]


def number_fault(table: Table, position: int, row: int, text: str) -> DataError:
    state = read_numbers(arrow.strings([text]), table.decimal).states[0]
    advice = {NUMBER: INFINITE, WORD: _WORD_ADVICE, UNCLEAR: _MARK_ADVICE[table.decimal]}[state]
    return table.fault(position, row, text, advice)


def labels_as_numbers(table: Table, position: int) -> Labels:
    labels = table.labels(position)
    if _are_plain_words(labels, table) and not table.missing_codes:
        return labels
    texts, codes = _spelt(labels)
    numbers, states = read_numbers(texts, table.decimal)
    if (states == UNCLEAR).any():
        row = int(np.argmax(states[codes] == UNCLEAR))
        raise number_fault(table, position, row, texts[int(codes[row])].as_py())
    pairs = zip(labels.values, numbers.tolist(), np.isfinite(numbers), strict=True)
    return Labels([number if finite else label for label, number, finite in pairs], codes)


def _are_plain_words(labels: Labels, table: Table) -> bool:
    """Tell an everyday category at a glance, as reading a column with care costs milliseconds."""
    if len(labels.values) > _MOST_GLANCED:
        return False
    texts = [text for value in labels.values if (text := level_text(value).strip())]
    words = [
        text for text in texts if text.upper() not in MISSING_WORDS and text not in table.missing_codes.words
    ]
    could_share_a_unit = len(words) > _MOST_CODES and all(_DIGIT.search(word) for word in words)
    return bool(words) and all(map(_PLAIN_WORD.match, words)) and not could_share_a_unit


def _spelt(labels: Labels) -> tuple[Strings, Ints]:
    return arrow.strings([level_text(value) for value in labels.values]), labels.codes


def _share_a_unit(words: Strings) -> bool:
    if len(words) <= _MOST_CODES or not arrow.matching(words, _WITH_UNIT).all():
        return False
    return len(pc.unique(pc.replace_substring_regex(words, _WITH_UNIT, r"\1"))) == 1
