"""Training columns of which most values are 0: some dense ones, and then the others' stored values.

The sparse columns are scaled but not centred. At most half of each is filled, so its mean is no larger
than its spread, and the engine's profiled intercept takes care of that.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.training.matrices import sparse_kernels as kernels
from gpsserve.training.matrices.dense import DenseMatrix
from gpsserve.training.matrices.lanes import into_lanes, lane_groups, zero_lanes
from gpsserve.training.matrices.matrix import Moves
from gpsserve.training.threads import share, spans

_WORK_A_TASK = 1 << 20  # stored values, with a few more for each column
_WORK_A_COLUMN = 6
_ROWS_A_TASK = 1 << 14
_COLUMNS_A_TILE = 128


class SparseColumns(NamedTuple):
    """Column j has `values[k]` in `rows[k]`, for k from `starts[j]` up to `starts[j + 1]`. Its rows rise."""

    starts: Ints
    rows: Ints
    values: Floats

    def spans(self) -> list[slice]:
        """Cut the columns into runs of about equal work."""
        work = self.starts + _WORK_A_COLUMN * np.arange(len(self.starts))
        cuts = np.unique(np.searchsorted(work, [0, *(s.stop for s in spans(0, int(work[-1]), _WORK_A_TASK))]))
        return [slice(*pair) for pair in zip(cuts.tolist(), cuts[1:].tolist(), strict=False)]


def joined(pieces: Sequence[SparseColumns]) -> SparseColumns:
    """Put columns side by side."""
    if len(pieces) == 1:
        return pieces[0]
    lengths, rows, values = zip(
        *((np.diff(starts), rows, values) for starts, rows, values in pieces), strict=True
    )
    return SparseColumns(
        np.append(0, np.concatenate(lengths).cumsum()), np.concatenate(rows), np.concatenate(values)
    )


class SparseMatrix:
    fewest_rows = 1 << 16  # each product first looks for its rows in every column

    def __init__(self, dense: DenseMatrix, sparse: SparseColumns) -> None:
        self._dense, self._sparse = dense, sparse
        self._first = dense.column_count
        self._spans = sparse.spans()
        self.column_count = self._first + len(sparse.starts) - 1
        self.dtype = dense.dtype

    def times(self, columns: Ints, coefficients: Floats, rows: slice) -> Floats:
        split = int(np.searchsorted(columns, self._first))
        linear = self._dense.times(columns[:split], coefficients[:, :split], rows)
        tasks = []
        for models in lane_groups(len(coefficients)):
            used = split + np.flatnonzero(coefficients[models, split:].any(axis=0))
            lanes = into_lanes(coefficients[models].take(used, axis=1).astype(self.dtype))
            chosen = columns[used] - self._first
            tasks += [(models, chosen, lanes, span) for span in spans(rows.start, rows.stop, _ROWS_A_TASK)]

        def add(task: tuple[slice, Ints, Floats, slice]) -> None:
            models, chosen, lanes, span = task
            sums = zero_lanes(span.stop - span.start, self.dtype)
            offset = span.start - rows.start
            kernels.add_products(*self._sparse, chosen, lanes, span.start, sums, linear[models], offset)

        share(add, tasks)
        return linear

    def transposed_times(self, vectors: Floats, rows: slice) -> Floats:
        products = np.empty((len(vectors), self.column_count), self.dtype)
        products[:, : self._first] = self._dense.transposed_times(vectors, rows)
        self._fill_products(self._sparse, vectors, rows, products)
        return products

    def moments(self, columns: Ints, extras: Floats, weights: Floats, rows: slice) -> Floats:
        size = columns.shape[1] + len(extras)
        moments = np.zeros((len(columns), size, size), weights.dtype)
        for chosen, row_weights, out in zip(columns, weights, moments, strict=True):
            split = int(np.searchsorted(chosen, self._first))
            dense, sparse = np.r_[:split, len(chosen) : size], chosen[split:] - self._first
            roots, crossed = np.sqrt(row_weights), np.empty((len(dense), len(sparse)), weights.dtype)
            scaled = self._dense.scaled(chosen[np.newaxis, :split], extras, roots[np.newaxis], rows)[0]
            out[np.ix_(dense, dense)] = scaled @ scaled.T
            scaled *= roots
            for group in lane_groups(len(dense)):
                _sum_columns(self._sparse, sparse, into_lanes(scaled[group]), rows, crossed[group], 0)
            out[dense, split : len(chosen)], out[split : len(chosen), dense] = crossed, crossed.T
            kernels.add_pairs(*self._sparse, sparse, row_weights, rows.start, out, split)
        return moments

    def sums_and_squares(self, weights: Floats, rows: slice) -> tuple[Floats, Floats]:
        results = np.empty((2, len(weights), self.column_count))
        results[:, :, : self._first] = self._dense.sums_and_squares(weights, rows)
        for power, out in enumerate(results, 1):
            powers = self._sparse._replace(values=self._sparse.values.astype(np.float64) ** power)
            self._fill_products(powers, weights, rows, out)
        return results[0], results[1]

    def predict(self, moves: Moves, models: slice, rows: slice) -> Floats:
        linear = self._dense.predict(moves, models, rows)
        kernels.accumulate(*self._sparse, self._first, rows.start, moves, models.start, linear)
        return linear

    def _fill_products(self, sparse: SparseColumns, vectors: Floats, rows: slice, out: Floats) -> None:
        groups = lane_groups(len(vectors))
        lanes = share(lambda group: into_lanes(vectors[group]), groups)

        def fill(task: tuple[int, slice]) -> None:
            group, span = task
            chosen, offset = np.arange(span.start, span.stop), self._first + span.start
            _sum_columns(sparse, chosen, lanes[group], rows, out[groups[group]], offset)

        share(fill, [(group, span) for group in range(len(groups)) for span in self._spans])


def _sum_columns(
    sparse: SparseColumns, columns: Ints, lanes: Floats, rows: slice, out: Floats, offset: int
) -> None:
    sums = zero_lanes(_COLUMNS_A_TILE, lanes.dtype)
    kernels.sum_columns(*sparse, columns, lanes, rows.start, sums, out, offset)
