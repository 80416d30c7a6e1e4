"""How one value of a record is read as a number or as a level."""

import math
import re
import string

Value = str | float | None

# In a column of numbers only, and in any letter case. In a column of text these can be real levels.
MISSING_WORDS = frozenset({"", "NA", "N/A", "NAN", "NULL", "#N/A", ".", "._"}) | {
    f".{letter}" for letter in string.ascii_uppercase
}
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def parse_number(text: str) -> float | None:
    """Return the number that `text` spells, NaN if it spells a missing number, or None for any other text."""
    text = text.strip()
    if _PLAIN_NUMBER.fullmatch(text):
        return float(text)
    return math.nan if text.upper() in MISSING_WORDS else None


def spell_number(number: float) -> str:
    """Give the shortest text that reads back exactly, with no decimal point in a whole number."""
    return repr(float(number) + 0.0).removesuffix(".0")


def level_text(value: Value) -> str:
    """Give the text that is compared with a level's spellings; it is empty for a missing value.

    Only spaces are trimmed, as that is what every target language can do alike.
    """
    if isinstance(value, str):
        return value.strip(" ")
    return "" if value is None or math.isnan(value) else spell_number(value)


def level_number(value: Value) -> float | None:
    """Give the number that is compared with a level: NaN for a missing value, None for a word."""
    if isinstance(value, str):
        return parse_number(value)
    return math.nan if value is None else value
