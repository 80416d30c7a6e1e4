"""Inverse links: from the linear predictor to the target's scale."""

from collections.abc import Callable

import numpy as np

from gpsserve.arrays import Floats

# exp overflows a double a little past this.
LARGEST_EXPONENT = 700.0


def _logistic(linear: Floats) -> Floats:
    return 1.0 / (1.0 + np.exp(np.minimum(-linear, LARGEST_EXPONENT)))


def _exponential(linear: Floats) -> Floats:
    """Held in range at both ends, since some databases take an underflow as an error too."""
    return np.exp(np.maximum(np.minimum(linear, LARGEST_EXPONENT), -LARGEST_EXPONENT))


INVERSE_LINKS: dict[str, Callable[[Floats], Floats]] = {
    "identity": lambda linear: linear,
    "logit": _logistic,
    "log": _exponential,
}
