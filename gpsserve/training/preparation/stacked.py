"""The training data with a test file's rows below it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpsserve.arrays import Floats, Positions
from gpsserve.model.missing_codes import MissingCodes
from gpsserve.model.names import NumberedNames, as_array
from gpsserve.tables.table import Kind, Labels, Table


class StackedTable(Table):
    """The first table gives the columns and their kinds. The second needs only those that are read."""

    def __init__(self, first: Table, second: Table) -> None:
        self._first, self._second = first, second
        self.source, self.names, self.decimal = first.source, first.names, first.decimal
        self.row_count = first.row_count + second.row_count
        self.not_predictors, self.notes, self.advice = first.not_predictors, first.notes, first.advice

    def parsing(self, codes: MissingCodes) -> "StackedTable":
        return StackedTable(self._first.parsing(codes), self._second.parsing(codes))

    def kinds(self, positions: Positions) -> list[Kind]:
        return self._first.kinds(positions)

    def numbers(self, positions: Sequence[int]) -> Floats:
        return np.concatenate(
            [self._first.numbers(positions), self._second.numbers(self._twins(positions))], axis=1
        )

    def sparse_numbers(self, positions: Positions) -> Any:
        top = self._first.sparse_numbers(positions)
        if top is None:
            return None
        from scipy import sparse

        twins = self._twins(positions)
        bottom = self._second.sparse_numbers(twins)
        if bottom is None:
            bottom = sparse.csr_array(self._second.numbers(twins).T)
        return sparse.vstack([top, bottom], "csr")

    def labels(self, position: int) -> Labels:
        return self._joined(lambda table: table.labels, position)

    def number_labels(self, position: int) -> Labels:
        return self._joined(lambda table: table.number_labels, position)

    def place(self, row: int) -> str:
        below = row - self._first.row_count
        return self._first.place(row) if below < 0 else self._second.place(below)

    def _twins(self, positions: Positions) -> Any:
        ours, theirs = self.names, self._second.names
        if isinstance(ours, NumberedNames) and isinstance(theirs, NumberedNames):
            count, twins = len(ours.numbers), as_array(positions).copy()
            if ours[:count] == theirs[: len(theirs.numbers)]:
                spelt = twins >= count
                twins[spelt] = self._second.columns.require([ours[position] for position in twins[spelt]])
                return twins
        return self._second.columns.require([self.names[position] for position in positions])

    def _joined(self, reader: Callable[[Table], Callable[[int], Labels]], position: int) -> Labels:
        top, bottom = reader(self._first)(position), reader(self._second)(*self._twins([position]))
        return Labels(
            [*top.values, *bottom.values], np.concatenate([top.codes, bottom.codes + len(top.values)])
        )
