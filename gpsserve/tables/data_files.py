"""Reading a file by its extension, whole or in blocks. Each reader is imported when its format comes."""

from collections.abc import Iterator
from typing import TypeVar, cast

from gpsserve.errors import DataError, OptionError, quoted
from gpsserve.files import FilePath
from gpsserve.tables.formats import PARQUET, SAS, SPSS, STATA, WORKBOOK, is_gzipped, other_format, source_name
from gpsserve.tables.table import FileTable, Mark, Table

AnyTable = TypeVar("AnyTable", bound=Table)


def read_file(path: FilePath, encoding: str | None, decimal: str | None, sheet: str | None) -> Table:
    kind, mark = _checked(path, decimal, sheet)
    if kind is None:
        from gpsserve.tables.delimited import reader

        return reader.read_whole(path, encoding, mark).without_row_names()
    if kind == WORKBOOK:
        from gpsserve.tables.workbooks.reader import read_workbook

        return read_workbook(path, sheet, mark).without_row_names()
    if kind == PARQUET:
        from gpsserve.tables import parquet

        return _marked(parquet.read_whole(path), mark)
    from gpsserve.tables import statistical

    return _marked(statistical.read_whole(path, encoding), mark)


def open_blocks(
    path: FilePath, *, encoding: str | None = None, decimal: str | None = None, sheet: str | None = None
) -> Iterator[FileTable]:
    """Work through a file in bounded memory: at least one table, each with the next rows of all columns.

    A sheet, whose length Excel bounds, comes as one.
    """
    kind, mark = _checked(path, decimal, sheet)
    if kind is None:
        from gpsserve.tables.delimited import reader

        return reader.read_in_blocks(path, encoding, mark)
    if kind == WORKBOOK:
        from gpsserve.tables.workbooks.reader import read_workbook

        return iter([read_workbook(path, sheet, mark)])
    if kind == PARQUET:
        from gpsserve.tables import parquet

        return (_marked(table, mark) for table in parquet.read_in_blocks(path))
    from gpsserve.tables import statistical

    return (_marked(table, mark) for table in statistical.read_in_blocks(path, encoding))


def _checked(path: FilePath, decimal: str | None, sheet: str | None) -> tuple[str | None, Mark]:
    if decimal not in (None, "point", "comma"):
        raise OptionError(f"--decimal must be point or comma, not {quoted(decimal)}.")
    kind, source = other_format(path), source_name(path)
    if kind not in (None, WORKBOOK, PARQUET, SAS, SPSS, STATA):
        raise DataError(
            f"By its name, {source} is {kind}. Give a CSV, Parquet, Excel, SAS, SPSS or Stata file."
        )
    if kind and is_gzipped(path):
        raise DataError(f"By its name, {source} is {kind} inside a gzip file. Decompress it first.")
    if sheet is not None and kind != WORKBOOK:
        raise OptionError(f"--sheet is for a workbook, and {source} is not named like one. Leave it out.")
    return kind, cast(Mark, decimal)


def _marked(table: AnyTable, mark: Mark) -> AnyTable:
    """A typed file can still hold numbers as text."""
    table.decimal = mark or "point"
    return table
