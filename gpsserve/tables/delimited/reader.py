"""A file of delimited text as one table, or as a table for each block."""

import copy
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import TypeVar

import numpy as np
import pyarrow as pa

from gpsserve.arrays import Floats, Ints, Positions
from gpsserve.files import FilePath
from gpsserve.model.missing_codes import MissingCodes
from gpsserve.tables import arrow
from gpsserve.tables.delimited.blocks import Block, read_blocks
from gpsserve.tables.delimited.layout import ROW_NAMES, Layout, read_layout
from gpsserve.tables.delimited.text_file import TextFile, open_text
from gpsserve.tables.delimited.totals import without_totals
from gpsserve.tables.matrices import as_slice
from gpsserve.tables.notation import WORD, read_numbers, shown_mark
from gpsserve.tables.table import FileTable, Kind, Labels, Mark
from gpsserve.tables.text_columns import labels_as_numbers, number_fault, text_kind

T = TypeVar("T")


def read_whole(path: FilePath, encoding: str | None, decimal: Mark) -> "TextTable":
    with open_text(path, encoding) as file:
        layout, mark, blocks = _start(file, decimal)
        return TextTable(list(blocks), layout.names, file.source, mark)


def read_in_blocks(path: FilePath, encoding: str | None, decimal: Mark) -> Iterator["TextTable"]:
    with open_text(path, encoding) as file:
        layout, mark, blocks = _start(file, decimal)
        for block in blocks:
            table = TextTable([block], layout.names, file.source, mark)
            table.share_read = file.share_read()
            yield table


def _start(file: TextFile, decimal: Mark) -> tuple[Layout, Mark, Iterator[Block]]:
    layout = read_layout(file)
    blocks = read_blocks(file, layout)
    width = len(layout.names)
    first = next(blocks, Block(arrow.strings([]), 1, width, np.empty(0, np.intp)))
    # Beside commas "1,250" is always 1250, or a record could read one way alone and another in its batch.
    mark = decimal or ("point" if layout.separator == "," else shown_mark(first.cells(range(width)), width))
    if not len(first.lines):
        return layout, mark, iter([first])
    return layout, mark, without_totals(chain([first], blocks), file.place, mark)


class TextTable(FileTable):
    _unit = "line"

    def __init__(self, blocks: list[Block], names: Sequence[str | None], source: str, mark: Mark) -> None:
        self._blocks = blocks
        self._field_names = names
        self._fields = np.flatnonzero([name is not None for name in names])
        self._lines = np.concatenate([block.lines for block in blocks])
        self._starts = np.cumsum([0, *(len(block.lines) for block in blocks)])
        # `kinds` has to read each column, so it is kept for the call to `numbers` or `labels` that follows.
        self._labels: dict[int, Labels] = {}
        self._converted: Floats = np.empty((0, 0))
        self._converted_rows: dict[int, int] = {}
        self.names = [name for name in names if name is not None]
        self.source = source
        self.row_count = len(self._lines)
        self.decimal = mark
        self.empty_rows = sum(block.empty_rows for block in blocks)

    @property
    def held_bytes(self) -> int:
        return sum(block.pieces.nbytes + block.lines.nbytes for block in self._blocks)

    def parsing(self, codes: MissingCodes) -> "TextTable":
        twin = self._like(self._blocks, self._field_names)  # with nothing kept from reading without them
        twin.missing_codes = codes
        return twin

    def kinds(self, positions: Positions) -> list[Kind]:
        if not len(positions):
            return []
        wanted = np.asarray(positions, np.intp)
        first_rows = read_numbers(
            self._blocks[0].cells(self._fields[wanted], slice(20)), self.decimal, self.missing_codes
        )
        likely = wanted[(first_rows.states.reshape(-1, len(wanted)) < WORD).all(axis=0)].tolist()
        self._converted, faults = self._convert(likely)
        self._converted_rows = {
            position: row for row, position in enumerate(likely) if position not in faults
        }
        self._read_labels([position for position in positions if position not in self._converted_rows])
        return ["number" if item in self._converted_rows else text_kind(self, item) for item in positions]

    def numbers(self, positions: Sequence[int]) -> Floats:
        if len(positions) and all(position in self._converted_rows for position in positions):
            return self._converted[as_slice([self._converted_rows[position] for position in positions])]
        numbers, faults = self._convert(positions)
        if faults:
            position, row = min(faults.items(), key=lambda fault: fault[1])
            values, codes = self.labels(position)
            raise number_fault(self, position, row, str(values[codes[row]]))
        return numbers

    def labels(self, position: int) -> Labels:
        self._read_labels([position])
        values, codes = self._labels[position]
        return Labels(list(values), codes.copy())

    def number_labels(self, position: int) -> Labels:
        return labels_as_numbers(self, position)

    def copied(self, position: int) -> arrow.Column:
        return pa.concat_arrays([block.cells([self._fields[position]]) for block in self._blocks])

    def only(self, rows: Ints) -> "TextTable":
        (block,) = self._blocks
        chosen = Block(block.cells(range(block.width), rows), 1, block.width, block.lines[rows])
        return self._like([chosen], self._field_names)

    def without_row_names(self) -> "TextTable":
        """pandas and R write row names under no name. As a predictor they would leak the rows' order."""
        if ROW_NAMES not in self.names:
            return self
        table = self._like(self._blocks, [None if name == ROW_NAMES else name for name in self._field_names])
        note = f"The first column of {self.source} has no name, so it was skipped as row names."
        table.notes = [*self.notes, note]
        return table

    def place(self, row: int) -> str:
        return f"{self._unit} {self._lines[row]} of {self.source}"

    def _like(self, blocks: list[Block], names: Sequence[str | None]) -> "TextTable":
        table = copy.copy(self)
        vars(table).pop("columns", None)
        TextTable.__init__(table, blocks, names, self.source, self.decimal)
        return table

    def _for_each_block(self, work: Callable[[int], T]) -> list[T]:
        if len(self._blocks) == 1:
            return [work(0)]
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return list(pool.map(work, range(len(self._blocks))))

    def _read_labels(self, positions: Sequence[int]) -> None:
        """All the columns are taken from a block while it is in cache."""
        unread = [position for position in positions if position not in self._labels]
        if not unread:
            return
        found = self._for_each_block(
            lambda number: [
                arrow.distinct(self._blocks[number].cells([field])) for field in self._fields[unread]
            ]
        )
        for position, parts in zip(unread, zip(*found, strict=True), strict=True):
            texts, codes = arrow.united(parts)
            self._labels[position] = Labels(texts.to_pylist(), codes)

    def _convert(self, positions: Sequence[int]) -> tuple[Floats, dict[int, int]]:
        """Give the numbers, and the first faulty row of each column that has one."""
        fields = self._fields[np.asarray(positions, np.intp)]
        numbers = np.empty((self.row_count, len(fields)))

        def convert(number: int) -> dict[int, int]:
            reading = read_numbers(self._blocks[number].cells(fields), self.decimal, self.missing_codes)
            start, stop = self._starts[number : number + 2].tolist()
            numbers[start:stop] = reading.values.reshape(stop - start, len(fields))
            faulty = reading.faulty
            if not faulty.any():
                return {}
            faulty = faulty.reshape(-1, len(fields))
            return {
                positions[i]: start + int(faulty[:, i].argmax())
                for i in np.flatnonzero(faulty.any(axis=0)).tolist()
            }

        found = self._for_each_block(convert)
        return numbers.T, {position: row for faults in reversed(found) for position, row in faults.items()}
