"""The weighted sums over rows from which the other metrics follow."""

from gpsserve.arrays import Floats
from gpsserve.training.kernels import summing_kernel

# The metrics that are a weighted mean over rows. Their sums come first, then the sums of their squares.
ROW_MEANS = ("mse", "mad", "mrad", "cross_entropy", "class_error")
SQUARES = len(ROW_MEANS)
# With d the response less the target's mean: the sums of d, of d squared, and of d times the centred target.
CORRELATION = 2 * len(ROW_MEANS)
SUM_COUNT = CORRELATION + 3

_ROWS_A_SUM = 1024  # so few that single precision loses nothing that shows


@summing_kernel
def add_row_sums(
    response: Floats,
    deviance: Floats,
    observed: Floats,
    weights: Floats,
    reciprocals: Floats,
    mean: float,
    binary: bool,
    with_squares: bool,
    out: Floats,
) -> None:
    """Add to out[k] for model k, in the order of the constants above. `reciprocals` is 1 / |target|."""
    number = response.dtype.type
    zero, half, centre = number(0), number(0.5), number(mean)
    for first in range(0, len(observed), _ROWS_A_SUM):
        ys, ws, rs = observed[first : first + _ROWS_A_SUM], weights[first:], reciprocals[first:]
        for model in range(len(response)):
            predictions, deviances, sums = response[model, first:], deviance[model, first:], out[model]
            squared = absolute = relative = spread = spread2 = agreement = zero
            for row in range(len(ys)):
                error, centred = abs(predictions[row] - ys[row]), predictions[row] - centre
                weighted, weighted_centred = ws[row] * error, ws[row] * centred
                squared += weighted * error
                absolute += weighted
                relative += weighted * rs[row]
                spread += weighted_centred
                spread2 += weighted_centred * centred
                agreement += weighted_centred * (ys[row] - centre)
            entropy = wrong = entropy2 = zero
            for row in range(len(ys) if binary else 0):
                loss = half * deviances[row]
                entropy += ws[row] * loss
                entropy2 += ws[row] * loss * loss
                wrong += ws[row] * number((predictions[row] >= half) != (ys[row] >= half))
            squared2 = relative2 = zero
            for row in range(len(ys) if with_squares else 0):
                error = predictions[row] - ys[row]
                ratio = error * rs[row]
                squared2 += ws[row] * error * error * error * error
                relative2 += ws[row] * ratio * ratio
            means = (
                squared,
                absolute,
                relative,
                entropy,
                wrong,
                squared2,
                squared,
                relative2,
                entropy2,
                wrong,
            )
            for place, total in enumerate((*means, spread, spread2, agreement)):
                sums[place] += total
