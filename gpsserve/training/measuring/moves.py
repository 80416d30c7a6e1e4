"""Restating a path's points as moves, which predict all of them at the cost of a few."""

import numpy as np

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.grove.paths import Coefficients
from gpsserve.training.kernels import kernel
from gpsserve.training.matrices.matrix import Moves
from gpsserve.training.problem import Problem

# Taking a column out of a running sum leaves rounding behind, which would break the ties that a small
# model makes between rows, and so change its ROC. Such a point is summed afresh.
_SMALL_MODEL = 64


def as_moves(points: Coefficients, run_starts: list[int], problem: Problem) -> Moves:
    """Each point in `run_starts` restarts, so that predicting can begin there."""
    restarts = np.zeros(len(points), bool)
    restarts[run_starts] = True
    room = len(points.terms) * (1 + len(run_starts)) + _SMALL_MODEL * len(points)
    starts, moved, amounts = np.zeros(len(points) + 1, np.intp), np.empty(room, np.intp), np.empty(room)
    places = np.empty(problem.column_count, np.int32)
    _list_moves(points.starts, points.terms, points.values, places, restarts, starts, moved, amounts)
    constants: Floats = points.constants.astype(problem.dtype)
    count = starts[-1]
    return Moves(constants, restarts, starts, moved[:count].copy(), amounts[:count].astype(problem.dtype))


@kernel
def _list_moves(
    starts: Ints,
    changed: Ints,
    values: Floats,
    places: Ints,
    restarts: Bools,
    move_starts: Ints,
    moved: Ints,
    amounts: Floats,
) -> None:
    """List each point's differences from the last, or all its coefficients where it restarts."""
    for column in changed:
        places[column] = -1
    known, current = np.empty(len(changed), np.intp), np.zeros(len(changed))
    count = known_count = size = 0
    for point in range(len(restarts)):
        drops = False
        for change in range(starts[point], starts[point + 1]):
            column, value = changed[change], values[change]
            if places[column] < 0:
                places[column], known[known_count] = known_count, column
                known_count += 1
            before, current[places[column]] = current[places[column]], value
            size, drops = size + int(value != 0) - int(before != 0), drops or value == 0
            moved[count], amounts[count] = column, value - before
            count += 1
        restarts[point] |= drops and size <= _SMALL_MODEL
        if restarts[point]:
            count = move_starts[point]
            for place in range(known_count):
                if current[place] != 0:
                    moved[count], amounts[count] = known[place], current[place]
                    count += 1
        move_starts[point + 1] = count
