"""A table in which the text of some rows counts for nothing."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from gpsserve.arrays import Bools, Floats
from gpsserve.errors import DataError
from gpsserve.tables.table import Kind, Labels, Table
from gpsserve.tables.text_columns import text_kind, text_numbers


def hiding(table: Table, hidden: Bools) -> Table:
    return _HiddenRows(table, hidden) if hidden.any() else table


class _HiddenRows(Table):
    """A word in a hidden row neither makes a column a category nor is a fault. Rows keep their positions."""

    def __init__(self, table: Table, hidden: Bools) -> None:
        self._table, self._hidden = table, hidden
        self.source, self.names, self.decimal = table.source, table.names, table.decimal
        self.row_count, self.index = table.row_count, table.index
        self.missing_codes = table.missing_codes

    def kinds(self, positions: Sequence[int]) -> list[Kind]:
        with suppress(DataError):
            kinds = zip(positions, self._table.kinds(positions), strict=True)
            return [self._reconsidered(position) if kind == "text" else kind for position, kind in kinds]
        if len(positions) == 1:
            return [text_kind(self, positions[0])]
        return [kind for half in _halves(positions) for kind in self.kinds(half)]

    def numbers(self, positions: Sequence[int]) -> Floats:
        with suppress(DataError):
            return self._table.numbers(positions)
        if len(positions) == 1:
            return text_numbers(self, positions[0])[np.newaxis]
        return np.concatenate([self.numbers(half) for half in _halves(positions)])

    def labels(self, position: int) -> Labels:
        return self._shown(self._table.labels(position))

    def number_labels(self, position: int) -> Labels:
        return self._shown(self._table.number_labels(position))

    def place(self, row: int) -> str:
        return self._table.place(row)

    def _shown(self, labels: Labels) -> Labels:
        values = [*labels.values, None]
        present, codes = np.unique(
            np.where(self._hidden, len(labels.values), labels.codes), return_inverse=True
        )
        return Labels([values[code] for code in present.tolist()], codes)

    def _reconsidered(self, position: int) -> Kind:
        """A column that is text without holding any word is so by its type, and stays so."""
        with suppress(DataError):
            if text_kind(self._table, position) == "text":
                return text_kind(self, position)
        return "text"


def _halves(positions: Sequence[int]) -> tuple[Sequence[int], Sequence[int]]:
    return positions[: len(positions) // 2], positions[len(positions) // 2 :]
