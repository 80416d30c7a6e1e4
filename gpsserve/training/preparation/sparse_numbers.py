"""Predictors that come as a sparse matrix."""

from typing import Any

import numpy as np

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.training.matrices.sparse import SparseColumns

# A column that is filled in this share of the weight takes no more room whole, and needs centring.
_FULL_SHARE = 0.499


class SparseNumbers:
    """`matrix` has a row for each table row and a column for each of `positions`.

    Columns that are full are handed over whole, and those that are empty on the learn rows are dropped. The
    others are thin: more than half of each is 0, and so is its median. Those with a gap or with enough values
    to be capped are `prepared`, and the rest `plain`. Sparse data is never cut into several shards.
    """

    def __init__(
        self, matrix: Any, positions: Ints, weights: Floats, is_learn: Bools, cap: float | None
    ) -> None:
        """The `weights` are 0 where a row is not used."""
        self._matrix, self._positions = matrix, positions
        learn_weights, lengths = weights * is_learn, np.diff(matrix.indptr)
        each = None if (learn_weights == 1).all() else learn_weights.repeat(lengths)
        self._shares = np.bincount(matrix.indices, each, len(positions)) / learn_weights.sum()
        is_thin = (self._shares > 0) & (self._shares < _FULL_SHARE)
        gaps = np.flatnonzero(np.isnan(matrix.data))
        gaps = gaps[weights[np.searchsorted(matrix.indptr, gaps, "right") - 1] > 0]
        gapped = np.unique(matrix.indices[gaps])
        is_plain = is_thin & (self._shares < 0.99 * cap / 100) if cap else is_thin.copy()
        is_plain[gapped] = False
        self._plain, prepared = np.flatnonzero(is_plain), np.flatnonzero(is_thin & ~is_plain)
        self._prepared = matrix[:, prepared].tocsc() if len(prepared) else matrix
        self.plain, self.prepared = positions[self._plain], positions[prepared]
        self.has_gaps = np.isin(prepared, gapped)  # for each prepared column

    def full_columns(self) -> tuple[Floats, Ints]:
        """Give an array row for each full column, and their positions in the table."""
        full = np.flatnonzero(self._shares >= _FULL_SHARE)
        values = self._matrix[:, full].toarray().T if len(full) else np.empty((0, self._matrix.shape[0]))
        return values, self._positions[full]

    def prepared_column(self, place: int) -> Floats:
        values, chosen = np.zeros(self._matrix.shape[0]), self._prepared
        stored = slice(*chosen.indptr[place : place + 2])
        values[chosen.indices[stored]] = chosen.data[stored]
        return values

    def plain_columns(self, rows: Ints) -> SparseColumns:
        """Give these table rows, in the order given."""
        turned = self._matrix[rows].tocsc()[:, self._plain]
        return SparseColumns(
            turned.indptr.astype(np.intp),
            turned.indices.astype(np.int32, copy=False),
            turned.data.astype(np.float64, copy=False),
        )
