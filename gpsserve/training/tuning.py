"""Newton's method for the intercept and a family's own parameters, while the coefficients stand still."""

from dataclasses import dataclass

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.training.problem import Problem
from gpsserve.training.surface import Models, OwnSlopes, Surface

_LONGEST_STEP = 1.5
_FLAT = 1e-12  # no direction counts as flatter than this, beside the axes


@dataclass(frozen=True)
class Tuner:
    """A step no longer than `short` is taken on trust, and is the last. So is one that promises `little`."""

    problem: Problem
    surface: Surface
    short: float = 0.2
    little: float = 1e-7
    most_passes: int = 4

    def tuned(self, fits: Ints, models: Models, known: OwnSlopes | None = None) -> Models:
        """`known` may give the own slopes at the models."""
        values = np.column_stack([models.intercepts, models.own])
        found = OwnSlopes(*map(np.array, known or self.surface.own_slopes(fits, models)))
        going, lengths = np.arange(len(fits)), np.ones(len(fits))
        for _ in range(self.most_passes):
            steps = newton_steps(self.problem, values[going], found.slopes[going], found.bends[going])
            steps *= lengths[going, np.newaxis]
            is_short = abs(steps / step_units(self.problem, values[going])).max(axis=1) <= self.short
            promises = (steps * found.slopes[going]).sum(axis=1)
            sizes = self.problem.family.sizes(found.losses[going], values[going, 1:])
            values[going[is_short]] += steps[is_short]
            # Near a parameter's limit the loss is flat, and the way back promises little at first.
            is_returning = (steps[:, 1:] * np.sign(values[going, 1:]) < -self.short).any(axis=1)
            is_last = is_short | ((promises <= self.little * sizes) & ~is_returning)
            going, trials = going[~is_short], (values[going] + steps)[~is_short]
            if not len(going):
                break
            tried = self.surface.own_slopes(
                fits[going], Models(trials[:, 0], models.columns, models.coefficients[going], trials[:, 1:])
            )
            is_better = tried.losses <= found.losses[going] + self._rounding(found.losses[going])
            is_better |= self.problem.family.is_tuned_apart & np.isfinite(tried.losses)
            values[going[is_better]] = trials[is_better]
            for kept, new in zip(found, tried, strict=True):
                kept[going[is_better]] = new[is_better]
            lengths[going] = np.where(is_better, np.minimum(1, 2 * lengths[going]), lengths[going] / 4)
            if not len(going := going[~is_last[~is_short]]):
                break
        return models._replace(intercepts=values[:, 0].copy(), own=values[:, 1:].copy())

    def _rounding(self, losses: Floats) -> Floats:
        return abs(losses) * np.finfo(self.problem.dtype).eps


def step_units(problem: Problem, values: Floats) -> Floats:
    """Under an identity link the intercept moves in units of the scale, which is the first own parameter."""
    units = np.ones_like(values)
    if problem.family.is_location and problem.family.parameters:
        units[:, 0] = np.exp(values[:, 1])
    return units


def newton_steps(problem: Problem, values: Floats, slopes: Floats, bends: Floats) -> Floats:
    """Give a step downhill from each array row of `values`, an intercept and the own parameters.

    It is Newton's where the loss is convex. It is never long, and keeps each parameter within its range.
    """
    parameters = problem.family.parameters
    lows, highs = np.array([(-np.inf, np.inf), *((item.low, item.high) for item in parameters)]).T
    is_free = ~((values <= lows) & (slopes < 0) | (values >= highs) & (slopes > 0))
    is_free[:, 0] = problem.has_intercept
    units = step_units(problem, values)
    # Each axis is scaled by its own curvature, or by what would make its step as long as is allowed.
    heights = np.maximum(abs(bends.diagonal(axis1=1, axis2=2)), abs(slopes) / units * _FLAT)
    scales = is_free / np.sqrt(np.where(heights > 0, heights, np.inf))
    sizes, axes = np.linalg.eigh(np.nan_to_num(bends * scales[:, np.newaxis] * scales[:, :, np.newaxis]))
    along = np.einsum("mij,mi->mj", axes, np.nan_to_num(slopes * scales)) / np.maximum(abs(sizes), _FLAT)
    directions = axes * scales[:, :, np.newaxis] * along[:, np.newaxis]
    if not problem.family.quadratic:
        reaches = abs(directions / units[:, :, np.newaxis]).max(axis=1, keepdims=True)
        directions /= np.maximum(1, reaches / _LONGEST_STEP)
    return (values + directions.sum(axis=2)).clip(lows, highs) - values
