"""Where a path starts: the best fit of the intercept and the forced columns, by Newton's method."""

import numpy as np

from gpsserve.arrays import Ints
from gpsserve.training.methods.gps import LIVE
from gpsserve.training.problem import Problem
from gpsserve.training.surface import Models, Request, Surface
from gpsserve.training.walkers import Start

_MOST_PASSES = 40
_COLLINEAR = 1e3  # directions with a curvature under this many roundings get no coefficient


def as_models(start: Start) -> Models:
    return Models(np.array([start.intercept]), start.columns, start.values[np.newaxis])


def fit_unpenalized(problem: Problem, surface: Surface, fit: int, columns: Ints) -> Start:
    mean = float(problem.target_scaling.means[fit])
    intercept = problem.family.null_intercept(mean) if problem.has_intercept else 0.0
    best = newton_passes(
        problem, surface, fit, Start(intercept, columns, np.zeros(len(columns))), _MOST_PASSES
    )
    return Start(best.intercept, columns[best.values != 0], best.values[best.values != 0])


def newton_passes(problem: Problem, surface: Surface, fit: int, trial: Start, passes: int) -> Start:
    best, columns, count = trial, trial.columns, len(trial.columns)
    best_loss, fits = np.inf, np.array([fit])
    for _ in range(passes if count else 0):
        slopes = surface.slopes(fits, as_models(trial))
        if not slopes.losses[0] <= best_loss:
            trial = Start((trial.intercept + best.intercept) / 2, columns, (trial.values + best.values) / 2)
            continue
        best, best_loss, intercept_gradient = trial, slopes.losses[0], slopes.intercept_gradients[0]
        [found] = surface.moments([Request(fits, columns[np.newaxis], as_models(best))])
        moments = found.values[found.places[0]].astype(np.float64)
        total = moments[count, count] if problem.has_intercept else np.inf
        means = moments[count, :count] / total
        hessian = moments[:count, :count] - np.outer(moments[count, :count], means)
        gradient = slopes.gradients[0, columns] - means * intercept_gradient
        move = np.linalg.lstsq(hessian, gradient, rcond=_COLLINEAR * float(np.finfo(found.values.dtype).eps))[
            0
        ]
        intercept_move = intercept_gradient / total
        if move @ gradient + intercept_move * intercept_gradient <= LIVE * best_loss:
            break
        trial = Start(float(best.intercept + intercept_move - means @ move), columns, best.values + move)
    return best
