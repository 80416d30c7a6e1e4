"""Where a path starts: the best fit of the intercept and the forced columns, by Newton's method."""

import numpy as np

from gpsserve.arrays import Ints
from gpsserve.training.methods.gps import LIVE
from gpsserve.training.problem import Problem
from gpsserve.training.surface import Surface
from gpsserve.training.walker import Start

_MOST_PASSES = 40
_COLLINEAR = 1e3  # directions with a curvature under this many roundings get no coefficient


def fit_unpenalized(problem: Problem, surface: Surface, fit: int, columns: Ints) -> Start:
    mean = float(problem.target_scaling.means[fit])
    best = trial = Start(
        problem.family.null_intercept(mean) if problem.has_intercept else 0.0, columns, np.zeros(len(columns))
    )
    best_loss, coefficients = np.inf, np.zeros(problem.matrix.column_count)
    for _ in range(_MOST_PASSES if len(columns) else 0):
        coefficients[columns] = trial.values
        slopes = surface.slopes(np.array([fit]), np.array([trial.intercept]), coefficients[np.newaxis])
        if not slopes.losses[0] <= best_loss:
            trial = Start((trial.intercept + best.intercept) / 2, columns, (trial.values + best.values) / 2)
            continue
        best, best_loss = trial, slopes.losses[0]
        hessian, means, total = surface.curvature(fit, best.intercept, coefficients, columns)
        gradient = slopes.gradients[0, columns] - means * slopes.intercept_gradients[0]
        move = np.linalg.lstsq(
            hessian, gradient, rcond=_COLLINEAR * float(np.finfo(problem.matrix.dtype).eps)
        )[0]
        intercept_move = slopes.intercept_gradients[0] / total
        if move @ gradient + intercept_move * slopes.intercept_gradients[0] <= LIVE * best_loss:
            break
        trial = Start(float(best.intercept + intercept_move - means @ move), columns, best.values + move)
    return Start(best.intercept, columns[best.values != 0], best.values[best.values != 0])
