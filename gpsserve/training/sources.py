"""Opening the training data and any test file, once for however many runs."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from gpsserve.errors import DataError
from gpsserve.files import FilePath
from gpsserve.tables.folders.listing import data_files, is_folder
from gpsserve.tables.sources import open_table
from gpsserve.tables.table import Table
from gpsserve.training.cluster.connecting import is_dask_frame
from gpsserve.training.memory.files import check_files
from gpsserve.training.options import Options, flag_name
from gpsserve.training.preparation.stacked import StackedTable
from gpsserve.training.shards import LocalShards, Shards


class TablePiece(NamedTuple):
    """What becomes a shard. Its table has the columns of `Sources.table`, in their order."""

    number: int
    open: Callable[[], Table]
    first_test_row: int | None = None


class Sources(NamedTuple):
    table: Table  # all the rows if it `is_whole`, and else only the columns' names
    pieces: Shards[TablePiece]
    words: list[str]  # how a command line names the data
    is_whole: bool = True
    on_cluster: bool = False


def open_sources(data: Any, options: Options | None = None, client: Any = None, **reading: Any) -> Sources:
    """`reading` describes both files, except that `sheet` is only the training data's. `client` is Dask's."""
    options = options or Options()
    test_file = options.test_file
    if client is None:
        check_files(data, options, reading)
    words = [name_of(data, "DATA")]
    words += [
        word for name, value in reading.items() if value is not None for word in (flag_name(name), str(value))
    ]
    shared = {name: value for name, value in reading.items() if name != "sheet"}
    if client is not None or is_folder(data) or is_folder(test_file):
        return _in_pieces([(data, reading), (test_file, shared)], client, words)
    table, first_test_row = open_table(data, **reading), None
    if not table.row_count:
        raise DataError(f"There are no records in {table.source}, only column names.")
    if test_file is not None:
        test_table = open_table(test_file, matrix_names=table.names, **shared)
        table, first_test_row = StackedTable(table, test_table), table.row_count
    return Sources(table, LocalShards([[TablePiece(0, lambda: table, first_test_row)]]), words)


def _in_pieces(given: list[tuple[Any, dict[str, Any]]], client: Any, words: list[str]) -> Sources:
    from gpsserve.training.cluster.pieces import opened_pieces, placed

    found = [opened_pieces(data, reading, client) for data, reading in given if data is not None]
    table, bundles, count = found[0].heading, [], 0
    for is_test, own in enumerate(found):
        for bundle in own.bundles:
            bundles.append(
                [(count + place, 0 if is_test else None, piece) for place, piece in enumerate(bundle)]
            )
            count += len(bundle)
    are_delayed = any(is_dask_frame(data) for data, _ in given)
    pieces = placed(bundles, client, are_delayed).derive(partial(_table_piece, table.names))
    return Sources(table, pieces, words, is_whole=False, on_cluster=client is not None)


def _table_piece(names: Sequence[str], item: tuple[int, int | None, Any]) -> TablePiece:
    number, first_test_row, piece = item
    return TablePiece(number, partial(piece.read, names), first_test_row)


def name_of(data: Any, otherwise: str) -> str:
    return os.fsencode(data).decode(errors="replace") if isinstance(data, str | os.PathLike) else otherwise


def input_files(data: Any, options: Options) -> list[FilePath]:
    """List the files that a run reads, which no output may replace."""
    lists = (*(options.predictors or ()), *options.exclude, *options.categorical, *options.force)
    read = [data, options.test_file, *(item[1:] for item in lists if item.startswith("@"))]
    paths = [path for path in read if isinstance(path, str | os.PathLike)]
    return [*paths, *(file.path for path in paths if is_folder(path) for file in data_files(path))]
