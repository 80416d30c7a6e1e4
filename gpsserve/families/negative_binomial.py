"""Counts with the variance mean + mean^2 / theta. The working parameter is log(theta)."""

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.families.family import Family, Jet, Losses, Parameter, Targets, bounded, x_log_x


class NegativeBinomial(Losses):
    """The log-likelihood is y log(mean) - (y + theta) log(1 + mean / theta), and a part without the mean.

    That part is worked out once for each distinct count.
    """

    def __init__(self, family: Family, linear: Floats, targets: Targets, own: Floats) -> None:
        self._family, self._counts, self._exact_theta = family, targets.observed, np.exp(own[0])
        distinct, self._places = np.unique(targets.observed, return_inverse=True)
        self._distinct, self._theta = distinct.astype(np.float64), self._exact_theta.astype(linear.dtype)
        linear = bounded(linear)
        self.response = np.exp(linear)
        self._log_spread = np.log1p(self.response / self._theta)
        self._varying = self._log_spread * (self._counts + self._theta)
        self._varying -= np.multiply(linear, self._counts, out=linear)
        self._varying *= 2
        fixed = self._rising(0)[0] - self._distinct * own[0] - family.log_gamma(self._distinct + 1, 0)[0]
        self.loss = self._varying - self._by_row(2 * fixed)

    def gradient(self) -> Floats:
        return (self._counts - self.response) * self._shrinkage()

    def curvature(self) -> Floats:
        shrinkage = self._shrinkage()
        return shrinkage * shrinkage * self.response * (1 + self._counts / self._theta)

    def jet(self) -> Jet:
        _, first, second = self._rising(2)
        gradient, shrinkage = self.gradient(), self._shrinkage()
        excess = self.response * shrinkage / self._theta
        slope = self._by_row(self._exact_theta * first) - self._theta * self._log_spread - gradient
        bend = self._by_row(-(self._exact_theta**2) * second) - slope
        bend -= shrinkage * (self.response + gradient)
        return Jet([gradient, slope], [self.curvature(), -gradient * excess, bend])

    def deviance(self) -> Floats:
        counts, theta = self._distinct, self._exact_theta
        saturated = x_log_x(counts) - (counts + theta) * np.log1p(counts / theta)
        return self._varying + self._by_row(2 * saturated)

    def _shrinkage(self) -> Floats:
        return self._theta / (self._theta + self.response)

    def _rising(self, order: int) -> list[Floats]:
        """Give log(gamma(y + theta) / gamma(theta)) and its derivatives."""
        log_gamma, theta = self._family.log_gamma, self._exact_theta
        pairs = zip(log_gamma(theta + self._distinct, order), log_gamma(theta, order), strict=True)
        return [top - bottom for top, bottom in pairs]

    def _by_row(self, table: Floats) -> Floats:
        return table.astype(self._theta.dtype).take(self._places, axis=1, mode="clip")


NEGATIVE_BINOMIAL = Family(
    "negative-binomial",
    "log",
    "count",
    NegativeBinomial,
    (Parameter("theta", np.exp, -12.0, 14.0),),
    loss_has_zero=False,
    most_single=1000,
)
