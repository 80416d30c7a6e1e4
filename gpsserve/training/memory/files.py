"""The check of files before they are read, from as much of them as it takes to be sure."""

import itertools
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from gpsserve.errors import GpsserveError
from gpsserve.files import FilePath, is_standard_stream
from gpsserve.tables.data_files import open_blocks
from gpsserve.tables.folders.listing import DataFile, data_files, is_folder
from gpsserve.tables.formats import NPZ, PARQUET, SVMLIGHT, WORKBOOK, is_gzipped, other_format, source_name
from gpsserve.tables.table import Table
from gpsserve.training.memory.machine import NEGLIGIBLE_BYTES, address_room, available_memory, refusal
from gpsserve.training.options import Options
from gpsserve.training.preparation.patterns import ColumnLists

# The most bytes of memory for a byte of a file, as it is and compressed.
_PLAIN_GROWTH, _PACKED_GROWTH = 16, 16_000
# A file's start may not be like its rest, so an estimate from none of it must be this many times the room.
_FIRST_MARGIN = 3
_SETTLED_SAMPLES = 32  # the reader runs ahead, so the first few seem a larger share than they are
_ROLES = 1  # the target is not read as a predictor


class _Sample(NamedTuple):
    """What some more of a file takes: as a table, and as predictors beside that."""

    table_bytes: float
    predictor_bytes: float
    share_read: float


def check_files(data: Any, options: Options, reading: Mapping[str, Any]) -> None:
    """Only what is certain is counted. The engine's own needs are checked once the rows are known."""
    if not isinstance(data, str | os.PathLike) or is_standard_stream(data):
        return
    files = data_files(data) if is_folder(data) or Path(data).is_file() else []
    most = sum(file.size * (_PACKED_GROWTH if _is_packed(file.path) else _PLAIN_GROWTH) for file in files)
    if most < NEGLIGIBLE_BYTES or most < _room():
        return
    size, done, held, predictors = sum(file.size for file in files), 0, 0.0, 0.0
    room, taken = None, itertools.count(1)
    for file in files:
        with closing(_samples(file, options, reading)) as samples:
            for sample in samples:
                room = _room() if room is None else room  # now that the reader's libraries have taken theirs
                held, predictors = held + sample.table_bytes, predictors + sample.predictor_bytes
                share = max(1.0, done + sample.share_read * file.size) / size
                needed = (held + predictors) / share
                if needed <= room / (1 if next(taken) >= _SETTLED_SAMPLES else _FIRST_MARGIN):
                    return
                if held + predictors > room or needed > room * (1 + (_FIRST_MARGIN - 1) * (1 - share)):
                    raise _too_large(data, file, needed, held / share, room)
        done += file.size


def _room() -> int:
    return min(available_memory(with_swap=True), address_room())


def _too_large(data: FilePath, file: DataFile, needed: float, held: float, room: int) -> GpsserveError:
    advice = ["--scheduler local, which keeps the rows on disk"] * (
        other_format(file.path) not in (SVMLIGHT, NPZ)
    )
    advice += ["fewer --predictors"] * (held < room)
    return refusal(f"Reading {source_name(data)} for training", needed, room, None, advice)


def _is_packed(path: str) -> bool:
    return is_gzipped(path) or other_format(path) not in (None, SVMLIGHT)


def _samples(file: DataFile, options: Options, reading: Mapping[str, Any]) -> Any:
    kind = other_format(file.path)
    with suppress(GpsserveError, zipfile.BadZipFile):  # the reader will say what is wrong
        if kind == NPZ:
            with zipfile.ZipFile(file.path) as archive:
                yield _Sample(sum(member.file_size for member in archive.infolist()), 0, 1)
        elif kind == SVMLIGHT:
            yield from _svmlight_samples(file, reading)
        elif kind == PARQUET:
            yield from _parquet_samples(file, options, reading)
        elif kind != WORKBOOK:  # which can only be read whole, and has a limit of its own
            yield from _block_samples(file, options, reading)


def _svmlight_samples(file: DataFile, reading: Mapping[str, Any]) -> Iterator[_Sample]:
    from gpsserve.tables.delimited.text_file import open_text

    with open_text(file.path, reading.get("encoding")) as text:
        while lines := text.lines(1 << 22):
            yield _Sample(12 * lines.count(":"), 0, text.share_read() or 1)


def _parquet_samples(file: DataFile, options: Options, reading: Mapping[str, Any]) -> Iterator[_Sample]:
    import pyarrow as pa

    from gpsserve.tables.parquet import parquet_file

    with parquet_file(file.path) as parquet:
        rows, types = parquet.metadata.num_rows, parquet.schema_arrow.types
    is_fixed = [pa.types.is_primitive(kind) and not pa.types.is_null(kind) for kind in types]
    bits = sum(kind.bit_width if fixed else 8 for kind, fixed in zip(types, is_fixed, strict=True))
    if rows:
        yield _Sample(rows * bits / 8, rows * _row_bytes(next(open_blocks(file.path, **reading)), options), 1)


def _block_samples(file: DataFile, options: Options, reading: Mapping[str, Any]) -> Iterator[_Sample]:
    """A cell of text keeps its characters and an offset or two. A typed one takes at least four bytes."""
    row_bytes = None
    for block in open_blocks(file.path, **reading):
        row_bytes = row_bytes or _row_bytes(block, options)
        held = getattr(block, "held_bytes", 4 * len(block.names) * block.row_count)
        yield _Sample(held, row_bytes * block.row_count, block.share_read or 1)


def _row_bytes(first: Table, options: Options) -> int:
    """A predictor is read as a double or as a code, and a row has its target, weight and place."""
    lists = ColumnLists(first)
    offered = range(len(first.names)) if options.predictors is None else lists.positions(options.predictors)
    positions = sorted({*offered} - {*lists.positions([*options.exclude, *options.categorical])})
    numbers = 0
    with suppress(GpsserveError):
        numbers = first.kinds(positions).count("number")
    return max(0, 8 * (numbers - _ROLES)) + 4 * (len(positions) - numbers) + 3 * 8
