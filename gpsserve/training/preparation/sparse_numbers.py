"""Predictors that come as a sparse matrix."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.training.matrices.sparse import SparseColumns

# A column that is filled in this share of the weight takes no more room whole, and needs centring.
_FULL_SHARE = 0.499


class SparseNumbers:
    """`matrix` has a row for each table row and a column for each of `positions`.

    Columns that are full are handed over whole, and those that are empty on the learn rows are dropped. The
    others are `thin`: more than half of each is 0, and so is its median.
    """

    def __init__(self, matrix: Any, positions: Ints, weights: Floats, is_learn: Bools) -> None:
        """The `weights` are 0 where a row is not used."""
        self._matrix, self.positions = matrix, positions
        learn_weights, lengths = weights * is_learn, np.diff(matrix.indptr)
        each = None if (learn_weights == 1).all() else learn_weights.repeat(lengths)
        self._shares = np.bincount(matrix.indices, each, len(positions)) / learn_weights.sum()
        self._is_thin = (self._shares > 0) & (self._shares < _FULL_SHARE)
        gaps = np.flatnonzero(np.isnan(matrix.data))
        gaps = gaps[weights[np.searchsorted(matrix.indptr, gaps, "right") - 1] > 0]
        gapped = np.unique(matrix.indices[gaps])
        self.gapped = gapped[self._is_thin[gapped]]

    def full_columns(self) -> tuple[Floats, Ints]:
        """Give an array row for each full column, and their positions in the table."""
        full = np.flatnonzero(self._shares >= _FULL_SHARE)
        return self._matrix[:, full].toarray().T, self.positions[full]

    def thin_columns(self, cap: float | None) -> tuple[Ints, Ints]:
        """Give those that need no preparing, and then those with a gap or enough values to be capped."""
        is_raw = self._is_thin & (self._shares < (0.99 * cap / 100 if cap else 1))
        is_raw[self.gapped] = False
        return np.flatnonzero(is_raw), np.flatnonzero(self._is_thin & ~is_raw)

    def whole_columns(self, columns: Ints) -> Iterator[tuple[int, Floats]]:
        """Give their positions in the table and their values, one at a time."""
        chosen = self._matrix[:, columns].tocsc() if len(columns) else self._matrix
        for place, position in enumerate(self.positions[columns].tolist()):
            values, stored = np.zeros(chosen.shape[0]), slice(*chosen.indptr[place : place + 2])
            values[chosen.indices[stored]] = chosen.data[stored]
            yield position, values

    def by_column(self, columns: Ints, rows: Ints) -> SparseColumns:
        """Give these columns of these table rows, in the order given."""
        turned = self._matrix[rows].tocsc()[:, columns]
        return SparseColumns(
            turned.indptr.astype(np.intp),
            turned.indices.astype(np.int32, copy=False),
            turned.data.astype(np.float64, copy=False),
        )
