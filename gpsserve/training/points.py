"""Cutting a walker's log of steps into numbered points."""

import math

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.grove.paths import Coefficients
from gpsserve.training.kernels import kernel
from gpsserve.training.walker import Walker


def automatic_skew(walker: Walker, cut: float) -> float:
    """Crowd the points towards the end of a path that removes nearly all of the loss."""
    return max(1.0, min(walker.progress[-1], cut) / math.log(10))


def cut_points(walker: Walker, cut: float, count: int, skew: float) -> tuple[Coefficients, int]:
    """Give the points of the path up to the progress `cut`, and the steps that it took to get there.

    With t running evenly from 0 to 1, a point has made the fraction 1 - (1 - t)^skew of the drop in loss.
    """
    first = walker.losses[0]
    last = walker.losses[-1] if cut >= walker.progress[-1] else first * math.exp(-cut)
    levels = last + (first - last) * np.linspace(1, 0, count) ** skew
    levels[0] = first
    # The forced columns' first values stand as steps that leave the loss where it is.
    start = walker.start
    opening = np.column_stack([start.values, np.tile([first, start.intercept], (len(start.values), 1))])
    stepped = np.concatenate([start.columns, *(taken.stepped for taken in walker.rounds)])
    trail = np.concatenate([opening, *(taken.trail for taken in walker.rounds)])
    used, places = np.unique(stepped, return_inverse=True)
    intercepts, starts = np.empty(count), np.zeros(count + 1, np.intp)
    changed, values = np.empty(len(stepped) + count, np.intp), np.empty(len(stepped) + count)
    steps = _interpolate(
        places, trail, len(used), start.intercept, levels, intercepts, starts, changed, values
    )
    return Coefficients(
        intercepts, starts, used[changed[: starts[-1]]], values[: starts[-1]].copy()
    ), steps - len(opening)


@kernel
def _interpolate(
    stepped: Ints,
    trail: Floats,
    column_count: int,
    intercept: float,
    levels: Floats,
    intercepts: Floats,
    starts: Ints,
    changed: Ints,
    values: Floats,
) -> int:
    """Find the model at each level of loss, linearly between steps, and write what differs from the last."""
    current, written = np.zeros(column_count), np.zeros(column_count)
    loss, step, count = levels[0], 0, 0
    for point in range(len(levels)):
        first_step = step
        while step < len(stepped) and trail[step, 1] >= levels[point]:
            current[stepped[step]], loss, intercept = trail[step, 0], trail[step, 1], trail[step, 2]
            step += 1
        within = step < len(stepped)
        share = (loss - levels[point]) / (loss - trail[step, 1]) if within else 0.0
        intercepts[point] = intercept + share * (trail[step, 2] - intercept) if within else intercept
        for moved in range(first_step, step + within):
            column = stepped[moved]
            value = current[column]
            if within and column == stepped[step]:
                value += share * (trail[step, 0] - value)
            if value != written[column]:
                written[column], changed[count], values[count] = value, column, value
                count += 1
        starts[point + 1] = count
    return step
