"""Columns as an Excel workbook of one sheet.

XlsxWriter and openpyxl round numbers to 16 digits, so a score would not read back exactly. The few parts
of a workbook (ECMA-376) are therefore written here. Text is an inline string, which is never a formula.
"""

import re
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpsserve.errors import DataError, quoted
from gpsserve.limits import MOST_CELL_CHARACTERS, MOST_SHEET_COLUMNS, MOST_SHEET_ROWS
from gpsserve.tables import arrow
from gpsserve.tables.arrow import Column, Strings

_SCHEMAS = "http://schemas.openxmlformats.org"
_SPREADSHEET = f"{_SCHEMAS}/spreadsheetml/2006/main"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPES = "application/vnd.openxmlformats"
_SHEET_TYPES = f"{_TYPES}-officedocument.spreadsheetml"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_RELATION = (
    f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
    f'<Relationship Id="rId1" Type="{_RELATIONS}/{{}}" Target="{{}}"/></Relationships>'
)
_SHEET = "xl/worksheets/sheet1.xml"
_PARTS = {
    "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
    f'<Default Extension="rels" ContentType="{_TYPES}-package.relationships+xml"/>'
    f'<Override PartName="/xl/workbook.xml" ContentType="{_SHEET_TYPES}.sheet.main+xml"/>'
    f'<Override PartName="/{_SHEET}" ContentType="{_SHEET_TYPES}.worksheet+xml"/>'
    "</Types>",
    "_rels/.rels": _RELATION.format("officeDocument", "xl/workbook.xml"),
    "xl/workbook.xml": f'<workbook xmlns="{_SPREADSHEET}" xmlns:r="{_RELATIONS}">'
    '<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>',
    "xl/_rels/workbook.xml.rels": _RELATION.format("worksheet", "worksheets/sheet1.xml"),
}
_UNSAFE = re.compile(r"[&<>\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_EXCEL_INTEGERS = 10**15  # Excel keeps 15 digits
_WAY_OUT = "Write a .csv or .parquet file."


class WorkbookWriter:
    def __init__(self, stream: Any) -> None:
        self._archive = zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
        for name, content in _PARTS.items():
            self._archive.writestr(name, _DECLARATION + content)
        self._sheet = self._archive.open(_SHEET, "w")
        self._rows = self._bytes = 0

    def write(self, columns: Mapping[str, Column]) -> None:
        if not self._rows:
            if len(columns) > MOST_SHEET_COLUMNS:
                raise DataError(f"A sheet holds at most {MOST_SHEET_COLUMNS:,} columns. {_WAY_OUT}")
            self._sheet.write(f'{_DECLARATION}<worksheet xmlns="{_SPREADSHEET}"><sheetData>'.encode())
            self._write_rows([arrow.strings([name]) for name in columns])
        self._write_rows(list(columns.values()))

    def finish(self) -> None:
        self._sheet.write(b"</sheetData></worksheet>")

    def close(self) -> None:
        try:
            self._sheet.close()
        finally:
            self._archive.close()

    def _write_rows(self, columns: list[Column]) -> None:
        first, self._rows = self._rows + 1, self._rows + len(columns[0])
        if self._rows > MOST_SHEET_ROWS:
            raise DataError(f"A sheet holds at most {MOST_SHEET_ROWS - 1:,} records. {_WAY_OUT}")
        rows = pc.cast(arrow.from_numpy(np.arange(first, self._rows + 1)), pa.string())
        cells = [_cells(column, _letters(place), rows) for place, column in enumerate(columns)]
        data = arrow.joined_bytes(_joined('<row r="', rows, '">', *cells, "</row>", null_handling="replace"))
        self._bytes += len(data)
        if self._bytes > 0.99 * zipfile.ZIP64_LIMIT:
            raise DataError(f"The sheet would pass the limit of 2 GB before compression. {_WAY_OUT}")
        self._sheet.write(data)


def _cells(column: Column, letters: str, rows: Strings) -> Any:
    """Give each cell's element, and a null for an empty cell."""
    if _fits_a_number_cell(column):
        return _joined(f'<c r="{letters}', rows, '"><v>', pc.cast(column, pa.string()), "</v></c>")
    texts, codes = arrow.distinct(arrow.as_text(column))
    data, offsets = arrow.bytes_and_offsets(arrow.strings([_escaped(text) for text in texts.to_pylist()]))
    escaped = arrow.taken(arrow.cut_bytes(data, offsets, np.diff(offsets) > 0), codes)
    opening = '" t="inlineStr"><is><t xml:space="preserve">'
    return _joined(f'<c r="{letters}', rows, opening, escaped, "</t></is></c>")


def _fits_a_number_cell(column: Column) -> bool:
    if not arrow.holds_numbers(column):
        return False
    largest = max(abs(bound or 0) for bound in pc.min_max(column).as_py().values())
    return bool(largest < (_EXCEL_INTEGERS if pa.types.is_integer(column.type) else np.inf))


def _escaped(text: str) -> str:
    if len(text) > MOST_CELL_CHARACTERS:
        raise DataError(
            f"A cell holds at most {MOST_CELL_CHARACTERS:,} characters, and {quoted(text, 30)} has more. "
            + _WAY_OUT
        )
    return _UNSAFE.sub(lambda found: _ENTITIES.get(found[0], f"_x{ord(found[0]):04X}_"), text)


def _joined(*pieces: Any, **options: str) -> Any:
    parts = [arrow.strings([piece])[0] if isinstance(piece, str) else piece for piece in (*pieces, "")]
    return pc.binary_join_element_wise(*parts, **options)


def _letters(place: int) -> str:
    return (_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)
