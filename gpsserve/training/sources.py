"""Opening the training data and any test file, once for however many runs."""

import os
from typing import Any, NamedTuple

from gpsserve.files import FilePath
from gpsserve.tables.sources import open_table
from gpsserve.tables.table import Table
from gpsserve.training.options import Options, flag_name


class Sources(NamedTuple):
    table: Table
    test_table: Table | None
    words: list[str]  # how a command line names the data


def open_sources(data: Any, test_file: Any = None, **reading: Any) -> Sources:
    """`reading` describes both files, except that `sheet` is only the training data's."""
    words = [name_of(data, "DATA")]
    words += [
        word for name, value in reading.items() if value is not None for word in (flag_name(name), str(value))
    ]
    table = open_table(data, **reading)
    if test_file is None:
        return Sources(table, None, words)
    shared = {name: value for name, value in reading.items() if name != "sheet"}
    return Sources(table, open_table(test_file, matrix_names=table.names, **shared), words)


def name_of(data: Any, otherwise: str) -> str:
    return os.fsencode(data).decode(errors="replace") if isinstance(data, str | os.PathLike) else otherwise


def input_files(data: Any, options: Options) -> list[FilePath]:
    """List the files that a run reads, which no output may replace."""
    lists = (*(options.predictors or ()), *options.exclude, *options.categorical, *options.force)
    read = [data, options.test_file, *(item[1:] for item in lists if item.startswith("@"))]
    return [path for path in read if isinstance(path, str | os.PathLike)]
