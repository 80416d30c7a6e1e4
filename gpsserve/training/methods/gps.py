"""The step rule of Friedman's Generalized Path Seeker. docs/training.md states it in full.

Coefficients b are in the matrix's units. `units[j] * |b[j]|` is a coefficient's standardized size, and
`attractions[j] * |g[j]|` its standardized gradient over its penalty factor.
"""

import math

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.training.kernels import kernel

# The least fraction of the loss that a step must be able to remove.
LIVE = 1e-9

# A candidate is ranked by one integer, so that the search for the best uses vector lanes. From the top:
# whether its step shrinks a coefficient, its pull's leading bits, and its place counted from the end.
_PLACE_BITS = 16
_PLACE_MASK = (1 << _PLACE_BITS) - 1
_SHRINKS = 1 << 62


def clamped(elasticity: float) -> float:
    return min(max(elasticity, 0.0001), 1.9999)


@kernel
def _reach(size: float, elasticity: float) -> float:
    """Give the reciprocal of the penalty's slope at a coefficient of this standardized size."""
    if elasticity >= 1:
        return 1 / ((elasticity - 1) * size + 2 - elasticity)
    return (1 - elasticity) * size + elasticity


@kernel
def find_pulls(
    gradient: Floats,
    coefficients: Floats,
    units: Floats,
    attractions: Floats,
    elasticity: float,
    least_gain: float,
) -> Floats:
    """Give each column's pull, |g| * reach, or 0 where its standardized g^2 is not over `least_gain`."""
    pulls = np.empty(len(gradient))
    for j in range(len(gradient)):
        strength = abs(gradient[j]) * attractions[j]
        pull = strength * _reach(abs(coefficients[j]) * units[j], elasticity)
        pulls[j] = pull if strength * strength > least_gain else 0.0
    return pulls


@kernel
def take_steps(
    hessian: Floats,
    means: Floats,
    gradient: Floats,
    coefficients: Floats,
    units: Floats,
    attractions: Floats,
    elasticity: float,
    rate: float,
    live: float,
    damping: float,
    intercept: float,
    loss: float,
    least_loss: float,
    least_pull: float,
    stepped: Ints,
    trail: Floats,
) -> int:
    """Step on the quadratic loss - 2 g'd + damping * d'Hd, changing `gradient` and `coefficients` in place.

    Each step lowers the loss by the fraction `rate`, or as far as its column can. Stepping ends when no
    column is live, the loss is down to `least_loss`, the best pull is under `least_pull`, or `stepped` fills.
    A column is live while a full step on it would lower the loss by the fraction `live`.
    Step s logs its column in stepped[s], and the new coefficient, loss and intercept in trail[s].
    """
    count = len(gradient)
    reaches, live_bounds = np.empty(count), np.empty(count)
    for j in range(count):
        reaches[j] = attractions[j] * _reach(abs(coefficients[j]) * units[j], elasticity)
        live_bounds[j] = live * hessian[j, j] if attractions[j] > 0 and hessian[j, j] > 0 else math.inf
    column, move = 0, 0.0
    for step in range(len(stepped)):
        best, slopes, shift = 0, hessian[column], move * damping
        for j in range(count):
            g = gradient[j] - shift * slopes[j]
            gradient[j] = g
            rank = (int(np.float64(abs(g) * reaches[j]).view(np.int64)) >> 1 | _PLACE_MASK) - j
            rank |= _SHRINKS if g * coefficients[j] < 0 else 0
            best = max(best, rank if g * g > live_bounds[j] * loss else 0)
        if best == 0 or loss <= least_loss:
            return step
        column = _PLACE_MASK - (best & _PLACE_MASK)
        g, before, curvature = gradient[column], coefficients[column], hessian[column, column] * damping
        if step > 0 and best < _SHRINKS and abs(g) * reaches[column] < least_pull:
            return step
        slack = 1 - rate * loss * curvature / (g * g)
        move = rate * loss / (g * (1 + math.sqrt(slack))) if slack > 0 else g / curvature
        if before * (before + move) < 0:
            move = -before
        coefficients[column] = before + move
        reaches[column] = attractions[column] * _reach(abs(before + move) * units[column], elasticity)
        loss = max(loss - move * (2 * g - curvature * move), 0.0)
        intercept -= move * means[column]
        stepped[step] = column
        trail[step, 0], trail[step, 1], trail[step, 2] = before + move, loss, intercept
    return len(stepped)
