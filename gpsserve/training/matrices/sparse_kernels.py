"""Products with sparse columns. `starts`, `rows` and `values` are those of `SparseColumns`.

Each works on a slice of the rows, which begins at `first_row` and is as long as the array that goes with it.
"""

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.training.kernels import inlined_kernel, kernel
from gpsserve.training.matrices.lanes import add_lanes
from gpsserve.training.matrices.matrix import Moves
from gpsserve.training.searching import first_from


@inlined_kernel
def _within(starts: Ints, rows: Ints, column: int, first_row: int, count: int) -> tuple[np.uintp, np.uintp]:
    """Give the places of a column's values in the slice, unsigned so that they index without a check."""
    low, high = starts[column], starts[column + 1]
    if low < high and (rows[low] < first_row or rows[high - 1] >= first_row + count):
        low = first_from(rows, low, high, first_row)
        high = first_from(rows, low, high, first_row + count)
    return np.uintp(low), np.uintp(high)


@kernel
def sum_columns(
    starts: Ints,
    rows: Ints,
    values: Floats,
    columns: Ints,
    lanes: Floats,
    first_row: int,
    sums: Floats,
    out: Floats,
    offset: int,
) -> None:
    """out[l, offset + k] = the sum of X[i, columns[k]] * lanes[i, l], by way of a few `sums` at a time."""
    for first in range(0, len(columns), len(sums)):
        count = min(len(sums), len(columns) - first)
        sums.fill(0)
        for place in range(count):
            low, high = _within(starts, rows, columns[first + place], first_row, len(lanes))
            for k in range(low, high):
                add_lanes(sums, place, lanes, rows[k] - first_row, values[k])
        for lane in range(len(out)):
            line = out[lane, offset + first :]
            for place in range(count):
                line[place] = sums[place, lane]


@kernel
def add_products(
    starts: Ints,
    rows: Ints,
    values: Floats,
    columns: Ints,
    lanes: Floats,
    first_row: int,
    sums: Floats,
    out: Floats,
    offset: int,
) -> None:
    """out[l, offset + i] += the sum of X[i, columns[k]] * lanes[k, l], by way of the zeros in `sums`."""
    for place in range(len(columns)):
        low, high = _within(starts, rows, columns[place], first_row, len(sums))
        for k in range(low, high):
            add_lanes(sums, rows[k] - first_row, lanes, place, values[k])
    for lane in range(len(out)):
        line = out[lane, offset:]
        for row in range(len(sums)):
            line[row] += sums[row, lane]


@kernel
def add_pairs(
    starts: Ints,
    rows: Ints,
    values: Floats,
    columns: Ints,
    weights: Floats,
    first_row: int,
    out: Floats,
    offset: int,
) -> None:
    """out[offset + j, offset + k] = the sum of weights[i] * X[i, columns[j]] * X[i, columns[k]].

    Each row lists the columns seen so far that it holds, and a new column meets only those.
    """
    ends = np.zeros(len(weights) + 1, np.uintp)
    for column in columns:
        low, high = _within(starts, rows, column, first_row, len(weights))
        for k in range(low, high):
            ends[np.uintp(rows[k] - first_row + 1)] += np.uintp(1)
    for before in range(len(weights)):
        ends[before + 1] += ends[before]
    begins = ends.copy()
    met, met_values = np.empty(int(ends[-1]), np.uint32), np.empty(int(ends[-1]), values.dtype)
    sums = np.zeros(len(columns))
    for place in range(len(columns)):
        low, high = _within(starts, rows, columns[place], first_row, len(weights))
        for k in range(low, high):
            row = np.uintp(rows[k] - first_row)
            met[ends[row]], met_values[ends[row]] = place, values[k]
            ends[row] += np.uintp(1)
            weighted = np.float64(weights[row]) * values[k]
            for other in range(begins[row], ends[row]):
                sums[met[other]] += weighted * met_values[other]
        for other in range(place + 1):
            out[offset + place, offset + other] = out[offset + other, offset + place] = sums[other]
            sums[other] = 0.0


@kernel
def accumulate(
    starts: Ints,
    rows: Ints,
    values: Floats,
    first_column: int,
    first_row: int,
    moves: Moves,
    first_model: int,
    out: Floats,
) -> None:
    """out[k] += X b for model first_model + k of the moves, whose sparse columns begin at `first_column`."""
    _, restarts, move_starts, columns, amounts = moves
    running = np.zeros(out.shape[1], out.dtype)
    for place in range(len(out)):
        model, linear = first_model + place, out[place]
        if restarts[model]:
            running.fill(0)
        for move in range(move_starts[model], move_starts[model + 1]):
            if columns[move] >= first_column:
                low, high = _within(starts, rows, columns[move] - first_column, first_row, len(running))
                amount = amounts[move]
                for k in range(low, high):
                    running[np.uintp(rows[k] - first_row)] += amount * values[k]
        for row in range(len(running)):
            linear[row] += running[row]


@kernel
def sum_parts(
    starts: Ints,
    rows: Ints,
    values: Floats,
    first: int,
    last: int,
    parts: Ints,
    weights: Floats,
    learn_parts: int,
    offset: int,
    sums: Floats,
    counts: Floats,
) -> None:
    """For columns j from `first` up to `last`, add w x and w x^2 in part p to sums[:, p, offset + j], and the
    learn rows that are not 0 to counts[j]."""
    for column in range(first, last):
        place, count = np.uintp(offset + column), 0
        for k in range(np.uintp(starts[column]), np.uintp(starts[column + 1])):
            row = np.uintp(rows[k])
            part, weighted = parts[row], weights[row] * values[k]
            sums[0, np.uintp(part), place] += weighted
            sums[1, np.uintp(part), place] += weighted * values[k]
            count += (part < learn_parts) & (values[k] != 0)
        counts[column] = count
