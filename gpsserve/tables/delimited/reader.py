"""A file of delimited text as one table, or as a table for each block."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import cast

import numpy as np
import pyarrow as pa

from gpsserve.arrays import Floats
from gpsserve.files import FilePath
from gpsserve.tables import arrow
from gpsserve.tables.delimited.blocks import Block, read_blocks
from gpsserve.tables.delimited.layout import ROW_NAMES, Layout, read_layout
from gpsserve.tables.delimited.text_file import TextFile, open_text
from gpsserve.tables.delimited.totals import without_totals
from gpsserve.tables.matrices import as_slice
from gpsserve.tables.notation import WORD, read_numbers, shown_mark
from gpsserve.tables.table import Kind, Labels, Mark, Table
from gpsserve.tables.text_columns import labels_as_numbers, number_fault, text_kind


def read_whole(path: FilePath, encoding: str | None, decimal: str | None) -> Table:
    with open_text(path, encoding) as file:
        layout, mark, blocks = _start(file, decimal)
        # pandas and R write row names under an empty name. As a predictor they would leak the rows' order.
        names = [None if name == ROW_NAMES else name for name in layout.names]
        table = TextTable(list(blocks), names, file.source, mark)
    if names != layout.names:
        table.notes = [f"The first column of {file.source} has no name, so it was skipped as row names."]
    return table


def read_in_blocks(path: FilePath, encoding: str | None, decimal: str | None) -> Iterator["TextTable"]:
    with open_text(path, encoding) as file:
        layout, mark, blocks = _start(file, decimal)
        for block in blocks:
            yield TextTable([block], layout.names, file.source, mark)


def _start(file: TextFile, decimal: str | None) -> tuple[Layout, Mark, Iterator[Block]]:
    layout = read_layout(file)
    blocks = read_blocks(file, layout)
    width = len(layout.names)
    first = next(blocks, Block(arrow.strings([]), 1, width, np.empty(0, np.intp)))
    # Beside commas "1,250" is always 1250, or a record could read one way alone and another in its batch.
    mark = cast(Mark, decimal) or (
        "point" if layout.separator == "," else shown_mark(first.cells(range(width)), width)
    )
    if not len(first.lines):
        return layout, mark, iter([first])
    return layout, mark, without_totals(chain([first], blocks), file, mark)


class TextTable(Table):
    def __init__(self, blocks: list[Block], names: Sequence[str | None], source: str, mark: Mark) -> None:
        self._blocks = blocks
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

    def kinds(self, positions: Sequence[int]) -> list[Kind]:
        if not len(positions):
            return []
        wanted = np.asarray(positions, np.intp)
        first_rows = read_numbers(self._blocks[0].cells(self._fields[wanted], slice(20)), self.decimal)
        likely = wanted[(first_rows.states.reshape(-1, len(wanted)) < WORD).all(axis=0)].tolist()
        self._converted, faults = self._convert(likely)
        self._converted_rows = {
            position: row for row, position in enumerate(likely) if position not in faults
        }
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
        if position not in self._labels:
            texts, codes = arrow.distinct(self.texts(position))
            self._labels[position] = Labels(texts.to_pylist(), codes)
        values, codes = self._labels[position]
        return Labels(list(values), codes.copy())

    def number_labels(self, position: int) -> Labels:
        return labels_as_numbers(self, position)

    def texts(self, position: int) -> arrow.Strings:
        return pa.concat_arrays([block.cells([self._fields[position]]) for block in self._blocks])

    def place(self, row: int) -> str:
        return f"line {self._lines[row]} of {self.source}"

    def _convert(self, positions: Sequence[int]) -> tuple[Floats, dict[int, int]]:
        """Give the numbers, and the first faulty row of each column that has one."""
        fields = self._fields[np.asarray(positions, np.intp)]
        numbers = np.empty((self.row_count, len(fields)))

        def convert(number: int) -> dict[int, int]:
            reading = read_numbers(self._blocks[number].cells(fields), self.decimal)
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

        if len(self._blocks) == 1:
            return numbers.T, convert(0)
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            found = list(pool.map(convert, range(len(self._blocks))))
        return numbers.T, {position: row for faults in reversed(found) for position, row in faults.items()}
