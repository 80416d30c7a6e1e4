"""Weighted medians, for which a weight of 2 equals a repeated row."""

import numpy as np

from gpsserve.arrays import Floats


def medians(columns: Floats, weights: Floats) -> Floats:
    """Give the median of each array row, ignoring NaN. The rows may be reordered in place."""
    each = np.arange(len(columns))
    if (weights == weights[0]).all():
        columns.sort(axis=1)
        counts = columns.shape[1] - np.isnan(columns).sum(axis=1)
        return columns[each, (counts - 1) // 2] / 2 + columns[each, counts // 2] / 2
    order = columns.argsort(axis=1)
    columns = np.take_along_axis(columns, order, axis=1)
    running = np.where(np.isnan(columns), 0.0, weights[order]).cumsum(axis=1)
    half = running[:, -1:] / 2
    # The margin keeps an exact half exact, whatever the weights' scale has done to their rounding.
    lower, upper = (
        (running >= half * (1 - 1e-12)).argmax(axis=1),
        (running > half * (1 + 1e-12)).argmax(axis=1),
    )
    return columns[each, lower] / 2 + columns[each, upper] / 2
