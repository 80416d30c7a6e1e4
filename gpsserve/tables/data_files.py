"""Reading a file by its extension, whole or in blocks. Each reader is imported when its format comes."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, cast

from gpsserve.errors import DataError, OptionError, quoted
from gpsserve.files import FilePath
from gpsserve.tables.formats import (
    NPZ,
    PARQUET,
    SAS,
    SPSS,
    STATA,
    SVMLIGHT,
    WORKBOOK,
    is_gzipped,
    other_format,
    source_name,
)
from gpsserve.tables.table import FileTable, Mark, Table

AnyTable = TypeVar("AnyTable", bound=Table)


def read_file(
    path: FilePath,
    encoding: str | None,
    decimal: str | None,
    sheet: str | None,
    first_index: Any = None,
    matrix_names: Sequence[str] | None = None,
) -> Table:
    """`matrix_names` are the columns of training, for a file that does not name its own."""
    kind, mark = checked_format(path, decimal, sheet)
    first = _checked_first(path, first_index)
    if kind == SVMLIGHT:
        from gpsserve.tables.svmlight.reader import read_whole

        return read_whole(path, encoding, first, matrix_names)
    if kind == NPZ:
        from gpsserve.tables.npz import read_npz

        return read_npz(path, matrix_names)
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
    path: FilePath,
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    first_index: Any = None,
    matrix_names: Sequence[str] | None = None,
) -> Iterator[FileTable]:
    """Work through a file in bounded memory: at least one table, each with the next rows of all columns.

    A sheet, whose length Excel bounds, comes as one. So does a sparse file that must be read to the end
    before its columns are known.
    """
    kind, mark = checked_format(path, decimal, sheet)
    first = _checked_first(path, first_index)
    if kind == SVMLIGHT and matrix_names is not None:
        from gpsserve.tables.svmlight.reader import read_in_blocks

        return read_in_blocks(path, encoding, first, matrix_names)
    if kind in (SVMLIGHT, NPZ):
        return iter([cast(FileTable, read_file(path, encoding, decimal, sheet, first, matrix_names))])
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


def checked_format(path: FilePath, decimal: str | None, sheet: str | None) -> tuple[str | None, Mark]:
    if decimal not in (None, "point", "comma"):
        raise OptionError(f"--decimal must be point or comma, not {quoted(decimal)}.")
    kind, source = other_format(path), source_name(path)
    if kind not in (None, WORKBOOK, PARQUET, SAS, SPSS, STATA, SVMLIGHT, NPZ):
        raise DataError(
            f"By its name, {source} is {kind}. "
            "Give a CSV, Parquet, Excel, SAS, SPSS, Stata, svmlight or .npz file."
        )
    if kind not in (None, SVMLIGHT) and is_gzipped(path):
        raise DataError(f"By its name, {source} is {kind} inside a gzip file. Decompress it first.")
    if sheet is not None and kind != WORKBOOK:
        raise OptionError(f"--sheet is for a workbook, and {source} is not named like one. Leave it out.")
    return kind, cast(Mark, decimal)


def _checked_first(path: FilePath, first_index: Any) -> int | None:
    if first_index is None:
        return None
    if str(first_index) not in ("0", "1"):
        raise OptionError(f"--first-index must be 0 or 1, not {quoted(first_index)}.")
    if other_format(path) != SVMLIGHT:
        raise OptionError(
            f"--first-index is for an svmlight file, and {source_name(path)} is not named like one. "
            "End its name in .svm, or leave the option out."
        )
    return int(first_index)


def _marked(table: AnyTable, mark: Mark) -> AnyTable:
    """A typed file can still hold numbers as text."""
    table.decimal = mark or "point"
    return table
