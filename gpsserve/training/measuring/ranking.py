"""The metrics that rank rows: the area under the ROC curve, and the top decile's lift. Ties share evenly."""

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.training.kernels import kernel

_TOP_SHARE = 0.1


class Ranker:
    def __init__(self, observed: Floats, weights: Floats) -> None:
        self._classes = np.flatnonzero(observed == 1), np.flatnonzero(observed == 0)
        self._weights = None if (weights == weights[0]).all() else weights
        self._counting = np.arange(len(weights) + 1.0)

    def rank(self, scores: Floats) -> Floats:
        """Give the ROC and the lift of each array row of `scores`; NaN where a class is absent."""
        results = np.full((2, len(scores)), np.nan)
        if all(len(rows) for rows in self._classes):
            events, others = self._classes
            for place, row in enumerate(scores):
                results[:, place] = _roc_and_lift(*self._ordered(row, events), *self._ordered(row, others))
        return results

    def roc_errors(self, areas: Floats) -> Floats:
        """Give the standard errors of Hanley and McNeil (1982)."""
        events, others = (len(rows) for rows in self._classes)
        variance = areas * (1 - areas)
        variance += (events - 1) * (areas / (2 - areas) - areas**2)
        variance += (others - 1) * (2 * areas**2 / (1 + areas) - areas**2)
        return np.sqrt(np.maximum(variance, 0) / max(events * others, 1))

    def _ordered(self, scores: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """Give a class's scores in rising order, and the weight that lies before each place."""
        chosen = scores.take(rows)
        if self._weights is None:
            chosen.sort()
            return chosen, self._counting
        order = chosen.argsort()
        return chosen[order], np.concatenate([[0.0], self._weights[rows[order]].cumsum()])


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
