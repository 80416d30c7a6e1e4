"""The loss as the lockstep loop sees it: slopes and curvatures at given coefficients, and no rows."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from gpsserve.arrays import Floats, Ints


class Models(NamedTuple):
    """`coefficients` has an array row for each model. All but the rising `columns` are 0."""

    intercepts: Floats
    columns: Ints
    coefficients: Floats
    own: Floats  # the working values of the family's own parameters


class OwnSlopes(NamedTuple):
    """An entry for each model: the family's `Jet`, in the intercept and the own parameters, and the loss."""

    losses: Floats
    slopes: Floats
    bends: Floats  # a symmetric matrix


class Slopes(NamedTuple):
    """An entry for each model. A loss is the family's mean, and a gradient minus half its derivative."""

    losses: Floats
    test_losses: Floats  # the held-out rows' part of the mean over all test rows
    intercept_gradients: Floats
    gradients: Floats


class Request(NamedTuple):
    """For each fit, an array row of rising columns. Without `models`, every row's curvature counts as 1."""

    fits: Ints
    columns: Ints
    models: Models | None


class Moments(NamedTuple):
    """Half the loss's second derivatives. Entry t of a request has `values[places[t]]`, in which the
    intercept follows the request's columns."""

    values: Floats
    places: Ints


class Surface(Protocol):
    def slopes(self, fits: Ints, models: Models) -> Slopes: ...

    def own_slopes(self, fits: Ints, models: Models) -> OwnSlopes: ...

    def moments(self, requests: Sequence[Request]) -> list[Moments]: ...
