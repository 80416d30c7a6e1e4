"""Passes over raw values where they lie, be they stored by rows or by columns. The results are the same."""

from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.training.kernels import kernel
from gpsserve.training.threads import share, spans

_ROWS_A_TASK, _COLUMNS_A_TASK = 1 << 13, 256
_TILE = 8


class Source(NamedTuple):
    """Some columns of raw values: values[columns][:, rows]."""

    values: Floats
    columns: Ints
    rows: Ints

    def gather(self, places: Ints, centres: Floats, factors: Floats, out: Floats) -> None:
        """out[k, places[i]] = (the value of column k in row i - centres[k]) * factors[k]."""
        source, by_rows = self._strided, self._is_by_rows

        def copy(task: tuple[slice, Ints, Ints]) -> None:
            span, rows, own = task
            _gather(source, self.columns[span], rows, own, centres[span], factors[span], by_rows, out[span])

        def in_order(block: slice) -> tuple[Ints, Ints]:
            order = places[block].argsort()
            return self.rows[block][order], places[block][order]

        blocks = share(in_order, spans(0, len(self.rows), _ROWS_A_TASK))
        share(copy, [(span, *block) for block in blocks for span in self._spans])

    def part_sums(self, parts: Ints, weights: Floats, shifts: Floats, part_count: int) -> Floats:
        """By part and column, sum w d and w d^2, where d = x - shift, and count the x that are not 0."""
        source, tile = self._strided, _COLUMNS_A_TASK if self._is_by_rows else _TILE

        def add(task: tuple[slice, slice]) -> Floats:
            span, rows = task
            sums = np.zeros((part_count, span.stop - span.start, 3))
            by_row = (self.rows[rows], parts[rows], weights[rows])
            _sum_parts(source, self.columns[span], *by_row, shifts[span], tile, sums)
            return sums

        total = np.zeros((part_count, len(self.columns), 3))
        tasks = [(span, rows) for rows in spans(0, len(self.rows), _ROWS_A_TASK) for span in self._spans]
        for batch in spans(0, len(tasks), _COLUMNS_A_TASK):
            for (span, _), sums in zip(tasks[batch], share(add, tasks[batch]), strict=True):
                total[:, span] += sums
        return total.transpose(2, 0, 1)

    @property
    def _spans(self) -> list[slice]:
        return spans(
            0, len(self.columns), _COLUMNS_A_TASK * max(1, _ROWS_A_TASK // 8 // max(1, len(self.rows)))
        )

    @property
    def _is_by_rows(self) -> bool:
        return abs(self.values.strides[0]) < abs(self.values.strides[1])

    @property
    def _strided(self) -> Floats:
        """One read-only, strided type of array, so that a kernel is compiled once for all of them."""
        values = self.values
        return np.lib.stride_tricks.as_strided(
            values, (2, *values.shape), (0, *values.strides), subok=False, writeable=False
        )


@kernel
def _gather(
    source: Floats,
    columns: Ints,
    rows: Ints,
    places: Ints,
    centres: Floats,
    factors: Floats,
    by_rows: bool,
    out: Floats,
) -> None:
    """Of a source that is stored by rows, read only a few rows at a time."""
    tile = 2 * _TILE if by_rows else max(1, len(rows))
    for first in range(0, len(rows), tile):
        last = min(first + tile, len(rows))
        for k in range(len(columns)):
            column, centre, factor = np.uintp(columns[k]), centres[k], factors[k]
            for i in range(np.uintp(first), np.uintp(last)):
                out[k, np.uintp(places[i])] = (source[0, column, np.uintp(rows[i])] - centre) * factor


@kernel
def _sum_parts(
    source: Floats,
    columns: Ints,
    rows: Ints,
    parts: Ints,
    weights: Floats,
    shifts: Floats,
    tile: int,
    out: Floats,
) -> None:
    """Read `tile` columns at a time."""
    for first in range(0, len(columns), tile):
        last = min(first + tile, len(columns))
        for index in range(len(rows)):
            row, part, weight = np.uintp(rows[index]), np.uintp(parts[index]), weights[index]
            for column in range(np.uintp(first), np.uintp(last)):
                value = source[0, np.uintp(columns[column]), row]
                shifted = value - shifts[column]
                out[part, column, 0] += weight * shifted
                out[part, column, 1] += weight * shifted * shifted
                out[part, column, 2] += value != 0
