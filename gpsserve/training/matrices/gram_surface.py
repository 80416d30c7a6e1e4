"""Squared error from one Gram matrix a part: after a single pass, no step reads a row."""

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.training.problem import Problem
from gpsserve.training.surface import Curvature, Slopes, profiled
from gpsserve.training.threads import Threads, spans

_ROWS_A_BLOCK = 1024


class GramSurface:
    """The Gram matrices are those of the columns, a column of ones and the target, in that order."""

    def __init__(self, problem: Problem, threads: Threads) -> None:
        partition, count = problem.partition, problem.matrix.column_count
        columns, bounds = np.arange(count), partition.bounds.tolist()

        def gram(part: int, weights: Floats = problem.weights) -> Floats:
            total = np.zeros((count + 2, count + 2))
            for rows in spans(bounds[part], bounds[part + 1], _ROWS_A_BLOCK):
                extras = np.stack([np.ones_like(problem.observed[rows]), problem.observed[rows]])
                total += problem.matrix.moments(columns, extras, weights[rows], rows)
            return total

        tested = {}
        if problem.repeats is None:
            parts = np.array(threads.map(gram, range(partition.walked_parts)))
            # Summed, not subtracted from the whole, so that an outlier among the test rows leaves no trace.
            self._learn = np.tensordot(
                partition.learns_from[:, : len(parts)].astype(np.float64), parts, axes=1
            )
            tested = {fit: parts[part] for fit, part in enumerate(partition.held_out) if part is not None}
        else:
            weights = problem.weights[partition.learn_rows]
            self._learn = np.array(
                threads.map(lambda repeats: gram(0, weights * repeats), list(problem.repeats))
            )
        self._learn /= self._learn[:, count, count].reshape(-1, 1, 1).copy()
        test_weight = sum(moments[count, count] for moments in tested.values())
        self._test = {fit: moments / test_weight for fit, moments in tested.items()}
        self._curvatures = [profiled(moments, count, problem.has_intercept) for moments in self._learn]

    def slopes(self, fits: Ints, intercepts: Floats, coefficients: Floats) -> Slopes:
        residuals = np.column_stack([-coefficients, -intercepts, np.ones(len(fits))])
        products, test_products = np.zeros((2, *residuals.shape))
        for fit in np.unique(fits).tolist():
            models = fits == fit
            products[models] = residuals[models] @ self._learn[fit]
            if fit in self._test:
                test_products[models] = residuals[models] @ self._test[fit]
        losses = np.maximum((products * residuals).sum(axis=1), 0.0)
        return Slopes(
            losses, (test_products * residuals).sum(axis=1), products[:, -2], products[:, :-2].copy()
        )

    def curvature(self, fit: int, intercept: float, coefficients: Floats, columns: Ints) -> Curvature:
        whole = self._curvatures[fit]
        if len(columns) == len(whole.means):
            return whole
        return Curvature(whole.hessian[np.ix_(columns, columns)], whole.means[columns], whole.total)

    def covariances(self, fit: int, columns: Ints) -> Floats:
        with_ones = np.append(columns, len(self._curvatures[fit].means))
        return profiled(self._learn[fit][np.ix_(with_ones, with_ones)], len(columns), True).hessian
