"""Shares between 0 and 1, and successes whose probability varies as such a share does.

With a = mean * precision and b = precision - a, both log-likelihoods are f(a) + g(b) + h(precision). The
working parameter is log(precision). The sums that cancel are done in double precision.
"""

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.families.binomial import log_ways, outcomes
from gpsserve.families.family import Family, Jet, Losses, Parameter, Targets, lazy

_LARGEST_LOG_ODDS = 40.0
_Parts = tuple[list[Floats], list[Floats], list[Floats]]  # f, g and h, each with its derivatives


class _BetaLike(Losses):
    def __init__(self, family: Family, linear: Floats, targets: Targets, own: Floats) -> None:
        self._family, self._targets, self._precision = family, targets, np.exp(own[0])
        self._dtype = linear.dtype
        odds = np.exp(linear.clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS), dtype=np.float64)
        self._b = odds + 1
        np.divide(self._precision, self._b, out=self._b)
        self._a = np.multiply(odds, self._b, out=odds)
        self.response = self._rounded(self._a) / self._rounded(self._precision)
        self._known: _Parts = ([], [], [])

    @lazy
    def loss(self) -> Floats:
        """It waits until asked for, as the derivatives bring the logs with them."""
        f, g, h = self._parts(0)
        total = f[0] + g[0]
        total += h[0]
        return self._rounded(total) * -2

    @lazy
    def _rest(self) -> Floats:
        return self._rounded(self._b) / self._rounded(self._precision)

    @lazy
    def _spread(self) -> Floats:
        """How fast a grows with the linear predictor."""
        return self._rounded(self._a) * self._rest

    def gradient(self) -> Floats:
        f, g, _ = self._parts(1)
        return self._rounded(f[1] - g[1]) * self._spread

    def jet(self) -> Jet:
        (_, f1, f2), (_, g1, g2), (_, h1, h2) = self._parts(2)
        a, b, precision, gradient = self._a, self._b, self._precision, self.gradient()
        slope, af2, bg2 = self._rounded(a * f1 + b * g1 + precision * h1), a * f2, b * g2
        by_a, by_b = self._rounded(af2), self._rounded(bg2)
        bends = [
            (self.response - self._rest) * gradient
            - self._spread * (self._rest * by_a + self.response * by_b),
            self._spread * (by_b - by_a) - gradient,
            -slope - self._rounded(a * af2 + b * bg2 + precision**2 * h2),
        ]
        return Jet([gradient, slope], bends)

    def _rounded(self, values: Floats) -> Floats:
        return values.astype(self._dtype, copy=False)

    def _parts(self, order: int) -> _Parts:
        if len(self._known[0]) <= order:
            self._known = self._find_parts(order)
        return self._known

    def _find_parts(self, order: int) -> _Parts:
        raise NotImplementedError


class Beta(_BetaLike):
    def curvature(self) -> Floats:
        """Fisher's information is about this, and 1 where a or b is near 0."""
        return self._spread + self._rest**2 + self.response**2

    def _find_parts(self, order: int) -> _Parts:
        shares, log_gamma = self._targets.observed.astype(np.float64), self._family.log_gamma

        def part(shape: Floats, logs: Floats) -> list[Floats]:
            powers = [(shape - 1) * logs, logs, np.zeros(1)]
            return [
                np.subtract(power, own, out=own)
                for power, own in zip(powers, log_gamma(shape, order), strict=False)
            ]

        return (
            part(self._a, np.log(shares)),
            part(self._b, np.log1p(-shares)),
            log_gamma(self._precision, order),
        )


class BetaBinomial(_BetaLike):
    def curvature(self) -> Floats:
        """This is the information of the mean and the variance alone."""
        trials = outcomes(self._targets)[0]
        return (self.response * self._rest + 1e-9) * self._rounded(
            trials / (1 + (trials - 1) / (1 + self._precision))
        )

    def _find_parts(self, order: int) -> _Parts:
        (trials, successes, failures), log_gamma = outcomes(self._targets), self._family.log_gamma

        def rising(first: Floats, count: Floats) -> list[Floats]:
            pairs = zip(log_gamma(first + count, order), log_gamma(first, order), strict=True)
            return [np.subtract(top, bottom, out=top) for top, bottom in pairs]

        distinct, places = np.unique(trials, return_inverse=True)
        h = [(-table).take(places, axis=1, mode="clip") for table in rising(self._precision, distinct)]
        h[0] += log_ways(self._family, self._targets)
        return rising(self._a, successes), rising(self._b, failures), h


def _correlation(log_precision: Floats) -> Floats:
    return 1 / (1 + np.exp(log_precision))


BETA = Family(
    "beta",
    "logit",
    "share",
    Beta,
    (Parameter("precision", np.exp, -10.0, 18.0, first=1.0),),
    loss_has_zero=False,
    most_single=0.9999,
)
BETA_BINOMIAL = Family(
    "beta-binomial",
    "logit",
    "successes",
    BetaBinomial,
    (Parameter("overdispersion", _correlation, -10.0, 14.0, first=1.0),),
    loss_has_zero=False,
    most_single=100_000,
)
