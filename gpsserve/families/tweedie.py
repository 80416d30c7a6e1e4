"""Amounts that are often 0, with the variance dispersion * mean^power, for a power between 1 and 2.

The density has no closed form, so the loss is the deviance. The working parameter, log(dispersion), does not
change it: its slope is 0 at the mean of Pearson's squared residuals.
"""

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.families.family import Family, Jet, Losses, Parameter, Targets, bounded


class Tweedie(Losses):
    def __init__(self, family: Family, linear: Floats, targets: Targets, own: Floats) -> None:
        self._amounts, self._dispersion = targets.observed, np.exp(own[0]).astype(linear.dtype)
        self._below, self._above = below, above = family.power - 1, 2 - family.power
        linear = bounded(linear)
        self.response = np.exp(linear)
        self._factor = np.exp(np.multiply(linear, -below, out=linear), out=linear)  # mean^(1 - power)
        self.loss = self.response * (2 / above)
        self.loss += self._amounts * (2 / below)
        self.loss *= self._factor
        self.loss -= self._amounts**above * (2 / (below * above))

    def gradient(self) -> Floats:
        return (self._amounts - self.response) * self._factor

    def curvature(self) -> Floats:
        return (self._below * self._amounts + self._above * self.response) * self._factor

    def jet(self) -> Jet:
        gradient = self.gradient()
        with np.errstate(over="ignore"):  # only for a model that is about to be taken back
            pearson = gradient * (self._amounts / self.response - 1)
        middle = (pearson + self._dispersion) / 2
        return Jet(
            [gradient, pearson - self._dispersion], [self.curvature(), np.zeros_like(gradient), middle]
        )


TWEEDIE = Family(
    "tweedie",
    "log",
    "zero or more",
    Tweedie,
    (Parameter("dispersion", np.exp, -60.0, 60.0),),
    has_likelihood=False,
    is_tuned_apart=True,
    most_single=1e12,
)
