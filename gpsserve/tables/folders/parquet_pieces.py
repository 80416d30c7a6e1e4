"""Cutting a Parquet file into runs of rows, and reading one of them."""

from itertools import pairwise
from typing import Any, NamedTuple

import pyarrow as pa

from gpsserve.tables.arrow_tables import ArrowTable
from gpsserve.tables.formats import source_name
from gpsserve.tables.parquet import ROW_NAMES, parquet_file

_COLUMNS_AT_A_TIME = 8  # each holds a page and a dictionary while it is read
_ROWS_A_BATCH = 1 << 15


class ParquetPiece(NamedTuple):
    """Some whole row groups, or that many `rows` of one, after `skipped` others."""

    groups: range
    first_row: int
    rows: int
    skipped: int | None = None

    def read(self, path: str) -> ArrowTable:
        with parquet_file(path) as file:
            if self.skipped is None:
                table = file.read_row_groups(self.groups, use_threads=False)
            else:
                names = file.schema_arrow.names
                runs = (
                    names[at : at + _COLUMNS_AT_A_TIME] for at in range(0, len(names), _COLUMNS_AT_A_TIME)
                )
                parts = [self._rows(file, run, self.skipped) for run in runs]
                table = pa.table({name: part[name] for part in parts for name in part.column_names})
        return ArrowTable(table, source_name(path), self.first_row)

    def _rows(self, file: Any, names: list[str], skipped: int) -> Any:
        batches, start, stop = [], 0, skipped + self.rows
        for batch in file.iter_batches(min(_ROWS_A_BATCH, self.rows), self.groups, names, use_threads=False):
            if start + len(batch) > skipped:
                batches.append(batch[max(0, skipped - start) : stop - start])
            if (start := start + len(batch)) >= stop:
                break
        return pa.Table.from_batches(batches).combine_chunks()


def parquet_pieces(path: str, cells: int) -> tuple[list[str], list[ParquetPiece]]:
    """Give the columns, and pieces of about that many cells."""
    with parquet_file(path) as file:
        names = [name for name in file.schema_arrow.names if not ROW_NAMES.fullmatch(name)]
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    most, row = max(1, cells // max(1, len(names))), 0
    pieces: list[ParquetPiece] = []
    for group, size in enumerate(sizes):
        last = pieces[-1] if pieces else None
        if 2 * size > 3 * most:
            count = -(-size // most)
            cuts = [size * place // count for place in range(count + 1)]
            own = range(group, group + 1)
            pieces += [ParquetPiece(own, row + a, b - a, a) for a, b in pairwise(cuts)]
        elif last and last.skipped is None and last.rows + size <= most:
            pieces[-1] = last._replace(groups=range(last.groups.start, group + 1), rows=last.rows + size)
        else:
            pieces.append(ParquetPiece(range(group, group + 1), row, size))
        row += size
    return names, [piece for piece in pieces if piece.rows]
