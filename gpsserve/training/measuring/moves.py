"""Restating a path's points as moves, which predict all of them at the cost of a few."""

import numpy as np

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.grove.paths import Coefficients
from gpsserve.training.kernels import kernel
from gpsserve.training.matrices.dense import Moves

# Taking a column out of a running sum leaves rounding behind, which would break the ties that a small
# model makes between rows, and so change its ROC. Such a point is summed afresh.
_SMALL_MODEL = 64


def as_moves(points: Coefficients, run_starts: list[int], dtype: np.dtype[np.floating]) -> Moves:
    """Each point in `run_starts` restarts, so that predicting can begin there."""
    restarts = np.zeros(len(points), bool)
    restarts[np.searchsorted(points.starts, np.flatnonzero(points.values == 0), side="right") - 1] = True
    restarts &= points.sizes <= _SMALL_MODEL
    restarts[run_starts] = True
    starts = np.concatenate([[0], np.cumsum(np.where(restarts, points.sizes, np.diff(points.starts)))])
    used, places = np.unique(points.terms, return_inverse=True)
    moved, amounts = np.empty(starts[-1], np.intp), np.empty(starts[-1])
    _list_moves(points.starts, places, points.values, len(used), restarts, moved, amounts)
    return Moves(points.constants.astype(dtype), restarts, starts, used[moved], amounts.astype(dtype))


@kernel
def _list_moves(
    starts: Ints,
    changed: Ints,
    values: Floats,
    column_count: int,
    restarts: Bools,
    moved: Ints,
    amounts: Floats,
) -> None:
    """List each point's differences from the last, or all its coefficients where it restarts."""
    current = np.zeros(column_count)
    count = 0
    for point in range(len(restarts)):
        for change in range(starts[point], starts[point + 1]):
            column = changed[change]
            if not restarts[point]:
                moved[count], amounts[count] = column, values[change] - current[column]
                count += 1
            current[column] = values[change]
        if restarts[point]:
            for column in range(column_count):
                if current[column] != 0:
                    moved[count], amounts[count] = column, current[column]
                    count += 1
