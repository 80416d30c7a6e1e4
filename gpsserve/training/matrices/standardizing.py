"""Each column's centre and scale, and the passes over raw values that find and apply them."""

from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.training.kernels import kernel
from gpsserve.training.threads import share, spans

_COLUMNS_A_TILE = 16
_VALUES_A_TASK = 1 << 16
# A column whose variance in a fold is this small beside its mean square holds only rounding there.
_LEAST_RELATIVE_VARIANCE = 1e-10


class Source(NamedTuple):
    """Some columns of raw values: values[columns][:, rows], stored in any memory order."""

    values: Floats
    columns: Ints
    rows: Ints

    def gather(self, places: Ints, centres: Floats, factors: Floats, out: Floats) -> None:
        """out[k, places[i]] = (the value of column k in row i - centres[k]) * factors[k]."""
        _gather(self._strided, self.columns, self.rows, places, centres, factors, out)

    def part_sums(self, parts: Ints, weights: Floats, shifts: Floats, part_count: int) -> Floats:
        """By part and column, sum w d and w d^2, where d = x - shift, and count the x that are not 0."""
        sums = np.zeros((3, part_count, len(self.columns)))
        _sum_parts(self._strided, self.columns, self.rows, parts, weights, shifts, sums)
        return sums

    @property
    def _strided(self) -> Floats:
        """One read-only, strided type of array, so that a kernel is compiled once for all of them."""
        values = self.values
        return np.lib.stride_tricks.as_strided(
            values, (2, *values.shape), (0, *values.strides), subok=False, writeable=False
        )


class Scaling(NamedTuple):
    """A laid-out value is (raw - centre) / scale. A column that is constant on the learn rows has scale 0,
    and one that overflows has no finite scale."""

    centres: Floats
    scales: Floats
    rulers: Floats  # by fit, 1 over the standard deviations of the laid-out columns; 0 where constant
    means: Floats  # of the raw columns on the learn rows
    deviations: Floats

    @property
    def factors(self) -> Floats:
        return reciprocals(self.scales)


def scaling_from(
    sums: Floats, shifts: Floats, fit_shares: Floats, centred: int, has_intercept: bool, dtype: type
) -> Scaling:
    """`sums` are as `part_sums` gives them. Only the first `centred` columns lose their mean.

    With no intercept, a spread is a root mean square.
    """
    centres, scales, raw_means, deviations = np.zeros((4, len(shifts)))
    rulers: Floats = np.empty((len(fit_shares), len(shifts)), dtype)

    def fill(span: slice) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            means, mean_squares = fit_shares @ sums[0, :, span], fit_shares @ sums[1, :, span]
            spreads = spreads_from(means, mean_squares, has_intercept)
            scales[span] = np.where(np.isfinite(spreads.max(axis=0)), spreads[0], np.inf)
            rulers[:, span] = spreads[0] * reciprocals(spreads)
            raw_means[span] = shifts[span] + means[0]
            deviations[span] = spreads_from(means[0], mean_squares[0], True)

    share(fill, spans(0, len(shifts), max(1, _VALUES_A_TASK // len(fit_shares))))
    if has_intercept:
        centres[:centred] = raw_means[:centred]
    return Scaling(centres, scales, rulers, raw_means, deviations)


def spreads_from(means: Floats, mean_squares: Floats, centred: bool) -> Floats:
    variances = mean_squares - means**2 if centred else mean_squares
    is_rounding = (variances <= _LEAST_RELATIVE_VARIANCE * mean_squares) & np.isfinite(variances)
    return np.sqrt(np.where(is_rounding, 0.0, variances))


def reciprocals(values: Floats) -> Floats:
    """Give 0 in place of infinity."""
    return 1 / np.where(values > 0, values, np.inf)


@kernel
def _gather(
    source: Floats, columns: Ints, rows: Ints, places: Ints, centres: Floats, factors: Floats, out: Floats
) -> None:
    """Copy a few columns at a time, which suits a source stored by rows and one stored by columns."""
    for first in range(0, len(columns), _COLUMNS_A_TILE):
        last = min(first + _COLUMNS_A_TILE, len(columns))
        for index in range(len(rows)):
            row, place = np.uintp(rows[index]), np.uintp(places[index])
            for column in range(np.uintp(first), np.uintp(last)):
                value = source[0, np.uintp(columns[column]), row]
                out[column, place] = (value - centres[column]) * factors[column]


@kernel
def _sum_parts(
    source: Floats, columns: Ints, rows: Ints, parts: Ints, weights: Floats, shifts: Floats, out: Floats
) -> None:
    for first in range(0, len(columns), _COLUMNS_A_TILE):
        last = min(first + _COLUMNS_A_TILE, len(columns))
        for index in range(len(rows)):
            row, part, weight = np.uintp(rows[index]), np.uintp(parts[index]), weights[index]
            for column in range(np.uintp(first), np.uintp(last)):
                value = source[0, np.uintp(columns[column]), row]
                shifted = value - shifts[column]
                out[0, part, column] += weight * shifted
                out[1, part, column] += weight * shifted * shifted
                out[2, part, column] += value != 0
