"""What a shard does to measure paths: predict its rows, a run of points and a block of rows at a time."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Bools, Floats
from gpsserve.families.family import Family, Losses
from gpsserve.metrics.catalog import Kind
from gpsserve.training.matrices.matrix import Moves
from gpsserve.training.measuring import ranking
from gpsserve.training.measuring.sums import SUM_COUNT, add_row_sums
from gpsserve.training.rows import Rows
from gpsserve.training.threads import share, spans

_VALUES_A_BLOCK = 1 << 16
_FEWEST_ROWS_A_BLOCK = 1024
# A histogram of losses has this many bins for each doubling, over this many doublings either side of 1.
_BINS_A_DOUBLING, _DOUBLINGS = 32, 64


class Job(NamedTuple):
    """One path on one sample. Each fit in `moves` predicts the parts that its array row marks."""

    moves: Mapping[int, Moves]
    own: Sequence[Floats]  # for each of those fits, its own parameters' working values: a column for each
    predicts: Bools
    runs: Sequence[slice]
    mean: float = 0.0  # of the sample's working target
    bins: ranking.Bins | None = None  # for ranking rows that lie in several shards

    def pieces(self, shard: Rows) -> Iterator[tuple[int, Moves, slice]]:
        """Give the fit's place among the job's, its moves, and some of its rows."""
        for place, (fit, moves) in enumerate(self.moves.items()):
            yield from ((place, moves, rows) for rows in shard.slices(self.predicts[fit]))


class _Task:
    def __init__(self, job: Job, shard: Rows, family: Family, kind: Kind) -> None:
        self._job, self._shard, self._family, self._kind = job, shard, family, kind
        self._pieces = list(job.pieces(shard))
        self._ranker = None
        if kind == "binary":
            rows = [rows for *_, rows in self._pieces]
            self._ranker = ranking.Ranker(_joined(shard.observed, rows), _joined(shard.weights, rows))

    def measure(self, run: slice, weights: Floats, reciprocals: Floats) -> tuple[Floats, Floats]:
        job, shard, ranker, count = self._job, self._shard, self._ranker, run.stop - run.start
        scores = np.empty((count, ranker.rows if ranker else 0), shard.matrix.dtype)
        sums, filled = np.zeros((len(job.moves), count, SUM_COUNT)), 0
        length = max(_VALUES_A_BLOCK // count, _FEWEST_ROWS_A_BLOCK, shard.matrix.fewest_rows)
        for place, moves, piece in self._pieces:
            for rows in spans(piece.start, piece.stop, length):
                linear = shard.with_offsets(shard.matrix.predict(moves, run, rows), rows)
                for tile in spans(
                    0, linear.shape[1], max(_FEWEST_ROWS_A_BLOCK, 2 * _VALUES_A_BLOCK // count)
                ):
                    own = slice(rows.start + tile.start, rows.start + tile.stop)
                    losses = self._family.at(
                        np.ascontiguousarray(linear[:, tile]), shard.targets(own), job.own[place][:, run]
                    )
                    self._add(losses, own, weights[own], reciprocals[own], sums[place])
                if ranker:
                    scores[:, filled : filled + linear.shape[1]] = linear
                    filled += linear.shape[1]
        if ranker is None:
            return sums, np.empty((count, 0))
        return sums, ranker.rank(scores) if job.bins is None else ranker.histograms(scores, job.bins, run)

    def _add(self, losses: Losses, rows: slice, weights: Floats, reciprocals: Floats, sums: Floats) -> None:
        shard, response, observed = self._shard, losses.response, self._shard.observed[rows]
        if shard.removed is not None:
            response, observed = response + shard.removed[rows], observed + shard.removed[rows]
        with_losses = self._kind != "squared"
        arrays = (response, losses.misfit(), losses.deviance()) if with_losses else (response,) * 3
        response, misfit, deviance = (values.astype(weights.dtype, copy=False) for values in arrays)
        flags = (with_losses, self._kind == "binary", len(self._job.moves) == 1)
        add_row_sums(response, misfit, deviance, observed, weights, reciprocals, self._job.mean, *flags, sums)


def measure(jobs: Sequence[Job], family: Family, kind: Kind, scale: float, shard: Rows) -> list[Floats]:
    """Give each job's sums by fit and point, and then its ranks or histograms by point.

    `scale` is the working target's.
    """
    sizes, dtype = abs(shard.raw_observed), shard.matrix.dtype
    with np.errstate(over="ignore"):
        reciprocals = (scale / np.where(sizes > 0, sizes, np.inf)).astype(dtype)
    weights = shard.weights.astype(dtype)
    by_job = [(_Task(job, shard, family, kind), job.runs) for job in jobs]
    tasks = [(task, run) for task, runs in by_job for run in runs]
    found = iter(share(lambda item: item[0].measure(item[1], weights, reciprocals), tasks))
    results = []
    for job in jobs:
        sums, ranks = zip(*(next(found) for _ in job.runs), strict=True)
        results += [np.concatenate(sums, axis=1), np.concatenate(ranks)]
    return results


def one_point_losses(job: Job, family: Family, shard: Rows) -> Iterator[tuple[int, slice, Floats, Losses]]:
    """For each piece: its fit's place, its rows, and the first point's linear predictor and losses."""
    for place, moves, rows in job.pieces(shard):
        linear = shard.with_offsets(shard.matrix.predict(moves, slice(0, 1), rows), rows).astype(np.float64)
        yield place, rows, linear[0], family.at(linear, shard.targets(rows), job.own[place][:, :1])


def worst_losses(jobs: Sequence[Job], family: Family, binned: bool, shard: Rows) -> list[Floats]:
    """Give each job's rows, worst first, as two array rows: how many they are, and their loss.

    They come one by one, or else in bins that the shards can add up.
    """

    def losses_of(job: Job) -> Floats:
        pieces = one_point_losses(job, family, shard)
        losses = np.concatenate([[], *(own.misfit()[0] * shard.weights[rows] for _, rows, _, own in pieces)])
        if not binned:
            return np.stack([np.ones(len(losses)), np.sort(losses)[::-1]])
        doublings = np.log2(losses.clip(2.0**-_DOUBLINGS, 2.0**_DOUBLINGS))
        bins, count = ((_DOUBLINGS - doublings) * _BINS_A_DOUBLING).astype(np.intp), 2 * _DOUBLINGS
        return np.stack([np.bincount(bins, own, count * _BINS_A_DOUBLING + 1) for own in (None, losses)])

    return share(losses_of, jobs)


def target_facts(centre: float, scale: float, shard: Rows) -> Floats:
    """Give, by part: the weighted sums of the working target and of its square, the rows whose raw target is
    0 and is 1, and the lowest and the highest raw target."""
    facts = np.tile([0, 0, 0, 0, np.inf, -np.inf], (len(shard.bounds) - 1, 1))
    present = np.diff(shard.bounds) > 0
    if present.any():
        raw, starts = shard.raw_observed, shard.bounds[:-1][present]
        working = (raw - centre) / scale
        weighted = shard.weights * working
        with np.errstate(over="ignore"):
            sums = np.add.reduceat(
                np.array([weighted, weighted * working, raw == 0, raw == 1]), starts, axis=1
            )
        facts[present] = np.column_stack(
            [*sums, np.minimum.reduceat(raw, starts), np.maximum.reduceat(raw, starts)]
        )
    return facts


def _joined(values: Floats, pieces: Sequence[slice]) -> Floats:
    return np.concatenate([values[:0], *(values[rows] for rows in pieces)])
