"""A sheet as a table. Its cells are spelt as text, so every rule for delimited text holds for it too."""

import math
import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from python_calamine import CellError

from gpsserve.errors import DataError
from gpsserve.files import FilePath
from gpsserve.model.values import spell_number
from gpsserve.tables import arrow
from gpsserve.tables.delimited.blocks import Block
from gpsserve.tables.delimited.layout import Row, find_header
from gpsserve.tables.delimited.reader import TextTable
from gpsserve.tables.delimited.totals import without_totals
from gpsserve.tables.notation import NUMBER, UNCLEAR, read_numbers, shown_mark
from gpsserve.tables.table import Mark
from gpsserve.tables.workbooks.sheets import read_sheet

_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
# A cell that holds a number must read as that number, whatever mark the cells that hold text use.
_NUMBER_SPELLINGS: dict[Mark, Callable[[float], str]] = {
    "point": spell_number,
    "comma": lambda number: spell_number(number).replace(".", ","),
    None: lambda number: (text := spell_number(number)) + "0" * bool(_LIKE_THOUSANDS.fullmatch(text)),
}


class SheetTable(TextTable):
    _unit = "row"
    grid: list[list[Any]]

    def copied(self, position: int) -> arrow.Column:
        field = self._fields[position]
        cells = [self.grid[line - 1][field] for line in self._lines.tolist()]
        if not {type(cell) for cell in cells if cell != ""} <= {int, float}:
            return super().copied(position)
        return arrow.column(np.array([math.nan if cell == "" else cell for cell in cells], np.float64))


def read_workbook(path: FilePath, sheet_name: str | None, mark: Mark) -> SheetTable:
    source, grid, merged, notes = read_sheet(path, sheet_name)

    def place(line: int) -> str:
        return f"row {line} of {source}"

    used = {line: cells for line, cells in enumerate(grid, 1) if cells.count("") < len(cells)}
    mark = mark or _text_mark(used.values())
    spell = _NUMBER_SPELLINGS[mark]
    texts = {
        line: [spell(cell) if type(cell) is float else _spelt(cell) for cell in cells]
        for line, cells in used.items()
    }
    rows = [Row(list(map(str.strip, cells)), line, line) for line, cells in texts.items()]
    rows = [row for row in rows if row.filled]
    header, names = find_header(rows, source, place)
    lines = [row.first_line for row in rows if row.first_line > header.last_line]
    for (first_row, _), _ in merged:
        if first_row >= header.last_line and first_row + 1 in used:
            raise DataError(f"Cells are merged in {place(first_row + 1)}. Give each cell its own value.")
    cells = arrow.strings([cell for line in lines for cell in texts[line]])
    empty_rows = lines[-1] - header.last_line - len(lines) if lines else 0
    blocks = [Block(cells, 1, len(names), np.array(lines, np.intp), empty_rows)]
    table = SheetTable(list(without_totals(blocks, place, mark)) if lines else blocks, names, source, mark)
    table.grid, table.notes = grid, notes
    return table


def _text_mark(grid: Iterable[list[Any]]) -> Mark:
    """Find the decimal mark of numbers that are stored as text."""
    texts = arrow.strings([cell for cells in grid for cell in cells if type(cell) is str and cell])
    states = read_numbers(texts, None).states
    numbers = arrow.taken(texts, np.flatnonzero((states == NUMBER) | (states == UNCLEAR)))
    shown = shown_mark(numbers, 1) if len(numbers) else None
    return shown or (None if (states == UNCLEAR).any() else "point")


def _spelt(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    return cell.value if isinstance(cell, CellError) else str(cell)
