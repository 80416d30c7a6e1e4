"""The reader of Parquet files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from gpsserve.errors import quoted
from gpsserve.files import FilePath
from gpsserve.tables.arrow_tables import ArrowTable
from gpsserve.tables.formats import PARQUET, damaged, opened
from gpsserve.tables.table import FileTable, Table

BLOCK_CELLS = 1 << 20
_FEWEST_ROWS = 256
ROW_NAMES = re.compile(r"__index_level_\d+__|__null_dask_index__")


def read_whole(path: FilePath) -> Table:
    with parquet_file(path) as file:
        columns = file.read()
    # pandas stores a frame's nameless index as a column. As a predictor it would leak the rows' order.
    row_names = [name for name in columns.column_names if ROW_NAMES.fullmatch(name)]
    return ArrowTable(columns.drop_columns(row_names), quoted(path, 200))


def read_in_blocks(path: FilePath) -> Iterator[FileTable]:
    source, done = quoted(path, 200), 0
    with parquet_file(path) as file:
        row_count = file.metadata.num_rows
        if not row_count:
            yield ArrowTable(file.read(), source)
            return
        size = max(_FEWEST_ROWS, BLOCK_CELLS // max(1, file.metadata.num_columns))
        for group in range(file.num_row_groups):  # asked for all at once, Arrow holds on to what it has read
            for batch in file.iter_batches(size, [group], use_threads=False):
                table = ArrowTable(pa.Table.from_batches([batch]), source, done)
                done += table.row_count
                table.share_read = done / row_count
                yield table


@contextmanager
def parquet_file(path: FilePath) -> Iterator[Any]:
    with opened(path) as stream:
        try:
            yield pq.ParquetFile(
                stream, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True
            )
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, UnicodeError):
            raise damaged(path, PARQUET) from None
