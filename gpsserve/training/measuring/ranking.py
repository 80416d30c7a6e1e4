"""The metrics that rank rows: the area under the ROC curve, and the top decile's lift. Ties share evenly.

Rows in one shard are sorted. Rows in several are counted in bins, and those in one bin tie.
"""

from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.grove.paths import Coefficients
from gpsserve.training.kernels import kernel
from gpsserve.training.measuring.even_ranking import rank_evenly

_TOP_SHARE = 0.1
_BINS = 512


class Bins(NamedTuple):
    """For each point. A score s is binned evenly in d / (|d| + width), where d = s - centre."""

    centres: Floats
    widths: Floats


def bins_for(points: Coefficients) -> Bins:
    """On standardized columns, scores spread about as far as the coefficients' length."""
    lengths = [np.linalg.norm(points.at(index)[1]) for index in range(len(points))]
    return Bins(points.constants, np.maximum(lengths, 1e-9))


class Ranker:
    def __init__(self, observed: Floats, weights: Floats) -> None:
        self.rows = len(observed)
        self._classes = np.flatnonzero(observed == 1), np.flatnonzero(observed == 0)
        self._weights = weights
        self._is_even = bool((weights == weights[:1]).all())
        self._is_event = (observed == 1).astype(np.int8)

    def rank(self, scores: Floats) -> Floats:
        """Give the ROC and lift of each array row of `scores`, which it may spoil; NaN with one class."""
        results = np.full((len(scores), 2), np.nan)
        if not all(len(rows) for rows in self._classes):
            return results
        if self._is_even:
            rank_evenly(scores, self._is_event, _TOP_SHARE, results)
        else:
            for row, out in zip(scores, results, strict=True):
                events, others = (self._ordered(row, rows) for rows in self._classes)
                out[:] = _roc_and_lift(*events, *others)
        return results

    def histograms(self, scores: Floats, bins: Bins, points: slice) -> Floats:
        """Give the weight in each bin, by point and class."""
        histograms = np.empty((len(scores), 2, _BINS))
        for own, centre, width, out in zip(
            scores, bins.centres[points], bins.widths[points], histograms, strict=True
        ):
            shifted = own - centre
            places = ((shifted / (abs(shifted) + width) + 1) * (_BINS / 2)).astype(np.intp).clip(0, _BINS - 1)
            out[:] = [np.bincount(places[rows], self._weights[rows], _BINS) for rows in self._classes]
        return histograms

    def _ordered(self, scores: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """Give a class's scores in rising order, and the weight that lies before each place."""
        chosen = scores.take(rows)
        order = chosen.argsort()
        return chosen[order], np.append(0, self._weights[rows[order]].cumsum())


def rank_histograms(histograms: Floats) -> Floats:
    results = np.full((len(histograms), 2), np.nan)
    for classes, out in zip(histograms, results, strict=True):
        if classes.any(axis=1).all():
            events, others = (
                (
                    np.flatnonzero(weights) * 1.0,
                    np.append(0, weights[weights > 0].cumsum()),
                )
                for weights in classes
            )
            out[:] = _roc_and_lift(*events, *others)
    return results


def roc_errors(areas: Floats, events: int, others: int) -> Floats:
    """Give the standard errors of Hanley and McNeil (1982)."""
    variance = areas * (1 - areas)
    variance += (events - 1) * (areas / (2 - areas) - areas**2)
    variance += (others - 1) * (2 * areas**2 / (1 + areas) - areas**2)
    return np.sqrt(np.maximum(variance, 0) / max(events * others, 1))


@kernel
def _roc_and_lift(
    events: Floats, event_sums: Floats, others: Floats, other_sums: Floats
) -> tuple[float, float]:
    """ROC is the weighted share of pairs in which the event scores higher, with half of those that tie.

    Lift is the share of events in the top tenth of the weight, over their share in all of it.
    """
    event_total, other_total = event_sums[len(events)], other_sums[len(others)]
    area, below, through = 0.0, 0, 0
    for place in range(len(events)):
        while below < len(others) and others[below] < events[place]:
            below += 1
        through = max(through, below)
        while through < len(others) and others[through] == events[place]:
            through += 1
        area += (event_sums[place + 1] - event_sums[place]) * (other_sums[below] + other_sums[through])

    room, caught = _TOP_SHARE * (event_total + other_total), 0.0
    event_end, other_end = len(events), len(others)
    while room > 0 and event_end + other_end > 0:
        is_event = other_end == 0 or (event_end > 0 and events[event_end - 1] >= others[other_end - 1])
        score = events[event_end - 1] if is_event else others[other_end - 1]
        event_weight, other_weight = event_sums[event_end], other_sums[other_end]
        while event_end > 0 and not events[event_end - 1] < score:
            event_end -= 1
        while other_end > 0 and not others[other_end - 1] < score:
            other_end -= 1
        event_weight -= event_sums[event_end]
        tied_weight = event_weight + other_weight - other_sums[other_end]
        caught += event_weight * min(1.0, room / tied_weight)
        room -= tied_weight
    return area / (2 * event_total * other_total), caught / (_TOP_SHARE * event_total)
