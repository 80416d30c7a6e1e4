"""Any family's loss, by passes over the shards."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.training.matrices.row_passes import FitLosses, shard_moments, shard_own_slopes, shard_slopes
from gpsserve.training.problem import Problem
from gpsserve.training.surface import Models, Moments, OwnSlopes, Request, Slopes

_MOST_KEPT_VALUES = 1 << 24


class RowSurface:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        partition = problem.partition
        learns, tests = partition.learns_from, partition.tests_on
        self._learn_shares = learns / problem.fit_weights[:, np.newaxis]
        self._test_shares = tests / ((tests @ problem.part_weights).sum() or 1.0)
        self._fixed: dict[int, Floats] = {}  # by fit: the moments of all columns under a curvature of 1

    def slopes(self, fits: Ints, models: Models) -> Slopes:
        work = partial(shard_slopes, self._loss(fits), fits, models)
        return Slopes(*self._problem.shards.total(work))

    def own_slopes(self, fits: Ints, models: Models) -> OwnSlopes:
        [means] = self._problem.shards.total(partial(shard_own_slopes, self._loss(fits), fits, models))
        count = 1 + models.own.shape[1]
        bends, (rows, columns) = np.empty((len(fits), count, count)), np.tril_indices(count)
        bends[:, rows, columns] = bends[:, columns, rows] = means[1 + count :].T
        return OwnSlopes(means[0], means[1 : 1 + count].T, bends)

    def moments(self, requests: Sequence[Request]) -> list[Moments]:
        new = [request for request in requests if not self._is_known(request)]
        work = partial(shard_moments, [(self._loss(request.fits), request) for request in new])
        found = dict(zip(map(id, new), self._problem.shards.total(work) if new else [], strict=True))
        for request in filter(self._is_fixed, new):
            if len(self._fixed) * found[id(request)][0].size < _MOST_KEPT_VALUES:
                self._fixed.update(zip(request.fits.tolist(), found[id(request)], strict=True))
        return [
            Moments(
                found[id(request)] if id(request) in found else self._known(request),
                np.arange(len(request.fits)),
            )
            for request in requests
        ]

    def _is_fixed(self, request: Request) -> bool:
        every = np.arange(self._problem.column_count) if request.models is None else ()
        return request.columns.shape[1] == len(every) and bool((request.columns == every).all())

    def _is_known(self, request: Request) -> bool:
        return all(fit in self._fixed for fit in request.fits.tolist()) and self._is_fixed(request)

    def _known(self, request: Request) -> Floats:
        return np.stack([self._fixed[fit] for fit in request.fits.tolist()])

    def _loss(self, fits: Ints) -> FitLosses:
        problem = self._problem
        return FitLosses(
            problem.family, problem.partition.walked_parts, self._learn_shares[fits], self._test_shares[fits]
        )
