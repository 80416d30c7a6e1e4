"""A shard's part of any family's loss: fixed blocks of rows, summed in a fixed order."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.families.family import Family, Losses
from gpsserve.training.kernels import kernel, summing_kernel
from gpsserve.training.rows import Rows
from gpsserve.training.surface import Models, Request
from gpsserve.training.threads import share, spans

_ROWS_A_BLOCK = 2048
_VALUES_A_TILE = 1 << 16  # fewer would leave the threads waiting for each other's Python
_VALUES_AT_A_TIME = 1 << 23  # in the results of blocks that wait to be added


class FitLosses(NamedTuple):
    """A row's share of a fit's loss is its weight times the entry for its part in that fit's array row."""

    family: Family
    walked_parts: int
    learn_shares: Floats
    test_shares: Floats

    def at(self, linear: Floats, shard: Rows, rows: slice, models: Models) -> Losses:
        return self.family.at(linear, shard.targets(rows), models.own.T[:, :, np.newaxis])

    def means(self, values: Floats, shares: Floats, fits: Ints, shard: Rows, rows: slice) -> Floats:
        """Give the rows' part of each model's mean."""
        values = values if shard.repeats is None else values * shard.repeats[fits, rows]
        means, bounds = np.zeros(len(fits)), shard.bounds - rows.start
        _add_means(values, shard.weights[rows], bounds, shares, means)
        return means


def shard_slopes(loss: FitLosses, fits: Ints, models: Models, shard: Rows) -> list[Floats]:
    matrix = shard.matrix

    def assess(linear: Floats, rows: slice) -> tuple[Floats, Floats]:
        losses = loss.at(linear, shard, rows, models)
        pulls = losses.gradient().astype(matrix.dtype, copy=False)
        wanted = (
            (losses.loss, loss.learn_shares),
            (losses.test_loss(), loss.test_shares),
            (pulls, loss.learn_shares),
        )
        sums = np.array([loss.means(values, shares, fits, shard, rows) for values, shares in wanted])
        if shard.repeats is not None:
            pulls *= shard.repeats[fits, rows]
        _weigh(pulls, shard.weights[rows].astype(matrix.dtype), shard.bounds - rows.start, loss.learn_shares)
        return sums, pulls

    def block_slopes(rows: slice) -> list[Floats]:
        linear = _linear(shard, models, rows)

        def assess_tile(tile: slice) -> Floats:
            sums, linear[:, tile] = assess(
                np.ascontiguousarray(linear[:, tile]), slice(rows.start + tile.start, rows.start + tile.stop)
            )
            return sums

        if len(tiles := spans(0, linear.shape[1], _tile_rows(len(fits)))) > 1:
            sums, pulls = np.sum(share(assess_tile, tiles), axis=0), linear
        else:
            sums, pulls = assess(linear, rows)
        return [sums, matrix.transposed_times(pulls, rows)]

    sums, gradients = _summed(block_slopes, _blocks(shard, loss, len(fits)), len(fits) * matrix.column_count)
    return [*sums, gradients]


def shard_own_slopes(loss: FitLosses, fits: Ints, models: Models, shard: Rows) -> list[Floats]:
    def block_means(rows: slice) -> list[Floats]:
        linear = _linear(shard, models, rows)

        def tile_means(tile: slice) -> Floats:
            own = slice(rows.start + tile.start, rows.start + tile.stop)
            losses = loss.at(np.ascontiguousarray(linear[:, tile]), shard, own, models)
            slopes, bends = losses.jet()
            wanted = (losses.loss, *slopes, *bends)
            return np.array([loss.means(values, loss.learn_shares, fits, shard, own) for values in wanted])

        return [
            np.sum(
                share(tile_means, spans(0, linear.shape[1], _tile_rows(len(fits))) or [rows]),
                axis=0,
            )
        ]

    return _summed(block_means, _blocks(shard, loss, len(fits)), len(fits))


def shard_moments(requests: Sequence[tuple[FitLosses, Request]], shard: Rows) -> list[Floats]:
    def block_moments(loss: FitLosses, request: Request, rows: slice) -> list[Floats]:
        weights = (loss.learn_shares.take(shard.parts(rows), axis=1) * shard.weights[rows]).astype(dtype)
        if shard.repeats is not None:
            weights *= shard.repeats[request.fits, rows]
        if request.models is not None:
            weights *= loss.at(_linear(shard, request.models, rows), shard, rows, request.models).curvature()
        return [shard.matrix.moments(request.columns, np.ones((1, weights.shape[1]), dtype), weights, rows)]

    def answer(item: tuple[FitLosses, Request]) -> Floats:
        columns = item[1].columns
        return _summed(partial(block_moments, *item), blocks, columns.size * columns.shape[1])[0]

    dtype, blocks = shard.matrix.dtype, _blocks(shard, requests[0][0])
    return share(answer, requests) if len(blocks) < len(requests) else list(map(answer, requests))


def _linear(shard: Rows, models: Models, rows: slice) -> Floats:
    linear = shard.matrix.times(models.columns, models.coefficients, rows)
    linear += models.intercepts.astype(linear.dtype)[:, np.newaxis]
    return shard.with_offsets(linear, rows)


def _blocks(shard: Rows, loss: FitLosses, models: int | None = None) -> list[slice]:
    """Given how many `models` there are, few take longer blocks, if there are rows enough to share out."""
    rows = int(shard.bounds[loss.walked_parts])
    length = min(_tile_rows(models), rows // 8) if models else 0
    return spans(0, rows, max(length, _ROWS_A_BLOCK, shard.matrix.fewest_rows)) or [slice(0, 0)]


def _tile_rows(models: int) -> int:
    return max(_ROWS_A_BLOCK, _VALUES_A_TILE // models)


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
def _add_means(values: Floats, weights: Floats, bounds: Ints, shares: Floats, means: Floats) -> None:
    for part in range(len(bounds) - 1):
        start, stop = max(bounds[part], 0), min(bounds[part + 1], len(weights))
        for model in range(len(values) if start < stop else 0):
            own, ws, total = values[model, start:stop], weights[start:stop], 0.0
            for row in range(len(ws) if shares[model, part] else 0):
                total += ws[row] * own[row]
            means[model] += total * shares[model, part]


@kernel
def _weigh(pulls: Floats, weights: Floats, bounds: Ints, shares: Floats) -> None:
    """Multiply by the rows' shares of each model's loss."""
    for part in range(len(bounds) - 1):
        start, stop = max(bounds[part], 0), min(bounds[part + 1], len(weights))
        for model in range(len(pulls) if start < stop else 0):
            own, ws, part_share = (
                pulls[model, start:stop],
                weights[start:stop],
                pulls.dtype.type(shares[model, part]),
            )
            for row in range(len(ws)):
                own[row] *= ws[row] * part_share
