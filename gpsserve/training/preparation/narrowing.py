"""Exact weighted quantiles of rows in several shards: each pass narrows a histogram to one of its bins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from gpsserve.arrays import Floats, Ints
from gpsserve.training.preparation.quantiles import MARGINS, quantiles
from gpsserve.training.shards import Shards
from gpsserve.training.threads import share, spans

Piece = TypeVar("Piece")
# Gives a fresh array row for each of some columns, and the weights of their rows.
Picker = Callable[[Piece, Ints], tuple[Floats, Floats]]

_BINS = 1024  # so that seven passes tell any two doubles apart
_EMPTY_BIN = np.array([[0], [np.inf], [-np.inf]])
_SEARCHES_A_PASS = 1024
_VALUES_A_TASK = 1 << 22
_COLUMNS_A_TASK = (4, 64)  # the fewest and the most


class _Bins(NamedTuple):
    """The filled bins of some ranges' histograms. After the second pass they are few."""

    places: Ints  # counted through the ranges
    figures: Floats  # three array rows: the weight, the lowest value and the highest


def shard_quantiles(
    shards: Shards[Piece], pick: Picker[Piece], columns: Ints, shares: Sequence[float], rows: int
) -> Floats:
    """Give an array row for each column, as `quantiles` defines them. Each has a value in the `rows`."""
    if not len(columns):
        return np.empty((0, len(shares)))
    width = int(np.clip(_VALUES_A_TASK * len(shards) // rows, *_COLUMNS_A_TASK))
    if len(shards) == 1:
        return shards.map(partial(_sorted_quantiles, pick, columns, shares, width))[0]
    searches = [
        _Search(at, wanted * margin) for at in columns.tolist() for wanted in shares for margin in MARGINS
    ]
    for batch in spans(0, len(searches), _SEARCHES_A_PASS):
        while going := [search for search in searches[batch] if search.low < search.high]:
            ranges = sorted({search.range for search in going})
            found = shards.merged(
                partial(_histograms, pick, ranges, min(width, _COLUMNS_A_TASK[0] * 2)), _merged
            )
            cuts = np.searchsorted(found.places, np.arange(1, len(ranges)) * _BINS)
            histograms = dict(zip(ranges, np.split(found.figures, cuts, axis=1), strict=True))
            for search in going:
                search.narrow(*histograms[search.range])
    ends = np.array([search.low for search in searches]).reshape(len(columns), len(shares), 2)
    return ends[..., 0] / 2 + ends[..., 1] / 2


def _sorted_quantiles(
    pick: Picker[Piece], columns: Ints, shares: Sequence[float], width: int, piece: Piece
) -> Floats:
    found = share(lambda span: quantiles(*pick(piece, columns[span]), shares), spans(0, len(columns), width))
    return np.concatenate(found, axis=1).T


@dataclass
class _Search:
    """For the first value at which a column's running weight passes a share."""

    column: int
    share: float
    low: float = -np.inf
    high: float = np.inf
    weight_below: float = 0.0
    total: float = 0.0

    @property
    def range(self) -> tuple[int, float, float]:
        return self.column, self.low, self.high

    def narrow(self, weights: Floats, lows: Floats, highs: Floats) -> None:
        running = self.weight_below + np.append(0, weights.cumsum())
        self.total = self.total or running[-1]
        place = min(int(np.searchsorted(running[1:], self.total * self.share, "right")), len(weights) - 1)
        self.low, self.high, self.weight_below = lows[place], highs[place], running[place]


def _histograms(
    pick: Picker[Piece], ranges: list[tuple[int, float, float]], width: int, piece: Piece
) -> _Bins:
    found = np.tile(_EMPTY_BIN, (len(ranges), 1, _BINS))
    columns = np.unique([column for column, *_ in ranges])
    for span in spans(0, len(columns), width):
        picked, weights = pick(piece, columns[span])
        by_column = dict(zip(columns[span].tolist(), picked, strict=True))
        for (column, low, high), out in zip(ranges, found, strict=True):
            if (values := by_column.get(column)) is None:
                continue
            inside = np.flatnonzero((values >= low) & (values <= high))
            own = values[inside] + 0.0
            first, last = _ranks(np.array([low, high]))
            bins = ((_ranks(own) - first) // ((last - first) // np.uint64(_BINS) + np.uint64(1))).astype(
                np.intp
            )
            out[0] = np.bincount(bins, weights[inside], _BINS)
            np.minimum.at(out[1], bins, own)
            np.maximum.at(out[2], bins, own)
    figures = found.transpose(1, 0, 2).reshape(3, -1)
    places = np.flatnonzero(figures[1] <= figures[2])
    return _Bins(places, figures[:, places])


def _ranks(values: Floats) -> NDArray[np.uint64]:
    """Number the doubles in order. Bins that are even in these suit any spread, however heavy its tails."""
    bits = values.view(np.int64)
    return (bits ^ ((bits >> 63) | np.iinfo(np.int64).min)).view(np.uint64)


def _merged(first: _Bins, second: _Bins) -> _Bins:
    places = np.union1d(first.places, second.places)
    figures = np.tile(_EMPTY_BIN, len(places))
    figures[:, np.searchsorted(places, first.places)] = first.figures
    for way, ours, theirs in zip((np.add, np.minimum, np.maximum), figures, second.figures, strict=True):
        way.at(ours, np.searchsorted(places, second.places), theirs)
    return _Bins(places, figures)
