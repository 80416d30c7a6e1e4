"""Any family's loss, by passes over fixed blocks of rows that are summed in a fixed order."""

from collections.abc import Callable

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.training.problem import Problem
from gpsserve.training.surface import Curvature, Slopes, profiled
from gpsserve.training.threads import Threads, spans

_ROWS_A_BLOCK = 2048
_BLOCKS_AT_A_TIME = 64
_MOST_KEPT_CURVATURES = 64


class RowSurface:
    def __init__(self, problem: Problem, threads: Threads) -> None:
        self._problem = problem
        self._threads = threads
        partition = problem.partition
        self._blocks = spans(0, int(partition.bounds[partition.walked_parts]), _ROWS_A_BLOCK)
        self._parts = partition.parts[partition.order]
        self._weights = problem.weights.astype(problem.matrix.dtype)
        part_weights = np.bincount(self._parts, problem.weights[: len(self._parts)])
        learns, tests = partition.learns_from, partition.tests_on
        self._fixed_curvatures: dict[int, Curvature] = {}
        self._learn_shares = learns / (learns @ part_weights)[:, np.newaxis]
        self._test_shares = tests / ((tests @ part_weights).sum() or 1.0)

    def slopes(self, fits: Ints, intercepts: Floats, coefficients: Floats) -> Slopes:
        matrix, family = self._problem.matrix, self._problem.family
        learn_shares, test_shares = self._learn_shares[fits], self._test_shares[fits]
        offsets = intercepts.astype(matrix.dtype)[:, np.newaxis]

        def block_slopes(rows: slice) -> tuple[Floats, ...]:
            observed, weights = self._problem.observed[rows], self._row_weights(fits, rows)
            linear = matrix.times(coefficients, rows)
            linear += offsets
            response, deviance = family.assess(linear, observed)
            parts, starts, counts = np.unique(self._parts[rows], return_index=True, return_counts=True)
            deviance *= weights
            part_losses = np.add.reduceat(deviance, starts, axis=1)
            pulls = family.gradient(response, observed)
            pulls *= weights
            pulls *= learn_shares[:, parts].astype(matrix.dtype).repeat(counts, axis=1)
            return (
                (part_losses * learn_shares[:, parts]).sum(axis=1),
                (part_losses * test_shares[:, parts]).sum(axis=1),
                pulls.sum(axis=1),
                matrix.transposed_times(pulls, rows),
            )

        return Slopes(*(np.asarray(total, np.float64) for total in self._summed(block_slopes)))

    def curvature(self, fit: int, intercept: float, coefficients: Floats, columns: Ints) -> Curvature:
        problem, family = self._problem, self._problem.family

        def row_curvatures(rows: slice) -> Floats:
            linear = problem.matrix.times(coefficients[np.newaxis], rows)[0] + intercept
            return family.curvature(family.assess(linear, problem.observed[rows])[0])

        is_fixed = family.quadratic and len(columns) == problem.matrix.column_count
        if is_fixed and fit in self._fixed_curvatures:
            return self._fixed_curvatures[fit]
        moments = self._moments(fit, columns, None if family.quadratic else row_curvatures)
        curvature = profiled(moments, len(columns), problem.has_intercept)
        if is_fixed and len(self._fixed_curvatures) < _MOST_KEPT_CURVATURES:
            self._fixed_curvatures[fit] = curvature
        return curvature

    def covariances(self, fit: int, columns: Ints) -> Floats:
        return profiled(self._moments(fit, columns, None), len(columns), True).hessian

    def _moments(self, fit: int, columns: Ints, reweight: Callable[[slice], Floats] | None) -> Floats:
        matrix = self._problem.matrix
        shares = self._learn_shares[fit].astype(matrix.dtype)

        def block_moments(rows: slice) -> tuple[Floats]:
            weights = self._row_weights(fit, rows) * shares[self._parts[rows]]
            if reweight:
                weights *= reweight(rows)
            return (matrix.moments(columns, np.ones((1, len(weights)), matrix.dtype), weights, rows),)

        return self._summed(block_moments)[0]

    def _row_weights(self, fits: Ints | int, rows: slice) -> Floats:
        repeats = self._problem.repeats
        return self._weights[rows] if repeats is None else self._weights[rows] * repeats[fits, rows]

    def _summed(self, on_block: Callable[[slice], tuple[Floats, ...]]) -> list[Floats]:
        if len(self._blocks) == 1:
            return list(on_block(self._blocks[0]))
        totals: list[Floats] = []
        for batch in spans(0, len(self._blocks), _BLOCKS_AT_A_TIME):
            for sums in self._threads.map(on_block, self._blocks[batch]):
                totals = totals or [np.zeros(part.shape) for part in sums]
                for total, part in zip(totals, sums, strict=True):
                    total += part
        return totals
