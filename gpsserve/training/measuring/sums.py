"""The weighted sums over rows from which the other metrics follow."""

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.training.kernels import summing_kernel

# The metrics that are a weighted mean over rows. Their sums come first, then the sums of their squares.
ROW_MEANS = ("mse", "mad", "mrad", "cross_entropy", "class_error")
SQUARES = len(ROW_MEANS)
# With d the response less the target's mean: the sums of d, of d squared, and of d times the centred target.
CORRELATION = 2 * len(ROW_MEANS)


def row_sums(
    response: Floats, deviance: Floats, observed: Floats, weights: Floats, reciprocals: Floats, mean: float
) -> Floats:
    """Give the sums as array rows, with a column for each model. `reciprocals` holds 1 / |target|."""
    sums = np.empty((CORRELATION + 3, len(response)))
    _add_rows(response, deviance, observed, weights, reciprocals, mean, sums)
    return sums


@summing_kernel
def _add_rows(
    response: Floats,
    deviance: Floats,
    observed: Floats,
    weights: Floats,
    reciprocals: Floats,
    mean: float,
    out: Floats,
) -> None:
    """Fill out[:, k] for model k, in the order that the constants above give."""
    for model in range(len(response)):
        predictions, deviances = response[model], deviance[model]
        squared = absolute = relative = entropy = wrong = 0.0
        squared2 = relative2 = entropy2 = spread = spread2 = agreement = 0.0
        for row in range(len(observed)):
            weight, prediction, actual = weights[row], np.float64(predictions[row]), np.float64(observed[row])
            error, half_deviance = abs(prediction - actual), 0.5 * deviances[row]
            ratio, centred = error * reciprocals[row], prediction - mean
            squared += weight * error * error
            absolute += weight * error
            relative += weight * ratio
            entropy += weight * half_deviance
            wrong += weight if (prediction >= 0.5) != (actual >= 0.5) else 0.0
            squared2 += weight * error * error * error * error
            relative2 += weight * ratio * ratio
            entropy2 += weight * half_deviance * half_deviance
            spread += weight * centred
            spread2 += weight * centred * centred
            agreement += weight * centred * (actual - mean)
        sums = (squared, absolute, relative, entropy, wrong, squared2, squared, relative2, entropy2, wrong)
        for place, total in enumerate((*sums, spread, spread2, agreement)):
            out[place, model] = total
