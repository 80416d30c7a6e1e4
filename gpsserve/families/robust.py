"""Losses that a few wild values cannot sway. The working parameter is log(scale); z is residual / scale."""

import math
from dataclasses import replace

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.families.family import Family, Jet, Losses, Parameter, Targets

# Huber's bend, at which normal errors lose 5% of their efficiency, and the mean of min(z^2, bend^2) for them.
_BEND = 1.345
_INSIDE = math.erf(_BEND / math.sqrt(2))
_NORMAL_MEAN = _INSIDE + _BEND**2 * (1 - _INSIDE) - _BEND * math.sqrt(2 / math.pi) * math.exp(-(_BEND**2) / 2)
# Of a scale over the target's standard deviation, and of one where most rows have the same target.
_LEAST_LOG_SCALE, _LEAST_TIED_LOG_SCALE = -32.0, -9.0
_SCALE = (Parameter("scale", np.exp, _LEAST_LOG_SCALE, 5.0),)


class _Robust(Losses):
    def __init__(self, family: Family, linear: Floats, targets: Targets, own: Floats) -> None:
        self._log_scale = own[0].astype(linear.dtype)
        self._scale, self._smoothing = np.exp(self._log_scale), family.smoothing
        self.response, self._z = linear, targets.observed - linear
        self._z /= self._scale
        self._measure()

    def _measure(self) -> None:
        raise NotImplementedError


class Cauchy(_Robust):
    def _measure(self) -> None:
        self._spread = np.square(self._z)
        self._spread += 1
        self.loss = np.log(self._spread)
        self.loss += self._log_scale + math.log(math.pi)
        self.loss *= 2

    def gradient(self) -> Floats:
        return self._z / self._spread * (2 / self._scale)

    def curvature(self) -> Floats:
        return (2 / self._scale**2) / self._spread

    def jet(self) -> Jet:
        weight, gradient = 2 / self._spread, self.gradient()
        bends = [weight * (weight - 1) / self._scale**2, weight * gradient, weight * (2 - weight)]
        return Jet([gradient, 1 - weight], bends)


class Huber(_Robust):
    """scale * (rho(z) + constant) is least at the scale of Huber's "proposal 2"."""

    def _measure(self) -> None:
        self._held = self._z.clip(-_BEND, _BEND)
        self.loss = 2 * self._z - self._held
        self.loss *= self._held
        self.loss += _NORMAL_MEAN
        self.loss *= self._scale

    def gradient(self) -> Floats:
        return self._held.copy()

    def curvature(self) -> Floats:
        return (_BEND / self._scale) / np.maximum(abs(self._z), _BEND)

    def jet(self) -> Jet:
        is_inside = self._held == self._z
        inside, slope = self._held * is_inside, (self._held**2 - _NORMAL_MEAN) * (self._scale / 2)
        return Jet([self._held, slope], [is_inside / self._scale, inside, inside**2 * self._scale - slope])


class AbsoluteError(_Robust):
    """A path lowers sqrt(residual^2 + width^2), and points are compared by the absolute error.

    The width follows the first own parameter, which is about the median absolute residual, and so is not
    swollen by outliers. The second is their mean.
    """

    def __init__(self, family: Family, linear: Floats, targets: Targets, own: Floats) -> None:
        self._mean = np.exp(own[1]).astype(linear.dtype)
        super().__init__(family, linear, targets, own)

    def _measure(self) -> None:
        self._size = np.square(self._z)
        self._size += self._smoothing**2
        np.sqrt(self._size, out=self._size)
        self.loss = self._size * (2 * self._scale)

    def gradient(self) -> Floats:
        return self._z / self._size

    def curvature(self) -> Floats:
        return (1 / self._scale) / self._size

    def jet(self) -> Jet:
        inside, errors, none = (
            self._scale / (1 + np.square(self._z)),
            self.misfit() / 2,
            np.zeros_like(self._z),
        )
        slopes = [self.gradient(), self._scale - 2 * inside, errors - self._mean]
        return Jet(
            slopes, [self.curvature(), none, none + self._scale, none, none, (errors + self._mean) / 2]
        )

    def misfit(self) -> Floats:
        return abs(self._z) * (2 * self._scale)

    deviance = test_loss = misfit


def for_tied_target(family: Family) -> Family:
    """Where most rows have one target, a robust scale would fall to 0 and hold every path at its start."""
    first, *others = family.parameters
    parameters = (first._replace(low=_LEAST_TIED_LOG_SCALE), *others)
    return replace(family, parameters=parameters, loss_has_zero=not family.has_likelihood)


CAUCHY = Family("cauchy", "identity", "any", Cauchy, _SCALE, loss_has_zero=False)
HUBER = Family("huber", "identity", "any", Huber, _SCALE, has_likelihood=False, loss_has_zero=False)
LAD = Family(
    "lad",
    "identity",
    "any",
    AbsoluteError,
    (Parameter("median", np.exp, _LEAST_LOG_SCALE, 5.0, is_saved=False), *_SCALE),
    has_likelihood=False,
    loss_has_zero=False,
    is_tuned_apart=True,
)
