"""Any family's loss, by passes over fixed blocks of rows that are summed in a fixed order."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.families.family import Family
from gpsserve.training.kernels import summing_kernel
from gpsserve.training.problem import Problem
from gpsserve.training.rows import Rows
from gpsserve.training.surface import Models, Moments, Request, Slopes
from gpsserve.training.threads import share, spans

_ROWS_A_BLOCK = 2048
_VALUES_AT_A_TIME = 1 << 23  # in the results of blocks that wait to be added
_MOST_KEPT_VALUES = 1 << 24


class _Loss(NamedTuple):
    """A row's share of a fit's loss is its weight times the entry for its part in that fit's array row."""

    family: Family
    walked_parts: int
    learn_shares: Floats
    test_shares: Floats


class RowSurface:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        partition = problem.partition
        learns, tests = partition.learns_from, partition.tests_on
        self._learn_shares = learns / problem.fit_weights[:, np.newaxis]
        self._test_shares = tests / ((tests @ problem.part_weights).sum() or 1.0)
        self._fixed: dict[int, Floats] = {}  # by fit: the moments of all columns under a curvature of 1

    def slopes(self, fits: Ints, models: Models) -> Slopes:
        work = partial(_shard_slopes, self._loss(fits), fits, models)
        return Slopes(*self._problem.shards.total(work))

    def moments(self, requests: Sequence[Request]) -> list[Moments]:
        new = [request for request in requests if not self._is_known(request)]
        work = partial(_shard_moments, [(self._loss(request.fits), request) for request in new])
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

    def _loss(self, fits: Ints) -> _Loss:
        problem = self._problem
        return _Loss(
            problem.family, problem.partition.walked_parts, self._learn_shares[fits], self._test_shares[fits]
        )


def _shard_slopes(loss: _Loss, fits: Ints, models: Models, shard: Rows) -> list[Floats]:
    matrix = shard.matrix

    def assess(linear: Floats, rows: slice) -> tuple[Floats, Floats]:
        observed, sums = shard.observed[rows], np.zeros((3, len(fits)))
        response, deviance = loss.family.assess(linear, observed)
        pulls = loss.family.gradient(response, observed)
        if shard.repeats is not None:
            pulls *= (repeats := shard.repeats[fits, rows])
            deviance *= repeats
        weights, bounds = shard.weights[rows].astype(matrix.dtype), shard.bounds - rows.start
        _weigh(deviance, pulls, weights, bounds, loss.learn_shares, loss.test_shares, sums)
        return sums, pulls

    def block_slopes(rows: slice) -> list[Floats]:
        linear = _linear(shard, models, rows)

        def assess_tile(tile: slice) -> Floats:
            sums, linear[:, tile] = assess(
                np.ascontiguousarray(linear[:, tile]), slice(rows.start + tile.start, rows.start + tile.stop)
            )
            return sums

        if len(tiles := spans(0, linear.shape[1], _ROWS_A_BLOCK)) > 1:
            sums, pulls = np.sum(share(assess_tile, tiles), axis=0), linear
        else:
            sums, pulls = assess(linear, rows)
        return [sums, matrix.transposed_times(pulls, rows)]

    sums, gradients = _summed(block_slopes, _blocks(shard, loss), len(fits) * matrix.column_count)
    return [*sums, gradients]


def _shard_moments(requests: Sequence[tuple[_Loss, Request]], shard: Rows) -> list[Floats]:
    def block_moments(loss: _Loss, request: Request, rows: slice) -> list[Floats]:
        weights = (loss.learn_shares.take(shard.parts(rows), axis=1) * shard.weights[rows]).astype(dtype)
        if shard.repeats is not None:
            weights *= shard.repeats[request.fits, rows]
        if request.models is not None:
            response = loss.family.assess(_linear(shard, request.models, rows), shard.observed[rows])[0]
            weights *= loss.family.curvature(response)
        return [shard.matrix.moments(request.columns, np.ones((1, weights.shape[1]), dtype), weights, rows)]

    def answer(item: tuple[_Loss, Request]) -> Floats:
        columns = item[1].columns
        return _summed(partial(block_moments, *item), blocks, columns.size * columns.shape[1])[0]

    dtype, blocks = shard.matrix.dtype, _blocks(shard, requests[0][0])
    return share(answer, requests) if len(blocks) < len(requests) else list(map(answer, requests))


def _linear(shard: Rows, models: Models, rows: slice) -> Floats:
    linear = shard.matrix.times(models.columns, models.coefficients, rows)
    linear += models.intercepts.astype(linear.dtype)[:, np.newaxis]
    return linear


def _blocks(shard: Rows, loss: _Loss) -> list[slice]:
    length = max(_ROWS_A_BLOCK, shard.matrix.fewest_rows)
    return spans(0, int(shard.bounds[loss.walked_parts]), length) or [slice(0, 0)]


def _summed(on_block: Callable[[slice], list[Floats]], blocks: list[slice], size: int) -> list[Floats]:
    """Add in double precision, and give the blocks' own. A block's results hold about `size` values."""
    if len(blocks) == 1:
        return on_block(blocks[0])
    totals: list[Floats] = []
    for batch in spans(0, len(blocks), max(1, _VALUES_AT_A_TIME // size)):
        for sums in share(on_block, blocks[batch]):
            totals = totals or [np.zeros(part.shape) for part in sums]
            for total, part in zip(totals, sums, strict=True):
                total += part
    return [total.astype(part.dtype, copy=False) for total, part in zip(totals, sums, strict=True)]


@summing_kernel
def _weigh(
    deviance: Floats,
    pulls: Floats,
    weights: Floats,
    bounds: Ints,
    learn_shares: Floats,
    test_shares: Floats,
    sums: Floats,
) -> None:
    """Multiply `pulls` by the rows' shares, and add each model's loss, test loss and pulls to `sums`."""
    for part in range(len(bounds) - 1):
        start, stop = max(bounds[part], 0), min(bounds[part + 1], len(weights))
        for model in range(len(pulls) if start < stop else 0):
            deviances, own, ws = deviance[model, start:stop], pulls[model, start:stop], weights[start:stop]
            learn_share = pulls.dtype.type(learn_shares[model, part])
            loss = pull = 0.0
            for row in range(len(ws)):
                loss += ws[row] * deviances[row]
                own[row] *= ws[row] * learn_share
                pull += own[row]
            sums[0, model] += loss * learn_shares[model, part]
            sums[1, model] += loss * test_shares[model, part]
            sums[2, model] += pull
