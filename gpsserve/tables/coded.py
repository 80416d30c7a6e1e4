"""A table as it would be if its missing codes were blanks."""

from collections.abc import Sequence
from typing import Any

from gpsserve.arrays import Floats, Positions
from gpsserve.model.missing_codes import MissingCodes
from gpsserve.tables.table import Kind, Labels, Table


def without_codes(table: Table, codes: MissingCodes) -> Table:
    return _CodedTable(table, codes) if codes else table


class _CodedTable(Table):
    def __init__(self, table: Table, codes: MissingCodes) -> None:
        self._table = table.parsing(codes)
        self.missing_codes = codes
        self.source, self.names, self.row_count = table.source, table.names, table.row_count
        self.decimal, self.index, self.notes = table.decimal, table.index, table.notes
        self.not_predictors, self.advice = table.not_predictors, table.advice

    def kinds(self, positions: Positions) -> list[Kind]:
        return self._table.kinds(positions)

    def numbers(self, positions: Sequence[int]) -> Floats:
        return self.missing_codes.blanked_numbers(self._table.numbers(positions))

    def sparse_numbers(self, positions: Positions) -> Any:
        matrix = self._table.sparse_numbers(positions)
        if matrix is None:
            return None
        self.missing_codes.check_sparse(self.source)
        values = self.missing_codes.blanked_numbers(matrix.data)
        return type(matrix)((values, matrix.indices, matrix.indptr), matrix.shape)

    def labels(self, position: int) -> Labels:
        return self._blanked(self._table.labels(position), numeric=False)

    def number_labels(self, position: int) -> Labels:
        return self._blanked(self._table.number_labels(position), numeric=True)

    def place(self, row: int) -> str:
        return self._table.place(row)

    def _blanked(self, labels: Labels, numeric: bool) -> Labels:
        return Labels([self.missing_codes.blanked(value, numeric) for value in labels.values], labels.codes)
