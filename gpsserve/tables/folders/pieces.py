"""The pieces of some files. They follow from the files alone, so no choice of machines can change a model."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from gpsserve.errors import DataError, quoted
from gpsserve.files import FilePath
from gpsserve.tables.data_files import checked_format, open_blocks, read_file
from gpsserve.tables.delimited.layout import ROW_NAMES
from gpsserve.tables.folders.aligned import AlignedTable, heading, united_names
from gpsserve.tables.folders.listing import DataFile, data_files
from gpsserve.tables.folders.parquet_pieces import ParquetPiece, parquet_pieces
from gpsserve.tables.folders.text_pieces import TextPiece, text_pieces
from gpsserve.tables.formats import NPZ, PARQUET, SVMLIGHT, is_gzipped, source_name
from gpsserve.tables.table import FileTable, Table

CELLS_A_PIECE = 1 << 22
_BYTES_A_CELL = 4  # of text; few, since a cell takes more room once it is read
# Pieces grow with the data from this size on, as a scheduler is slow with very many.
_GROWING_FROM_BYTES, _MOST_GROWTH = 32 << 30, 8

Reading = Mapping[str, Any]  # encoding, decimal and sheet
Mapper = Callable[[Callable[[DataFile], Any], Sequence[DataFile]], Iterable[Any]]


class FilePiece(NamedTuple):
    file: DataFile
    part: ParquetPiece | TextPiece | None  # None for all of it
    cells: int  # roughly
    reading: Reading

    @property
    def row_count(self) -> int | None:
        """Give it if it is known without reading."""
        return self.part.rows if isinstance(self.part, ParquetPiece) else None

    def read(self, names: Sequence[str]) -> AlignedTable:
        _check_unchanged(self.file)
        path, (encoding, decimal, sheet) = (
            self.file.path,
            map(self.reading.get, ("encoding", "decimal", "sheet")),
        )
        table: Table
        if isinstance(self.part, ParquetPiece):
            table = self.part.read(path)
            table.decimal = decimal or "point"
        else:
            table = self.part.read(path, encoding) if self.part else read_file(path, encoding, decimal, sheet)
        return AlignedTable(table, names, self.file.keys)


class Survey(NamedTuple):
    heading: Table
    bundles: list[list[FilePiece]]  # small files go together, up to the size of a piece


def survey(path: FilePath, reading: Reading, mapper: Mapper = map) -> Survey:
    """Look over a file or a folder. `mapper` may share the files among machines."""
    files = data_files(path)
    growth = min(_MOST_GROWTH, max(1, sum(file.size for file in files) // _GROWING_FROM_BYTES))
    cells = CELLS_A_PIECE * growth
    found = [(names, pieces) for names, pieces in mapper(partial(_cut, reading, cells), files) if pieces]
    if not found:
        raise DataError(f"There are no records in {source_name(path)}, only column names.")
    bundles: list[list[FilePiece]] = []
    room = 0
    for piece in (piece for _, pieces in found for piece in pieces):
        if not bundles or piece.cells > room:
            bundles.append([])
            room = cells
        bundles[-1].append(piece)
        room -= piece.cells
    names, source = united_names(names for names, _ in found), source_name(path)
    note = f"A first column with no name in {source} was skipped as row names."
    return Survey(
        heading([n for n in names if n != ROW_NAMES], source, [note] * (ROW_NAMES in names)), bundles
    )


def _cut(reading: Reading, cells: int, file: DataFile) -> tuple[list[str], list[FilePiece]]:
    _check_unchanged(file)
    kind, _ = checked_format(file.path, reading.get("decimal"), reading.get("sheet"))
    if kind in (SVMLIGHT, NPZ):
        raise DataError(
            f"{source_name(file.path)} is {kind}, which is read neither from a folder nor on a cluster. "
            "Give it as one file, without --scheduler."
        )
    if kind == PARQUET:
        names, runs = parquet_pieces(file.path, cells)
        names = list(heading(names, source_name(file.path)).names)
        pieces = [FilePiece(file, run, run.rows * len(names), reading) for run in runs]
    else:
        first = next(open_blocks(file.path, **reading))
        names, size, parts = list(first.names), cells * _BYTES_A_CELL, []
        if kind is None and (file.size > size or is_gzipped(file.path)):
            parts = text_pieces(file.path, reading.get("encoding"), first.decimal, size)
        whole = FilePiece(file, None, file.size // (1 if is_gzipped(file.path) else _BYTES_A_CELL), reading)
        pieces = [FilePiece(file, part, cells, reading) for part in parts] or [whole] * (first.row_count > 0)
    own = heading(names, "").columns if file.keys else None
    return [*names, *(key for key in file.keys if own and own.find(key) is None)], pieces


def _check_unchanged(file: DataFile) -> None:
    """A piece may be read on another machine, and again after a worker has died."""
    try:
        size = Path(file.path).stat().st_size
    except OSError as error:
        raise DataError(
            f"Cannot see {quoted(file.path, 200)}: {str(error.strerror).lower()}. On a cluster, the data "
            "must lie on a file system that every worker has under the same path."
        ) from None
    if size != file.size:
        raise DataError(
            f"The file {quoted(file.path, 200)} had {file.size:,} bytes, and now has {size:,}. It must not "
            "change during a run, and every worker must see the same file."
        )


def folder_blocks(data: Path, reading: Reading) -> Iterator[FileTable]:
    """Read one piece at a time."""
    found, bundles = survey(data, reading)
    return (piece.read(found.names) for bundle in bundles for piece in bundle)
