"""Squared error."""

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.families.family import Family, Losses, Targets


class Normal(Losses):
    def __init__(self, family: Family, linear: Floats, targets: Targets, own: Floats) -> None:
        self.response, self._observed = linear, targets.observed
        error = linear - targets.observed
        self.loss = np.square(error, out=error)

    def gradient(self) -> Floats:
        return self._observed - self.response

    def curvature(self) -> Floats:
        return np.ones_like(self.response)


NORMAL = Family("normal", "identity", "any", Normal, quadratic=True, closest_fit=1e-12)
