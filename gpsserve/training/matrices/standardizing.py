"""Laying raw columns out for the engine: rows sorted by part, columns centred and scaled."""

from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.training.kernels import kernel, summing_kernel
from gpsserve.training.partition import Partition

_COLUMNS_A_TILE = 16
_SHIFT_SAMPLE = 5
# A column whose variance in a fold is this small beside its mean square holds only rounding there.
_LEAST_RELATIVE_VARIANCE = 1e-10


class Scaling(NamedTuple):
    """A laid-out value is (raw - centre) / scale. A column that is constant on the learn rows has scale 0."""

    centres: Floats
    scales: Floats
    spreads: Floats  # each fit's standard deviations of the laid-out columns; 0 where constant
    means: Floats  # of the raw columns on the learn rows
    deviations: Floats


class Standardizer:
    def __init__(self, partition: Partition, weights: Floats, centred: bool) -> None:
        """Unless `centred`, a spread is a root mean square, as a model with no intercept needs."""
        self._partition = partition
        self._centred = centred
        self._weights = weights[partition.order]
        self._places = np.empty_like(partition.order)
        self._places[partition.order] = np.arange(len(weights))
        learn = np.flatnonzero(partition.is_learn)
        self._shift_rows = learn[np.linspace(0, len(learn) - 1, _SHIFT_SAMPLE).astype(np.intp)]
        part_weights = np.add.reduceat(self._weights, partition.bounds[:-1])
        self._fit_shares = partition.learns_from / (partition.learns_from @ part_weights)[:, np.newaxis]

    def fit_means(self, values: Floats) -> Floats:
        """Give the mean of laid-out values on each fit's learn rows."""
        return self._fit_shares @ np.add.reduceat(self._weights * values, self._partition.bounds[:-1])

    def lay_out(self, source: Floats, columns: Ints, rows: Ints, out: Floats) -> Scaling:
        """Write source[columns][:, rows] into `out`."""
        # Taking a typical value off first keeps a column near 1e9 exact in single precision.
        shifts = np.sort(source[columns[:, np.newaxis], rows[self._shift_rows]])[:, _SHIFT_SAMPLE // 2]
        shifts = shifts if self._centred else np.zeros(len(columns))
        gather(source, columns, rows, self._places, shifts, out)
        sums, squares = np.empty((2, len(self._partition.bounds) - 1, len(columns)))
        _sum_parts(out, self._weights, self._partition.bounds, sums, squares)
        with np.errstate(over="ignore", invalid="ignore"):  # the caller refuses a scale that is not finite
            means, mean_squares = self._fit_shares @ sums, self._fit_shares @ squares
            spreads = spreads_from(means, mean_squares, self._centred)
            scales, centres = spreads[0], means[0] if self._centred else shifts
            factors = np.divide(1.0, scales, out=np.zeros_like(scales), where=scales > 0)
            _rescale(out, centres, factors)
            deviations = spreads_from(means[0], mean_squares[0], True)
            return Scaling(shifts + centres, scales, spreads * factors, shifts + means[0], deviations)


def spreads_from(means: Floats, mean_squares: Floats, centred: bool) -> Floats:
    variances = mean_squares - means**2 if centred else mean_squares
    is_rounding = (variances <= _LEAST_RELATIVE_VARIANCE * mean_squares) & np.isfinite(variances)
    return np.sqrt(np.where(is_rounding, 0.0, variances))


def gather(source: Floats, columns: Ints, rows: Ints, places: Ints, shifts: Floats, out: Floats) -> None:
    """out[k, places[i]] = source[columns[k], rows[i]] - shifts[k], for a source in any memory order."""
    # One read-only, strided type of source, so that the kernel is compiled once for all of them.
    layout = np.lib.stride_tricks.as_strided(
        source, (2, *source.shape), (0, *source.strides), subok=False, writeable=False
    )
    _gather(layout, columns, rows, places, shifts.astype(np.float64), out)


@kernel
def _gather(source: Floats, columns: Ints, rows: Ints, places: Ints, shifts: Floats, out: Floats) -> None:
    """Copy a few columns at a time, which suits a source stored by rows and one stored by columns."""
    for first in range(0, len(columns), _COLUMNS_A_TILE):
        last = min(first + _COLUMNS_A_TILE, len(columns))
        for index in range(len(rows)):
            row, place = np.uintp(rows[index]), np.uintp(places[index])
            for column in range(np.uintp(first), np.uintp(last)):
                out[column, place] = source[0, np.uintp(columns[column]), row] - shifts[column]


@summing_kernel
def _sum_parts(values: Floats, weights: Floats, bounds: Ints, sums: Floats, squares: Floats) -> None:
    """Give each column's sum of w x and of w x^2 in each part."""
    for column in range(len(values)):
        for part in range(len(bounds) - 1):
            xs, ws = values[column, bounds[part] : bounds[part + 1]], weights[bounds[part] :]
            total = square = 0.0
            for row in range(len(xs)):
                weighted = ws[row] * xs[row]
                total += weighted
                square += weighted * xs[row]
            sums[part, column], squares[part, column] = total, square


@kernel
def _rescale(values: Floats, centres: Floats, factors: Floats) -> None:
    """x = (x - centre) * factor."""
    for column in range(len(values)):
        xs, centre, factor = values[column], centres[column], factors[column]
        for row in range(len(xs)):
            xs[row] = (xs[row] - centre) * factor
