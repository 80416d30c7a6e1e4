"""Squared error."""

import numpy as np

from gpsserve.arrays import Floats


class Normal:
    name = "normal"
    link = "identity"
    quadratic = True
    closest_fit = 1e-12
    least_deviance = 0.0

    def null_intercept(self, mean: float) -> float:
        return mean

    def assess(self, linear: Floats, observed: Floats) -> tuple[Floats, Floats]:
        error = linear - observed
        return linear, np.square(error, out=error)

    def gradient(self, response: Floats, observed: Floats) -> Floats:
        return observed - response

    def curvature(self, response: Floats) -> Floats:
        return np.ones_like(response)
