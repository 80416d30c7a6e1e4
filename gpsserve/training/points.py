"""Cutting a walker's log of steps into numbered points."""

import math
from typing import Any

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.grove.paths import Coefficients
from gpsserve.training.kernels import kernel
from gpsserve.training.walkers import COLUMN, INTERCEPT, LOSS, VALUE, Start


def automatic_skew(progress: float) -> float:
    """Crowd the points towards the end of a path that removes nearly all of the loss."""
    return max(1.0, progress / math.log(10))


def point_levels(state: Any, pieces: list[Floats], cut: float, remaining: Floats) -> Floats:
    """Give the losses at which these shares of a walker's drop remain, if it is cut at the progress `cut`."""
    first = float(state["first_loss"])
    last = next((piece[-1, LOSS] for piece in reversed(pieces) if len(piece)), first)
    last = last if cut >= state["progress"] else first * math.exp(-cut)
    levels = last + (first - last) * remaining
    levels[0] = first
    return levels


def cut_points(
    start: Start, pieces: list[Floats], levels: Floats, column_count: int
) -> tuple[Coefficients, int]:
    """Give the points of a walker's path at these levels of loss, and the steps that it took to the last."""
    # The forced columns' first values stand as steps that leave the loss where it is.
    opening = np.empty((len(start.columns), 4))
    opening[:, COLUMN], opening[:, VALUE] = start.columns, start.values
    opening[:, LOSS], opening[:, INTERCEPT] = levels[0], start.intercept
    log = np.concatenate([opening, *pieces])
    intercepts, starts = np.empty(len(levels)), np.zeros(len(levels) + 1, np.intp)
    changed, values = np.empty(len(log) + len(levels), np.intp), np.empty(len(log) + len(levels))
    places = np.empty(column_count, np.int32)
    steps = _interpolate(log, places, start.intercept, levels, intercepts, starts, changed, values)
    points = Coefficients(intercepts, starts, changed[: starts[-1]].copy(), values[: starts[-1]].copy())
    return points, steps - len(opening)


@kernel
def _interpolate(
    log: Floats,
    places: Ints,
    intercept: float,
    levels: Floats,
    intercepts: Floats,
    starts: Ints,
    changed: Ints,
    values: Floats,
) -> int:
    """Find the model at each level of loss, linearly between steps, and write what differs from the last.

    A column's figures are kept at the place of its first step, as there may be far more columns than steps.
    """
    for step in range(len(log) - 1, -1, -1):
        places[int(log[step, COLUMN])] = step
    current, written = np.zeros(len(log)), np.zeros(len(log))
    loss, step, count = levels[0], 0, 0
    for point in range(len(levels)):
        first_step = step
        while step < len(log) and log[step, LOSS] >= levels[point]:
            current[places[int(log[step, COLUMN])]] = log[step, VALUE]
            loss, intercept = log[step, LOSS], log[step, INTERCEPT]
            step += 1
        within = step < len(log)
        share = (loss - levels[point]) / (loss - log[step, LOSS]) if within else 0.0
        intercepts[point] = intercept + share * (log[step, INTERCEPT] - intercept) if within else intercept
        for moved in range(first_step, step + within):
            column = int(log[moved, COLUMN])
            value = current[places[column]]
            if within and column == log[step, COLUMN]:
                value += share * (log[step, VALUE] - value)
            if value != written[places[column]]:
                written[places[column]], changed[count], values[count] = value, column, value
                count += 1
        starts[point + 1] = count
    return step
