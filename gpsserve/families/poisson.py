"""Counts whose variance is their mean."""

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.families.family import Family, Losses, Targets, bounded, x_log_x


class Poisson(Losses):
    def __init__(self, family: Family, linear: Floats, targets: Targets, own: Floats) -> None:
        self._family, self._counts = family, targets.observed
        self.loss = bounded(linear)
        self.response = np.exp(self.loss)
        self.loss *= -self._counts
        self.loss += self.response
        self.loss += x_log_x(self._counts) - self._counts
        self.loss *= 2

    def gradient(self) -> Floats:
        return self._counts - self.response

    def curvature(self) -> Floats:
        return self.response

    def misfit(self) -> Floats:
        counts = self._counts.astype(np.float64)
        saturated = x_log_x(counts) - counts - self._family.log_gamma(counts + 1, 0)[0]
        return self.loss - (2 * saturated).astype(self.loss.dtype)


POISSON = Family("poisson", "log", "count", Poisson, most_single=1000)
