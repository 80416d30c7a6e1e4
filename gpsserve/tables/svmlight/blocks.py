"""Lines of text as labels, indices and values."""

import math
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpsserve.arrays import Floats, Ints
from gpsserve.errors import DataError, quoted
from gpsserve.files import FilePath
from gpsserve.limits import MOST_COLUMNS
from gpsserve.model.values import parse_number
from gpsserve.tables import arrow
from gpsserve.tables.delimited.text_file import TextFile, open_text

_BLOCK_CHARACTERS = 1 << 21
_FORM = "Write a line as a label and then INDEX:VALUE pairs, such as 1 3:0.5 17:2."


class Block(NamedTuple):
    """The first four have an entry for each record."""

    lines: Ints
    labels: Floats  # NaN where a line has none
    queries: arrow.Strings  # empty where a line has no qid
    counts: Ints
    indices: Ints  # as written, and rising within a record
    values: Floats
    empty_rows: int
    share_read: float | None


def read_blocks(path: FilePath, encoding: str | None) -> Generator[Block, None, None]:
    """Give at least one."""
    with open_text(path, encoding) as file:
        text, first_line = file.lines(_BLOCK_CHARACTERS).removeprefix("\ufeff"), 1
        while text or first_line == 1:
            lines = text.split("\n")
            yield _parsed(lines[:-1], first_line, file)
            text, first_line = file.lines(_BLOCK_CHARACTERS), first_line + max(1, len(lines) - 1)


def _parsed(lines: list[str], first_line: int, file: TextFile) -> Block:
    bare = [line.partition("#")[0].strip() for line in lines]
    numbers = np.flatnonzero(list(map(bool, bare))) + first_line
    split = pc.ascii_split_whitespace(arrow.strings(list(filter(None, bare))))
    words, starts = split.values, arrow.to_numpy(split.offsets, np.int32)
    records = np.repeat(np.arange(len(numbers)), np.diff(starts))

    def fault(word: int, advice: str) -> DataError:
        place = file.place(numbers[records[word]])
        return DataError(f"There is {quoted(words[word].as_py())} in {place}, {advice}")

    halves = pc.split_pattern(words, ":", max_splits=1)
    pieces, bounds = halves.values, arrow.to_numpy(halves.offsets, np.int32)
    is_pair = np.diff(bounds) == 2
    is_query = arrow.to_bools(pc.starts_with(words, "qid:"))
    labelled = starts[:-1][~is_pair[starts[:-1]]]
    stray = ~is_pair
    stray[labelled] = False
    for word in np.flatnonzero(stray)[:1].tolist():
        raise fault(word, f"which is no INDEX:VALUE. {_FORM}")

    labels = np.full(len(numbers), np.nan)
    labels[records[labelled]] = _numbers(
        arrow.taken(words, labelled),
        lambda at: fault(labelled[at], f"which is not one finite number. {_FORM}"),
    )
    asked = np.flatnonzero(is_query)
    for at in np.flatnonzero(np.diff(records[asked]) == 0)[:1].tolist():
        raise fault(asked[at + 1], "which has a qid already. Give it only one.")
    places = np.zeros(len(numbers), np.intp)
    places[records[asked]] = np.arange(1, len(asked) + 1)
    queries = arrow.taken(
        pa.concat_arrays([arrow.strings([""]), arrow.taken(pieces, bounds[asked] + 1)]), places
    )

    pairs = np.flatnonzero(is_pair & ~is_query)
    indices = _indices(arrow.taken(pieces, bounds[pairs]), lambda at, advice: fault(pairs[at], advice))
    values = _numbers(
        arrow.taken(pieces, bounds[pairs] + 1),
        lambda at: fault(
            pairs[at], "whose value is not a finite number. Correct it, or write nan if it is missing."
        ),
    )
    keys = records[pairs] * (MOST_COLUMNS + 1) + indices
    if (np.diff(keys) <= 0).any():
        order = np.argsort(keys, kind="stable")
        for at in np.flatnonzero(np.diff(keys[order]) == 0)[:1].tolist():
            raise fault(pairs[order[at + 1]], "which has that index already. Give each index once in a line.")
        indices, values = indices[order], values[order]
    counts = np.bincount(records[pairs], minlength=len(numbers))
    empty_rows = sum(not line.strip() for line in lines)
    return Block(numbers, labels, queries, counts, indices, values, empty_rows, file.share_read())


def _indices(texts: arrow.Strings, fault: Callable[[int, str], DataError]) -> Ints:
    if not len(texts):
        return np.empty(0, np.int32)
    for at in np.flatnonzero(~arrow.to_bools(pc.ascii_is_decimal(texts)))[:1].tolist():
        raise fault(at, f"whose index is not a whole number of 0 or more. {_FORM}")
    indices = arrow.to_numpy(pc.cast(texts, pa.float64()), np.float64)
    for at in np.flatnonzero(indices > MOST_COLUMNS)[:1].tolist():
        raise fault(at, f"whose index passes the limit of {MOST_COLUMNS:,} columns.")
    return indices.astype(np.int32)


def _numbers(texts: arrow.Strings, fault: Callable[[int], DataError]) -> Floats:
    if not len(texts):
        return np.empty(0)
    numbers: Any
    try:
        numbers = arrow.to_numpy(pc.cast(texts, pa.float64()), np.float64)
    except pa.ArrowInvalid:  # a fault, or a word for a missing value
        distinct, codes = arrow.distinct(texts)
        parsed = [parse_number(text) if text else None for text in distinct.to_pylist()]
        numbers = np.array([math.inf if number is None else number for number in parsed])[codes]
    for at in np.flatnonzero(np.isinf(numbers))[:1].tolist():
        raise fault(at)
    return numbers
