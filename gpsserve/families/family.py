"""What the engine asks of a family. It sees only the linear predictor and the observed values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from gpsserve.arrays import Floats

Support = Literal["any", "positive", "zero or more", "count", "share", "successes"]
# Gives log(gamma(x)) and its first derivatives, as many as are asked for, in double precision.
LogGamma = Callable[[Floats, int], list[Floats]]


class Targets(NamedTuple):
    """An entry for each row. With `trials`, `observed` is the share of them."""

    observed: Floats
    trials: Floats | None = None


class Parameter(NamedTuple):
    """One of a family's own. The engine works on a value from `low` to `high`, and begins with `first`."""

    name: str
    shown: Callable[[Floats], Floats]
    low: float
    high: float
    first: float = 0.0
    is_saved: bool = True


class Jet(NamedTuple):
    """Derivatives of minus half the loss, in the linear predictor and then in the own parameters.

    `bends` are minus the second ones: the lower triangle, row by row.
    """

    slopes: list[Floats]
    bends: list[Floats]


class Losses:
    """Some models on some rows. Arrays have a row for each model and a column for each row of data.

    `own` holds a column of working values for each own parameter. `loss` is what a path lowers: the
    deviance, or with own parameters minus twice the log-likelihood.
    """

    response: Floats
    loss: Floats

    def __init__(self, family: "Family", linear: Floats, targets: Targets, own: Floats) -> None:
        raise NotImplementedError

    def gradient(self) -> Floats:
        """Give minus half the loss's derivative in the linear predictor, in an array of its own."""
        raise NotImplementedError

    def curvature(self) -> Floats:
        """Give half the loss's second derivative, or a positive stand-in for it."""
        raise NotImplementedError

    def jet(self) -> Jet:
        return Jet([self.gradient()], [self.curvature()])

    def deviance(self) -> Floats:
        return self.loss

    def misfit(self) -> Floats:
        """Give twice what points are compared by: minus the log-likelihood, where there is one."""
        return self.loss

    def test_loss(self) -> Floats:
        """Give something that ranks models as `misfit` does, and costs less."""
        return self.loss


@dataclass(frozen=True)
class Family:
    name: str
    link: str
    support: Support
    losses: type[Losses]
    parameters: tuple[Parameter, ...] = ()
    has_likelihood: bool = True
    loss_has_zero: bool = True  # a fraction of it means something: it is 0 at best, and no outlier owns it
    is_tuned_apart: bool = False  # the own parameters solve equations of their own, and do not lower the loss
    quadratic: bool = False
    closest_fit: float = 1e-9  # a path ends once this fraction of the first loss is left
    least_deviance: float = 0.0  # and, under `--steps auto`, once the deviance of all rows is this small
    most_single: float = np.inf  # the largest target, or number of trials, that single precision can take
    base: "Family | None" = None  # of a zero-inflated family
    # Training sets these for a run.
    power: float = 1.5
    smoothing: float = 0.01
    log_gamma: LogGamma = NotImplemented

    @property
    def is_location(self) -> bool:
        """The target may be centred and scaled."""
        return self.link == "identity"

    @property
    def is_discrete(self) -> bool:
        return self.support in ("count", "successes")

    def at(self, linear: Floats, targets: Targets, own: Floats) -> Losses:
        return self.losses(self, linear, targets, own)

    def sizes(self, losses: Floats, own: Floats) -> Floats:
        """Give the loss of which a step removes a fraction. `own` has an array row for each model.

        Without a natural zero it is about the mean deviance of rows that are no outliers.
        """
        if self.loss_has_zero:
            return losses
        return np.ones(len(losses)) if self.has_likelihood else 2 * np.exp(own[:, 0])

    def linked(self, mean: Floats) -> Floats:
        return mean if self.is_location else np.log(mean if self.link == "log" else mean / (1 - mean))


def lazy(method: Callable[[Any], Floats]) -> Any:
    """A `functools.cached_property` without its lock, at which in Python 3.11 all threads take turns."""

    def value(losses: Losses) -> Floats:
        known = vars(losses)
        if method.__name__ not in known:
            known[method.__name__] = method(losses)
        return known[method.__name__]

    return property(value)


def bounded(linear: Floats) -> Floats:
    """Keep exp, and products with it, inside the normal range of the precision."""
    largest = 40.0 if linear.itemsize == 4 else 170.0
    return linear.clip(-largest, largest)


def x_log_x(values: Floats) -> Floats:
    return values * np.log(np.where(values > 0, values, 1))
