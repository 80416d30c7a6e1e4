"""A table in which the text of some rows counts for nothing."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from gpsserve.arrays import Bools, Floats, Positions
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
        self.missing_codes, self.not_predictors = table.missing_codes, table.not_predictors

    def kinds(self, positions: Positions) -> list[Kind]:
        with suppress(DataError):
            kinds = self._table.kinds(positions)
            if "text" not in kinds:
                return kinds
            pairs = zip(positions, kinds, strict=True)
            return [self._reconsidered(position) if kind == "text" else kind for position, kind in pairs]
        if len(positions) == 1:
            return [text_kind(self, positions[0])]
        return [kind for half in _halves(positions) for kind in self.kinds(half)]

    def numbers(self, positions: Sequence[int]) -> Floats:
        with suppress(DataError):
            return self._table.numbers(positions)
        if len(positions) == 1:
            return text_numbers(self, positions[0])[np.newaxis]
        return np.concatenate([self.numbers(half) for half in _halves(positions)])

    def sparse_numbers(self, positions: Positions) -> Any:
        return self._table.sparse_numbers(positions)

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


def _halves(positions: Positions) -> tuple[Any, Any]:
    return positions[: len(positions) // 2], positions[len(positions) // 2 :]
