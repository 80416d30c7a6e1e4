"""Weighted quantiles, for which a weight of 2 equals a repeated row. This is SAS's default definition."""

from collections.abc import Sequence

import numpy as np

from gpsserve.arrays import Floats

# Keeps a share that falls exactly between two values there, whatever rounding has done to it.
MARGINS = (1 - 1e-12, 1 + 1e-12)


def quantiles(columns: Floats, weights: Floats, shares: Sequence[float]) -> list[Floats]:
    """Give each array row's quantiles, ignoring NaN. The rows may be reordered in place.

    A quantile is the first value at which the running weight passes the share. Where the share falls
    exactly between two values, it is their mean.
    """
    if (weights == weights[0]).all():
        if list(shares) == [0.5] and not np.isnan(columns.max(initial=0)):
            return [_medians(columns)]
        columns.sort(axis=1)
        counts = columns.shape[1] - np.isnan(columns).sum(axis=1)
        places = [[(counts * share * margin).astype(np.intp) for margin in MARGINS] for share in shares]
    else:
        order = columns.argsort(axis=1)
        columns = np.take_along_axis(columns, order, axis=1)
        running = np.where(np.isnan(columns), 0.0, weights[order]).cumsum(axis=1)
        places = [
            [(running > running[:, -1:] * share * margin).argmax(axis=1) for margin in MARGINS]
            for share in shares
        ]
    each = np.arange(len(columns))
    return [columns[each, lower] / 2 + columns[each, upper] / 2 for lower, upper in places]


def _medians(columns: Floats) -> Floats:
    """Selecting the middle is several times as quick as sorting."""
    middle = columns.shape[1] // 2
    columns.partition(middle, axis=1)
    lower = columns[:, middle] if columns.shape[1] % 2 else columns[:, :middle].max(axis=1)
    return lower / 2 + columns[:, middle] / 2
