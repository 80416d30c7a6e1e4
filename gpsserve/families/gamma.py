"""Positive amounts with the variance dispersion * mean^2. The working parameter is log(1 / dispersion)."""

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.families.family import Family, Jet, Losses, Parameter, Targets, bounded

_MOST_SINGLE = 1e12


class Exponential(Losses):
    """A gamma whose dispersion is 1."""

    def __init__(self, family: Family, linear: Floats, targets: Targets, own: Floats) -> None:
        self._logs, linear = np.log(targets.observed), bounded(linear)
        self.response = np.exp(linear)
        self._ratio = targets.observed / self.response
        linear -= self._logs + 1
        linear += self._ratio
        self.loss = self._deviance = np.multiply(linear, 2, out=linear)

    def gradient(self) -> Floats:
        return self._ratio - 1

    def curvature(self) -> Floats:
        return self._ratio

    def deviance(self) -> Floats:
        return self._deviance

    def misfit(self) -> Floats:
        return self._deviance + 2 * (self._logs + 1)


class Gamma(Exponential):
    def __init__(self, family: Family, linear: Floats, targets: Targets, own: Floats) -> None:
        super().__init__(family, linear, targets, own)
        shape = np.exp(own[0])
        log_gamma, digamma, trigamma = family.log_gamma(shape, 2)
        by_shape = [
            shape,
            shape * (own[0] - 1) - log_gamma,
            shape * (own[0] - digamma),
            shape * (shape * trigamma - 1),
        ]
        self._shape, constant, self._slope, self._bend = np.array(by_shape, linear.dtype)
        self.loss = self._deviance * self._shape
        self.loss += 2 * self._logs
        self.loss -= 2 * constant

    def gradient(self) -> Floats:
        return super().gradient() * self._shape

    def curvature(self) -> Floats:
        return self._ratio * self._shape

    def jet(self) -> Jet:
        gradient, slope = self.gradient(), self._slope - self._deviance * (self._shape / 2)
        return Jet([gradient, slope], [self.curvature(), -gradient, self._bend - slope])

    def misfit(self) -> Floats:
        return self.loss


def _dispersion(log_shape: Floats) -> Floats:
    return np.exp(-log_shape)


EXPONENTIAL = Family("exponential", "log", "positive", Exponential, most_single=_MOST_SINGLE)
GAMMA = Family(
    "gamma",
    "log",
    "positive",
    Gamma,
    (Parameter("dispersion", _dispersion, -12.0, 20.0),),
    loss_has_zero=False,
    most_single=_MOST_SINGLE,
)
