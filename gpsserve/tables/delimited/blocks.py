"""Cutting lines into cells, a block of rows at a time.

A block keeps all its cells in one array, so a column costs nothing by itself however many there are.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from gpsserve.arrays import Bools, Ints
from gpsserve.errors import DataError, quoted
from gpsserve.tables import arrow
from gpsserve.tables.arrow import Strings
from gpsserve.tables.delimited.layout import Layout
from gpsserve.tables.delimited.text_file import TextFile

BLOCK_CHARACTERS = 1 << 20
_LINE_FEED, _QUOTE, _SPACE = b'\n" '


class Block(NamedTuple):
    pieces: Strings  # row after row; a `stride` of 2 steps over the separators between the cells
    stride: int
    width: int
    lines: Ints  # where each row starts in the file
    empty_rows: int = 0  # skipped

    def cells(self, fields: Sequence[int] | Ints, rows: slice | Ints = slice(None)) -> Strings:
        """Give the cells of those fields, row after row."""
        starts = np.arange(len(self.lines))[rows, None] * (self.width * self.stride)
        return arrow.taken(self.pieces, (starts + np.asarray(fields, np.intp) * self.stride).ravel())


def read_blocks(file: TextFile, layout: Layout) -> Iterator[Block]:
    """Skip empty rows, and refuse ragged ones."""
    line = layout.first_line
    nameless = [field for field, name in enumerate(layout.names) if name is None]
    while text := file.lines(BLOCK_CHARACTERS):
        block = _cut_tidy(text.encode(), layout, line)
        if block is None:
            block, line = _cut_untidy(text, file, layout, line)
        else:
            line += len(block.lines)
        if nameless:
            _check_empty(block, nameless, file)
        if len(block.lines):
            yield block


def _cut_tidy(text: bytes, layout: Layout, first_line: int) -> Block | None:
    """Cut with no copy and no loop, if each line is one full row and quotes stand only around cells."""
    data, width = np.frombuffer(text, np.uint8), len(layout.names)
    is_line_end = data == _LINE_FEED
    row_count = int(np.count_nonzero(is_line_end))
    ends = np.flatnonzero(is_line_end | (data == ord(layout.separator)))
    quotes = np.flatnonzero(data == _QUOTE) if _QUOTE in text else None
    if quotes is not None:
        ends = ends[np.searchsorted(quotes, ends) & 1 == 0]
    if len(ends) != row_count * width or not is_line_end[ends[width - 1 :: width]].all():
        return None
    offsets = np.zeros(2 * len(ends) + 1, np.int32)
    offsets[1::2], offsets[2::2] = ends, ends + 1
    starts, stops = offsets[:-1:2], offsets[1::2]
    if quotes is not None:
        enclosed = (data[starts] == _QUOTE) & (data[stops - 1] == _QUOTE) & (stops - starts > 1)
        if 2 * np.count_nonzero(enclosed) != len(quotes):
            return None
        starts += enclosed
        stops -= enclosed
    block = Block(arrow.cut_bytes(text, offsets), 2, width, np.arange(first_line, first_line + row_count))
    blank_rows = np.arange(row_count)
    for field in range(0, width, max(1, width // 4)):  # a few fields rule out nearly every row
        first, stop = starts[field::width][blank_rows], stops[field::width][blank_rows]
        blank_rows = blank_rows[(first == stop) | (data[first] <= _SPACE)]
    if len(blank_rows) and _blank(block.cells(range(width), blank_rows)).reshape(-1, width).all(axis=1).any():
        return None
    return block


def _cut_untidy(text: str, file: TextFile, layout: Layout, first_line: int) -> tuple[Block, int]:
    """Read on past `text` while a quoted cell is open. Give the block and the line that follows it."""
    separator, width, line_count = layout.separator, len(layout.names), text.count("\n")
    reader = csv.reader(
        chain(io.StringIO(text), iter(file.lines, "")),
        delimiter=separator,
        skipinitialspace=re.search(rf'(?m)(?:^|{re.escape(separator)}) +"', text) is not None,
        strict=True,
    )
    cells: list[str] = []
    lines = []
    empty_rows = 0
    while reader.line_num < line_count:
        line = first_line + reader.line_num
        try:
            row = next(reader)
        except csv.Error:
            raise DataError(
                f"A quoted value that starts in {file.place(line)} is not closed, has text after its closing "
                f'quote, or passes {csv.field_size_limit():,} characters. Write a quote within quotes as "".'
            ) from None
        # In a file of one column, "" is how a record with a missing value is written.
        if not any(map(str.strip, row)) and not (width == 1 and row == [""]):
            empty_rows += 1
            continue
        if len(row) != width:
            raise _ragged(row, file.place(line), layout)
        cells += row
        lines.append(line)
    block = Block(arrow.strings(cells), 1, width, np.array(lines, np.intp), empty_rows)
    return block, first_line + reader.line_num


def _ragged(row: list[str], place: str, layout: Layout) -> DataError:
    width = len(layout.names)
    advice = (
        f"Put quotes around any value that holds {quoted(layout.separator)}, and give every column a name."
        if len(row) > width
        else "Complete the row, or delete it if it is not a record."
    )
    return DataError(
        f"There {'is 1 field' if len(row) == 1 else f'are {len(row):,} fields'} in {place}, but the header "
        f"in line {layout.header_line} has {width:,}: {quoted(layout.separator.join(row), 60)}. {advice}"
    )


def _check_empty(block: Block, fields: list[int], file: TextFile) -> None:
    cells = block.cells(fields)
    for cell in np.flatnonzero(~_blank(cells))[:1].tolist():
        row, column = divmod(cell, len(fields))
        value = quoted(cells[cell].as_py())
        raise DataError(
            f"Field {fields[column] + 1} has {value} in {file.place(block.lines[row])}, "
            "but no name in the header. Name the column, or delete the value."
        )


def _blank(cells: Strings) -> Bools:
    return np.diff(arrow.bytes_and_offsets(pc.utf8_trim_whitespace(cells))[1]) == 0
