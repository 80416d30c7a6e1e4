"""Columns as lines of CSV that read back exactly and that no spreadsheet will run."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpsserve.arrays import Bools
from gpsserve.tables import arrow
from gpsserve.tables.arrow import Strings

_FORMULA = r"(?s)(?:\s*[-+=@]|[\t\r]).*"
_SIGNED_NUMBER = r" *[-+](?:[\d.,'\p{Zs}\p{Sc}]*|[\d.,]+[eE][-+]?\d+ *)"
# A spreadsheet may split at any of these, whatever the file's own separator is.
_NEEDS_QUOTES = r'(?s).*[",;\t\r\n].*'


def csv_lines(columns: Sequence[Strings], separator: str) -> memoryview:
    """Join columns that `spelt` or `escaped` made."""
    between, line_feed, nothing = arrow.strings([separator, "\n", ""])
    last = pc.binary_join_element_wise(columns[-1], nothing, line_feed, null_handling="replace")
    lines = pc.binary_join_element_wise(*columns[:-1], last, between, null_handling="replace")
    data, offsets = arrow.bytes_and_offsets(lines)
    return data[offsets[0] : offsets[-1]].data


def spelt(values: NDArray[Any]) -> Strings:
    """Give a number's shortest exact spelling, a label escaped, and nothing for a missing value."""
    if values.dtype != object:
        return pc.cast(arrow.from_numpy(values, ~np.isnan(values)), pa.string())
    labels = values.tolist()
    codes = {label: code for code, label in enumerate(dict.fromkeys(labels))}
    texts = escaped(arrow.strings([label or "" for label in codes]))
    return arrow.taken(texts, np.fromiter(map(codes.__getitem__, labels), np.intp, len(labels)))


def escaped(texts: Strings) -> Strings:
    """Put an apostrophe before a formula, which makes it text, and quotes where CSV needs them."""
    if (formulas := arrow.matching(texts, _FORMULA)).any():
        texts = _enclosed(texts, formulas & ~arrow.matching(texts, _SIGNED_NUMBER), "'", "")
    if (unsafe := arrow.matching(texts, _NEEDS_QUOTES)).any():
        texts = _enclosed(pc.replace_substring(texts, '"', '""'), unsafe, '"', '"')
    return texts


def _enclosed(texts: Strings, chosen: Bools, before: str, after: str) -> Strings:
    chosen_codes = chosen.astype(np.intp)
    start, end = (arrow.taken(arrow.strings(["", mark]), chosen_codes) for mark in (before, after))
    return pc.binary_join_element_wise(start, texts, end, arrow.strings([""])[0])
