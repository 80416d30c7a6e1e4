"""Logistic regression of a target that is 0 or 1."""

import math

import numpy as np

from gpsserve.arrays import Floats

# Keeps exp, and products with it, inside the normal range of single precision.
_LARGEST_LOG_ODDS = 50.0
_LEAST_CURVATURE = 1e-9


class Binomial:
    name = "binomial"
    link = "logit"
    quadratic = False
    closest_fit = 1e-3  # separable classes would otherwise send the coefficients to infinity
    least_deviance = 2.0  # n rows cannot show that the wrong class is rarer than about 1 in n

    def null_intercept(self, mean: float) -> float:
        return math.log(mean / (1 - mean))

    def assess(self, linear: Floats, observed: Floats) -> tuple[Floats, Floats]:
        """With m the log-odds of the wrong class, the deviance is 2 log(1 + exp(m)), and never under 2m."""
        towards_wrong = 1 - 2 * observed
        wrong_log_odds = linear * towards_wrong
        odds = np.clip(wrong_log_odds, -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
        np.exp(odds, out=odds)
        total = odds + 1
        response = np.divide(odds, total, out=odds)
        response *= towards_wrong
        response += observed
        deviance = np.maximum(np.log(total, out=total), wrong_log_odds, out=total)
        deviance *= 2
        return response, deviance

    def gradient(self, response: Floats, observed: Floats) -> Floats:
        return observed - response

    def curvature(self, response: Floats) -> Floats:
        return np.maximum(response * (1 - response), _LEAST_CURVATURE)
