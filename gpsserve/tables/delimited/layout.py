"""Finding a file's separator and header in its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from gpsserve.errors import DataError
from gpsserve.tables import arrow
from gpsserve.tables.delimited.text_file import ENCODING_ADVICE, TextFile
from gpsserve.tables.notation import NUMBER, UNCLEAR, read_numbers
from gpsserve.tables.table import check_names

# In order of preference: commas stand in numbers and text more often than the others do.
_SEPARATORS = "\t;|,"
_SAMPLE_LINES = range(8, 100)
_SAMPLE_CHARACTERS = 1 << 18
ROW_NAMES = "(row name)"


class Layout(NamedTuple):
    separator: str
    names: list[str | None]  # one for each field of a row; None for a column with no name and no value
    header_line: int
    first_line: int  # the one after the header


class Row(NamedTuple):
    cells: list[str]
    first_line: int
    last_line: int

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


def read_layout(file: TextFile) -> Layout:
    """Leave the file at the line after the header."""
    lines = _sample(file)
    separators = _SEPARATORS
    if lines and (declared := re.fullmatch(r'"?sep=([\t -~])"?[,;\t]*\n', lines[0], re.IGNORECASE)):
        separators, lines[0] = declared[1], "\n"
    readings = {separator: _rows(lines, separator) for separator in separators}
    separator = max(separators, key=lambda candidate: _fit(readings[candidate], candidate))
    header, names = find_header(readings[separator], file.source, file.place)
    file.put_back("".join(lines[header.last_line :]))
    return Layout(separator, names, header.first_line, header.last_line + 1)


def find_header(rows: list[Row], source: str, place: Callable[[int], str]) -> tuple[Row, list[str | None]]:
    """Give the header among rows that are not empty, and a name for each field."""
    if not rows:
        raise DataError(f"There is no header in {source}. It needs column names, then the records.")
    header = _header(rows[: _SAMPLE_LINES.stop])
    if any("\0" in cell for cell in header.cells):
        raise DataError(f"The file {source} does not read as text. {ENCODING_ADVICE}")
    names = _names(header.cells, [row for row in rows if row.first_line > header.last_line])
    check_names([name for name in names if name], place(header.first_line))
    return header, names


def _sample(file: TextFile) -> list[str]:
    lines: list[str] = []
    size = filled = 0
    while filled < (_SAMPLE_LINES.stop if size < _SAMPLE_CHARACTERS else _SAMPLE_LINES.start):
        if not (line := file.lines()):
            break
        lines.append(line if lines else line.removeprefix("\ufeff"))
        size += len(line)
        filled += not line.isspace()
    return lines


def _rows(lines: list[str], separator: str) -> list[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows, start = [], 1
    with suppress(csv.Error):  # under the wrong separator, a wide line is one overlong field
        for cells in reader:
            rows.append(Row([cell.strip() for cell in cells], start, reader.line_num))
            start = reader.line_num + 1
    return [row for row in rows if row.filled]


def _usual_width(rows: list[Row]) -> int:
    """Give the width of the rows that hold the most cells. Lines of a title hold few."""
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (width * counts[width], counts[width]), default=1)


def _fit(rows: list[Row], separator: str) -> tuple[int, bool]:
    width = _usual_width(rows)
    if width == 1:
        return 0, separator == ","
    # A header with a field more or less than its rows still speaks for the separator.
    return sum(abs(len(row.cells) - width) <= 1 < len(row.cells) for row in rows), False


def _header(rows: list[Row]) -> Row:
    """Pass over a title: lines that are narrower than the table, or mostly empty."""
    width = _usual_width(rows)
    used = max(row.filled for row in rows if len(row.cells) == width)
    full = next(row for row in rows if len(row.cells) == width and 2 * row.filled > used)
    half_full = next(row for row in rows if 2 * row.filled >= used)
    if half_full is full or half_full.filled > 2:
        return half_full
    # In a narrow table a title can be half full. The first full row is the header unless it holds numbers.
    states = read_numbers(arrow.strings(full.cells), None).states
    return half_full if ((states == NUMBER) | (states == UNCLEAR)).any() else full


def _names(header: list[str], records: list[Row]) -> list[str | None]:
    def holds_values(field: int) -> bool:
        return any(row.cells[field] for row in records if field < len(row.cells))

    # A separator may end the header and not the records, or the other way round.
    width = _usual_width(records) if records else len(header)
    if not any(header[width:]) and not any(map(holds_values, range(len(header), width))):
        header = (header + [""] * width)[:width]
    return [
        name or (None if not holds_values(field) else f"(column {field + 1})" if field else ROW_NAMES)
        for field, name in enumerate(header)
    ]
