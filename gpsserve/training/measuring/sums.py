"""The weighted sums over rows from which the other metrics follow."""

from gpsserve.arrays import Floats
from gpsserve.training.kernels import summing_kernel

# The metrics that are a weighted mean over rows. Their sums come first, then the sums of their squares.
ROW_MEANS = {
    "squared": ("mse", "mad", "mrad"),
    "binary": ("mse", "mad", "mrad", "cross_entropy", "class_error"),
    "likelihood": ("mse", "mad", "mrad", "loss", "mean_deviance"),
    "loss": ("mse", "mad", "mrad", "loss", "mean_deviance"),
}
SQUARES = 5
# With d the response less the target's mean: the sums of d, of d squared, and of d times the centred target.
CORRELATION = 2 * SQUARES
SUM_COUNT = CORRELATION + 3

_ROWS_A_SUM = 1024  # so few that single precision loses nothing that shows


@summing_kernel
def add_row_sums(
    response: Floats,
    misfit: Floats,
    deviance: Floats,
    observed: Floats,
    weights: Floats,
    reciprocals: Floats,
    mean: float,
    with_losses: bool,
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
            predictions, sums = response[model, first:], out[model]
            misfits, deviances = misfit[model, first:], deviance[model, first:]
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
            loss = loss2 = last = last2 = zero
            for row in range(len(ys) if with_losses else 0):
                is_wrong = number((predictions[row] >= half) != (ys[row] >= half))
                own, other = half * misfits[row], is_wrong if binary else deviances[row]
                loss += ws[row] * own
                loss2 += ws[row] * own * own
                last += ws[row] * other
                last2 += ws[row] * other * other
            squared2 = relative2 = zero
            for row in range(len(ys) if with_squares else 0):
                error = predictions[row] - ys[row]
                ratio = error * rs[row]
                squared2 += ws[row] * error * error * error * error
                relative2 += ws[row] * ratio * ratio
            means = (squared, absolute, relative, loss, last, squared2, squared, relative2, loss2, last2)
            for place, total in enumerate((*means, spread, spread2, agreement)):
                sums[place] += total
