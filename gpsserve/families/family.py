"""What the engine asks of a family."""

from typing import Protocol

from gpsserve.arrays import Floats


class Family(Protocol):
    """Arrays have a column for each row of data, and keep their precision."""

    name: str
    link: str
    quadratic: bool  # the deviance is the squared error, so the target may be centred and scaled
    closest_fit: float  # a path ends once this fraction of the first deviance is left
    least_deviance: float  # and, under `--steps auto`, once the deviance of all rows is this small

    def null_intercept(self, mean: float) -> float:
        """Give the best intercept of a model with no terms."""

    def assess(self, linear: Floats, observed: Floats) -> tuple[Floats, Floats]:
        """Give each row's response and deviance."""

    def gradient(self, response: Floats, observed: Floats) -> Floats:
        """Give minus half the deviance's derivative in the linear predictor."""

    def curvature(self, response: Floats) -> Floats:
        """Give half the deviance's second derivative, or a positive stand-in for it."""
