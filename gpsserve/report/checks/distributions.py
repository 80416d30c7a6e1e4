"""Each record's fitted distribution, and the residuals that follow from it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from gpsserve.arrays import Floats
from gpsserve.model.model import Model

_TAIL = 1e-15  # so residuals stay within about 8
_MOST_TERMS_ADDED = 1_000
_MOST_SIZE = 1e9  # of a mixing distribution that has all but vanished


class Fitted(NamedTuple):
    """`at_most` gives each record's probability of a value or less. With trials, a value is the successes."""

    at_most: Callable[[Floats], Floats]
    is_count: bool
    zero_probability: float

    def cdf(self, values: Floats) -> Floats:
        if not self.is_count and not self.zero_probability:
            return self.at_most(values)
        mixed = self.zero_probability + (1 - self.zero_probability) * self.at_most(np.maximum(values, 0))
        return np.where(values < 0, 0.0, mixed)

    def quantile_residuals(self, values: Floats) -> tuple[Floats, Floats]:
        """Give Dunn and Smyth's, with a seeded draw within each jump, and those at each jump's middle."""
        high = self.cdf(values)
        if self.is_count:
            low = self.cdf(values - 1)
        else:
            low = np.where(values == 0, 0.0, high) if self.zero_probability else high
        drawn = low + np.random.default_rng(0).random(len(values)) * (high - low)
        first, second = (special.ndtri(share.clip(_TAIL, 1 - _TAIL)) for share in (drawn, (low + high) / 2))
        return first, second


def fitted(model: Model, response: Floats, trials: Floats) -> Fitted | None:
    """Give None for a family that has no distribution function in closed form."""
    from scipy import stats

    own, mean = model.origin.parameters, response / (model.scale or 1.0)
    at_most: Callable[[Floats], Floats]
    match family := model.origin.family.removeprefix("zi-"):
        case "poisson":
            at_most = stats.poisson(mean).cdf
        case "negative-binomial" if "theta" in own:
            theta = min(own["theta"], _MOST_SIZE)
            at_most = stats.nbinom(theta, theta / (theta + mean)).cdf
        case "binomial":
            at_most = stats.binom(trials, mean.clip(0, 1)).cdf
        case "beta-binomial" if "overdispersion" in own:
            size = 1 / np.clip(own["overdispersion"], 1 / _MOST_SIZE, 1 - _TAIL) - 1
            at_most = _beta_binomial(trials, mean.clip(_TAIL, 1 - _TAIL), size)
        case "gamma" | "exponential" if "dispersion" in own:
            dispersion = max(own["dispersion"], 1 / _MOST_SIZE)
            at_most = stats.gamma(1 / dispersion, scale=mean * dispersion).cdf
        case "beta" if "precision" in own:
            mean = mean.clip(_TAIL, 1 - _TAIL)
            at_most = stats.beta(mean * own["precision"], (1 - mean) * own["precision"]).cdf
        case "cauchy" if "scale" in own:
            at_most = stats.cauchy(mean, own["scale"]).cdf
        case _:
            return None
    return Fitted(at_most, family == "poisson" or family.endswith("binomial"), 1 - model.scale)


def _beta_binomial(trials: Floats, mean: Floats, size: float) -> Callable[[Floats], Floats]:
    """SciPy's own adds up each record's terms in a Python loop."""
    from scipy import stats

    a, b = mean * size, (1 - mean) * size

    def at_most(successes: Floats) -> Floats:
        # With many successes, a beta of the same mean and variance is close.
        spread = np.maximum(trials * (size + 1) / (trials + size) - 1, _TAIL)
        total = special.betainc(mean * spread, (1 - mean) * spread, ((successes + 0.5) / trials).clip(0, 1))
        rows = np.flatnonzero((successes <= _MOST_TERMS_ADDED) & (successes < trials))
        total[rows] = 0.0
        for count in range(_MOST_TERMS_ADDED + 1):
            if not len(rows := rows[successes[rows] >= count]):
                break
            total[rows] += stats.betabinom.pmf(count, trials[rows], a[rows], b[rows])
        return total

    return at_most


def deviance_residuals(observed: Floats, mean: Floats, power: float, dispersion: float) -> Floats:
    """Give those of a variance of dispersion * mean ** power, for a power from 1 up to 2."""
    if power == 1:
        half = special.xlogy(observed, observed / mean) - (observed - mean)
    else:
        half = (
            observed ** (2 - power) / ((1 - power) * (2 - power))
            - observed * mean ** (1 - power) / (1 - power)
            + mean ** (2 - power) / (2 - power)
        )
    return np.sign(observed - mean) * np.sqrt(2 * np.maximum(half, 0) / dispersion)
