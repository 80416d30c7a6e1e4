"""Columns as lines of CSV that read back exactly and that no spreadsheet will run."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpsserve.arrays import Bools
from gpsserve.tables import arrow
from gpsserve.tables.arrow import Column, Strings

_FORMULA = r"(?s)(?:\s*[-+=@]|[\t\r]).*"
_SIGNED_NUMBER = r" *[-+](?:[\d.,'\p{Zs}\p{Sc}]*|[\d.,]+[eE][-+]?\d+ *)"
# A spreadsheet may split at any of these, whatever the file's own separator is.
_NEEDS_QUOTES = r'(?s).*[",;\t\r\n].*'
_SUSPECT_BYTES = b'-+=@",;\t\r\n'


class DelimitedWriter:
    def __init__(self, stream: Any, separator: str = ",") -> None:
        self._stream = stream
        self._separator = separator
        self._started = False

    def write(self, columns: Mapping[str, Column]) -> None:
        if not self._started:
            header = _escaped(arrow.strings(list(columns))).to_pylist()
            self._stream.write(f"{self._separator.join(header)}\n".encode())
            self._started = True
        self._stream.write(_lines([_spelt(column) for column in columns.values()], self._separator))


def _lines(columns: Sequence[Strings], separator: str) -> memoryview:
    # Alone in its line, a missing value would be an empty row, which is no record.
    between, line_feed, nothing = arrow.strings([separator, "\n", ""])
    missing = {"null_handling": "replace", "null_replacement": '""' if len(columns) == 1 else ""}
    last = pc.binary_join_element_wise(columns[-1], nothing, line_feed, **missing)
    return arrow.joined_bytes(pc.binary_join_element_wise(*columns[:-1], last, between, **missing))


def _spelt(column: Column) -> Strings:
    """Give a number's shortest exact spelling, and text escaped."""
    return pc.cast(column, pa.string()) if arrow.holds_numbers(column) else _escaped(arrow.as_text(column))


def _escaped(texts: Strings) -> Strings:
    """Put an apostrophe before a formula, which makes it text, and quotes where CSV needs them."""
    data = bytes(arrow.joined_bytes(texts))
    if not any(byte in data for byte in _SUSPECT_BYTES):
        return texts
    if (formulas := arrow.matching(texts, _FORMULA)).any():
        texts = _enclosed(texts, formulas & ~arrow.matching(texts, _SIGNED_NUMBER), "'", "")
    if (unsafe := arrow.matching(texts, _NEEDS_QUOTES)).any():
        texts = _enclosed(pc.replace_substring(texts, '"', '""'), unsafe, '"', '"')
    return texts


def _enclosed(texts: Strings, chosen: Bools, before: str, after: str) -> Strings:
    chosen_codes = chosen.astype(np.intp)
    start, end = (arrow.taken(arrow.strings(["", mark]), chosen_codes) for mark in (before, after))
    return pc.binary_join_element_wise(start, texts, end, arrow.strings([""])[0])
