"""One file's rows under its folder's columns, whatever order and letter case it has them in."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from gpsserve.arrays import Floats, Ints, Positions
from gpsserve.errors import DataError, quoted
from gpsserve.model.missing_codes import MissingCodes
from gpsserve.model.names import folded
from gpsserve.tables import arrow
from gpsserve.tables.arrow_tables import ArrowTable
from gpsserve.tables.table import FileTable, Kind, Labels, Table


def united_names(files: Iterable[Sequence[str]]) -> list[str]:
    """List every file's columns, each as it is first spelt."""
    names: dict[str, None] = {}
    for own in dict.fromkeys(map(tuple, files)):
        unclaimed = {folded(name) for name in names.keys() - own}
        names |= dict.fromkeys(name for name in own if folded(name) not in unclaimed)
    return list(names)


def heading(names: Sequence[str], source: str, notes: Sequence[str] = ()) -> Table:
    """Make a table of no rows, in which to look for the columns of data that lies elsewhere."""
    table = ArrowTable(pa.Table.from_arrays([arrow.strings([])] * len(names), list(names)), source)
    table.notes = notes
    return table


class AlignedTable(FileTable):
    """`keys` are columns with one value in every row. A column that is absent is a fault once it is read."""

    def __init__(self, table: Any, names: Sequence[str], keys: Mapping[str, str]) -> None:
        self.names, self.source, self.row_count = names, table.source, table.row_count
        self.decimal, self.empty_rows = table.decimal, getattr(table, "empty_rows", 0)
        self.index = table.index
        same = np.zeros(self.row_count, np.intp)
        constants = [arrow.taken(arrow.strings([value]), same) for value in keys.values()]
        self._tables = [table, ArrowTable(pa.Table.from_arrays(constants, list(keys)), self.source)]
        self._homes: dict[int, tuple[int, int]] = {}  # from position to table and position there
        known = set(names)
        for side, own in reversed(list(enumerate(self._tables))):
            for position, name in enumerate(names):
                found = own.columns.find(name)
                if found is not None and (own.names[found] == name or own.names[found] not in known):
                    self._homes[position] = side, found

    def parsing(self, codes: MissingCodes) -> "AlignedTable":
        twin = super().parsing(codes)
        twin._tables = [table.parsing(codes) for table in self._tables]
        return twin

    def kinds(self, positions: Positions) -> list[Kind]:
        kinds: dict[int, Kind] = {}
        for table, places, own in self._sides(positions):
            kinds.update(zip(places, table.kinds(own), strict=True))
        return [kinds.get(place, "number") for place in range(len(positions))]

    def numbers(self, positions: Sequence[int]) -> Floats:
        sides = self._sides(positions)
        if len(sides) == 1:
            return sides[0][0].numbers(sides[0][2])
        numbers = np.empty((len(positions), self.row_count))
        for table, places, own in sides:
            numbers[places] = table.numbers(own)
        return numbers

    def labels(self, position: int) -> Labels:
        return self._read(position, lambda table: table.labels)

    def number_labels(self, position: int) -> Labels:
        return self._read(position, lambda table: table.number_labels)

    def copied(self, position: int) -> Any:
        sides = self._sides([position])
        return sides[0][0].copied(*sides[0][2]) if sides else arrow.strings([])

    def only(self, rows: Ints) -> "AlignedTable":
        twin = copy.copy(self)
        twin._tables = [table.only(rows) if len(table.names) else table for table in self._tables]
        twin.row_count = len(rows)
        return twin

    def place(self, row: int) -> str:
        return self._tables[0].place(row)

    def _read(self, position: int, reader: Callable[[Table], Callable[[int], Labels]]) -> Labels:
        sides = self._sides([position])
        return reader(sides[0][0])(*sides[0][2]) if sides else Labels([None], np.empty(0, np.intp))

    def _sides(self, positions: Positions) -> list[tuple[Any, list[int], list[int]]]:
        """Give each table that has some of the columns, their places in `positions`, and theirs in it."""
        sides: list[tuple[Any, list[int], list[int]]] = [(table, [], []) for table in self._tables]
        for place, position in enumerate(positions if self.row_count else ()):
            if position not in self._homes:
                raise DataError(
                    f"There is no column {quoted(self.names[position])} in {self.source}, although other "
                    "files have one. Add it there, or do without it."
                )
            side, own = self._homes[position]
            sides[side][1].append(place)
            sides[side][2].append(own)
        return [side for side in sides if side[1]]
