"""A table file in the format that its name promises, written whole or not at all."""

import gzip
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, Protocol

from numpy.typing import NDArray

from gpsserve.errors import OptionError, quoted
from gpsserve.files import FilePath, check_output, written_whole
from gpsserve.tables import arrow
from gpsserve.tables.formats import PARQUET, extension, is_gzipped, other_format
from gpsserve.tables.writing.delimited import DelimitedWriter


class Writer(Protocol):
    def write(self, columns: Mapping[str, arrow.Column]) -> None:
        """Add rows. It is called at least once, and always with the same names and types."""


def write_table(path: FilePath, columns: Mapping[str, NDArray[Any]]) -> None:
    """Write arrays of numbers (NaN is missing), of booleans, or of text (None is missing)."""
    with table_writer(path) as writer:
        writer.write({name: arrow.column(values) for name, values in columns.items()})


def check_table_output(path: FilePath, *inputs: FilePath) -> None:
    """Refuse, before any work is done, a name that `write_table` would refuse or that is an input's."""
    check_output(path, *inputs)
    promised = other_format(path)
    if promised and (is_gzipped(path) or not (promised == PARQUET or extension(path) == ".xlsx")):
        raise OptionError(
            f"Cannot write {quoted(path, 200)}, which is the name of {promised}. "
            "End it in .csv, .tsv, .csv.gz, .parquet or .xlsx."
        )


@contextmanager
def table_writer(path: FilePath) -> Iterator[Writer]:
    check_table_output(path)
    separator = "\t" if extension(path) in (".tsv", ".tab") else ","
    with written_whole(path) as stream:
        if other_format(path):
            with closing(_typed_writer(path, stream)) as writer:
                yield writer
                writer.finish()
        elif is_gzipped(path):
            with gzip.GzipFile("", "wb", compresslevel=1, fileobj=stream, mtime=0) as compressed:
                yield DelimitedWriter(compressed, separator)
        else:
            yield DelimitedWriter(stream, separator)


def _typed_writer(path: FilePath, stream: Any) -> Any:
    if other_format(path) == PARQUET:
        from gpsserve.tables.writing.parquet import ParquetWriter

        return ParquetWriter(stream)
    from gpsserve.tables.writing.workbook import WorkbookWriter

    return WorkbookWriter(stream)
