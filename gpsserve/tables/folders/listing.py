"""Finding the data files in a folder, as Spark, Hive, Dask and people leave them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from gpsserve.errors import DataError, quoted
from gpsserve.files import FilePath, is_standard_stream
from gpsserve.tables.formats import opened

_NOT_DATA = re.compile(
    r"(?is)\..*|_[^=]*|~\$.*|readme.*|thumbs\.db|desktop\.ini|.*(\.(crc|md|grv)|_\$folder\$)"
)
# These keep deleted and replaced rows in their folders, and only their logs say which files count.
_LOGGED_TABLES = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_MISSING_KEY = "__HIVE_DEFAULT_PARTITION__"


class DataFile(NamedTuple):
    path: str
    size: int
    keys: dict[str, str]  # the columns that its folders give, as in year=2024


def is_folder(data: Any) -> bool:
    return isinstance(data, str | os.PathLike) and not is_standard_stream(data) and os.path.isdir(data)  # noqa: PTH112


def data_files(path: FilePath) -> list[DataFile]:
    """List a folder's files in the order of their rows, in which part 2 comes before part 10."""
    if not is_folder(path):
        with opened(path) as stream:
            return [DataFile(os.fspath(path), os.fstat(stream.fileno()).st_size, {})]
    files = list(_walk(Path(path), {}, set()))
    if not files:
        raise DataError(f"There is no data file in the folder {quoted(path, 200)}.")
    return files


def _walk(folder: Path, keys: dict[str, str], visited: set[Path]) -> Iterator[DataFile]:
    if folder.resolve() in visited:
        raise DataError(f"A link leads to the folder {quoted(folder, 200)} a second time. Remove the link.")
    visited.add(folder.resolve())
    try:
        entries = sorted(folder.iterdir(), key=_natural_order)
        for kind in (_LOGGED_TABLES[entry.name] for entry in entries if entry.name in _LOGGED_TABLES):
            raise DataError(
                f"The folder {quoted(folder, 200)} is a {kind} table, whose files may hold deleted rows. "
                "Export it as plain Parquet."
            )
        for entry in (entry for entry in entries if not _NOT_DATA.fullmatch(entry.name)):
            if entry.is_dir():
                yield from _walk(entry, keys | _key(entry.name), visited)
            elif size := entry.stat().st_size:
                yield DataFile(str(entry), size, keys)
    except OSError as error:
        raise DataError(
            f"Cannot read {quoted(error.filename, 200)}: {str(error.strerror).lower()}."
        ) from None


def _key(folder_name: str) -> dict[str, str]:
    name, sign, value = map(unquote, folder_name.partition("="))
    return {name.strip(): "" if value == _MISSING_KEY else value} if sign and name.strip() else {}


def _natural_order(path: Path) -> tuple[list[Any], str]:
    words = re.split(r"([0-9]+)", path.name)
    return [int(word) if place % 2 else word for place, word in enumerate(words)], path.name
