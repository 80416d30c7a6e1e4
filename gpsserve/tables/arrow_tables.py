"""Typed columns as a table: Arrow and Polars tables, and Parquet, SAS, SPSS and Stata files."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpsserve.arrays import Floats, Ints, Positions
from gpsserve.tables import arrow
from gpsserve.tables.matrices import finite_numbers, numeric_labels
from gpsserve.tables.table import FileTable, Kind, Labels, check_names
from gpsserve.tables.text_columns import labels_as_numbers, text_kind, text_numbers


class ArrowTable(FileTable):
    def __init__(self, table: Any, source: str, first_row: int = 0, coded: Collection[str] = ()) -> None:
        """`coded` names the columns whose numbers stand for categories."""
        self._table = table
        self._types = table.schema.types
        self._rows: Ints = np.arange(first_row, first_row + table.num_rows)
        self._coded = coded
        self.source = source
        self.names = [name.strip() for name in table.column_names]
        check_names(self.names, source)
        self.row_count = table.num_rows

    def kinds(self, positions: Positions) -> list[Kind]:
        return [self._kind(position) for position in positions]

    def numbers(self, positions: Sequence[int]) -> Floats:
        numbers = np.empty((len(positions), self.row_count))
        for row, position in enumerate(positions):
            is_typed = _is_number(self._types[position])
            numbers[row] = _doubles(self.copied(position)) if is_typed else text_numbers(self, position)
        return finite_numbers(self, positions, numbers)

    def labels(self, position: int) -> Labels:
        column = self.copied(position)
        if pa.types.is_floating(column.type):
            return numeric_labels(_doubles(column).astype(f"f{column.type.byte_width}"))
        texts, codes = arrow.distinct(arrow.as_text(column))
        return Labels(texts.to_pylist(), codes)

    def number_labels(self, position: int) -> Labels:
        return labels_as_numbers(self, position)

    def copied(self, position: int) -> arrow.Column:
        column = self._table.column(int(position))
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        if not pa.types.is_dictionary(column.type):
            return column
        values = column.dictionary  # Polars gives views of text, from which Arrow cannot take
        return pc.take(
            arrow.as_text(values) if pa.types.is_string_view(values.type) else values, column.indices
        )

    def only(self, rows: Ints) -> "ArrowTable":
        columns = [self.copied(position) for position in range(len(self.names))]
        plain = [arrow.as_text(item) if pa.types.is_string_view(item.type) else item for item in columns]
        chosen = pa.Table.from_arrays([arrow.taken(column, rows) for column in plain], self.names)
        table = ArrowTable(chosen, self.source)
        table._rows = self._rows[rows]
        return table

    def place(self, row: int) -> str:
        return f"row {self._rows[row] + 1} of {self.source}"

    def _kind(self, position: int) -> Kind:
        kind = self._types[position]
        if self.names[position] in self._coded or pa.types.is_dictionary(kind) or pa.types.is_boolean(kind):
            return "text"
        if _is_number(kind):
            return "number"
        return "date" if pa.types.is_temporal(kind) else text_kind(self, position)


def _is_number(kind: Any) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _doubles(column: arrow.Column) -> Floats:
    if not len(column):
        return np.empty(0)
    if pa.types.is_decimal(column.type):  # only through its text is it rounded correctly
        column = pc.cast(column, pa.string())
    doubles = column if column.type == pa.float64() else pc.cast(column, pa.float64(), safe=False)
    values = arrow.to_numpy(doubles, np.float64)
    return np.where(arrow.to_bools(pc.is_valid(column)), values, np.nan) if column.null_count else values
