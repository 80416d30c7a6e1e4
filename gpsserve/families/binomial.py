"""Logistic regression of a target that is 0 or 1, or a share of some trials."""

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.families.family import Family, Losses, Targets, bounded, x_log_x

_LEAST_CURVATURE = 1e-9


class Binomial(Losses):
    def __init__(self, family: Family, linear: Floats, targets: Targets, own: Floats) -> None:
        """With m the log-odds of the rarer outcome, a row without it has the deviance 2 log(1 + exp(m))."""
        self._family, self._targets = family, targets
        commoner = np.rint(targets.observed)
        towards_rarer = 1 - 2 * commoner
        log_odds = linear * towards_rarer
        odds = bounded(log_odds)
        np.exp(odds, out=odds)
        total = odds + 1
        self.response = np.divide(odds, total, out=odds)
        self.response *= towards_rarer
        self.response += commoner
        self.loss = np.maximum(np.log(total, out=total), log_odds, out=total)
        if targets.trials is None:
            self.loss *= 2
            return
        self.loss -= np.multiply(log_odds, abs(targets.observed - commoner), out=log_odds)
        self.loss += _saturated(targets.observed)
        self.loss *= 2 * targets.trials

    def gradient(self) -> Floats:
        return self._times_trials(self._targets.observed - self.response)

    def curvature(self) -> Floats:
        return self._times_trials(np.maximum(self.response * (1 - self.response), _LEAST_CURVATURE))

    def misfit(self) -> Floats:
        observed, trials = self._targets
        if trials is None:
            return self.loss
        constant = trials * _saturated(observed.astype(np.float64)) + log_ways(self._family, self._targets)
        return self.loss - (2 * constant).astype(self.loss.dtype)

    def _times_trials(self, values: Floats) -> Floats:
        return (
            values if self._targets.trials is None else np.multiply(values, self._targets.trials, out=values)
        )


def _saturated(shares: Floats) -> Floats:
    return x_log_x(shares) + x_log_x(1 - shares)


def outcomes(targets: Targets) -> Floats:
    """Give the trials, the successes and the failures."""
    trials = np.ones(len(targets.observed)) if targets.trials is None else targets.trials.astype(np.float64)
    successes = np.rint(targets.observed * trials)
    return np.stack([trials, successes, trials - successes])


def log_ways(family: Family, targets: Targets) -> Floats:
    """Give the log of the binomial coefficient."""
    [(trials, successes, failures)] = family.log_gamma(outcomes(targets) + 1, 0)
    return trials - successes - failures


BINOMIAL = Family("binomial", "logit", "successes", Binomial, closest_fit=1e-6, most_single=1000)
# Separable classes would send the coefficients to infinity, and n rows cannot show that the wrong class is
# rarer than about 1 in n.
BINARY = Family("binomial", "logit", "successes", Binomial, closest_fit=1e-3, least_deviance=2.0)
