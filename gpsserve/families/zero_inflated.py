"""Any family with extra zeros, at one constant probability. Its log-odds is the last working parameter."""

from dataclasses import replace
from typing import cast

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.families.family import Family, Jet, Losses, Parameter, Targets, bounded, lazy

_LEAST_CURVATURE_SHARE = 0.1


class ZeroInflated(Losses):
    def __init__(self, family: Family, linear: Floats, targets: Targets, own: Floats) -> None:
        base = cast(Family, family.base)
        self._zero = (targets.observed == 0).astype(linear.dtype)
        self._base_has_zeros, self._has_deviance = base.is_discrete, base.loss_has_zero
        # A stand-in where the base has no density. No share of such a row is the base's.
        shown = targets if base.is_discrete else targets._replace(observed=targets.observed + self._zero)
        self._base = base.losses(family, linear, shown, own[:-1])
        self._extra, self._rest = (_probability(sign * own[-1]).astype(linear.dtype) for sign in (1, -1))

    @lazy
    def response(self) -> Floats:
        return self._base.response * self._rest

    @lazy
    def loss(self) -> Floats:
        others = (self._base.loss - 2 * np.log(self._rest)) * (1 - self._zero)
        return others - np.log(self._zero_mass) * (2 * self._zero)

    def gradient(self) -> Floats:
        return self._base.gradient() * self._share

    def curvature(self) -> Floats:
        gradient, curvature, share = self._base.gradient(), self._base.curvature(), self._share
        exact = curvature - (1 - share) * np.square(gradient)
        return np.maximum(exact, _LEAST_CURVATURE_SHARE * curvature) * share

    def jet(self) -> Jet:
        slopes, bends = self._base.jet()
        share, doubt = self._share, self._share * (1 - self._share)
        doubted = [doubt * slope for slope in slopes]
        pairs = [(row, column) for row in range(len(slopes)) for column in range(row + 1)]
        mixed = [share * bend - doubted[j] * slopes[k] for bend, (j, k) in zip(bends, pairs, strict=True)]
        return Jet(
            [*(share * slope for slope in slopes), self._rest - share],
            [*mixed, *doubted, self._extra * self._rest - doubt],
        )

    def misfit(self) -> Floats:
        return self._misfit

    deviance = misfit

    @lazy
    def _misfit(self) -> Floats:
        """A base's deviance lacks a part of its likelihood, but not where the target is 0."""
        return self.loss + (self._base.misfit() - self._base.loss) if self._has_deviance else self.loss

    @lazy
    def _base_mass(self) -> Floats:
        """The probability of a 0 from the base, on the rows that are 0."""
        if not self._base_has_zeros:
            return np.zeros_like(self._extra)
        return np.exp(bounded(self._base.loss * -0.5)) * self._rest

    @lazy
    def _zero_mass(self) -> Floats:
        return self._base_mass + self._extra

    @lazy
    def _share(self) -> Floats:
        """The probability that a row comes from the base."""
        return np.maximum(self._base_mass / self._zero_mass, 1 - self._zero)


def _probability(log_odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-log_odds))


def zero_inflated(base: Family) -> Family:
    return replace(
        base,
        name=f"zi-{base.name}",
        support=base.support if base.is_discrete else "zero or more",
        losses=ZeroInflated,
        parameters=(*base.parameters, Parameter("zero_probability", _probability, -14.0, 14.0, first=-1.0)),
        base=base,
    )
