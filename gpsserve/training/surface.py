"""The loss as the lockstep loop sees it: slopes and curvatures at given coefficients, and no rows."""

from typing import NamedTuple, Protocol

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.training.kernels import kernel


class Slopes(NamedTuple):
    """An entry for each model. A loss is a mean deviance, and a gradient minus half its derivative."""

    losses: Floats
    test_losses: Floats  # the held-out rows' part of the mean over all test rows
    intercept_gradients: Floats
    gradients: Floats


class Curvature(NamedTuple):
    """Half the second derivatives in a few columns, with the intercept profiled out."""

    hessian: Floats
    means: Floats  # raising coefficient j by 1 lowers the best intercept by means[j]
    total: float  # the intercept's own; infinite where there is none, so that it never moves


class Surface(Protocol):
    """A model is a fit's number, an intercept, and a coefficient for every column."""

    def slopes(self, fits: Ints, intercepts: Floats, coefficients: Floats) -> Slopes: ...

    def curvature(self, fit: int, intercept: float, coefficients: Floats, columns: Ints) -> Curvature: ...

    def covariances(self, fit: int, columns: Ints) -> Floats: ...


def profiled(moments: Floats, count: int, has_intercept: bool) -> Curvature:
    """Take the curvature from the moments of `count` columns that a column of ones follows."""
    total = float(moments[count, count])
    means = moments[count, :count].astype(np.float64) / total if has_intercept else np.zeros(count)
    hessian = np.empty((count, count))
    _centre(moments, means, total, hessian)
    return Curvature(hessian, means, total if has_intercept else np.inf)


@kernel
def _centre(moments: Floats, means: Floats, total: float, out: Floats) -> None:
    """out = moments - total * means means'."""
    for i in range(len(means)):
        for j in range(len(means)):
            out[i, j] = moments[i, j] - total * means[i] * means[j]
