"""How well scores separate events from other records. Records with equal scores are taken together."""

from dataclasses import dataclass

import numpy as np

from gpsserve.arrays import Floats, Ints


@dataclass(frozen=True)
class Separation:
    """Running sums from the highest score down: 0, and then an entry for each distinct score."""

    events: Floats  # their weight
    others: Floats
    expected: Floats  # weight times probability
    records: Floats
    cutoffs: Floats  # the lowest probability taken so far

    @property
    def caught(self) -> Floats:
        return self.events / self.events[-1]

    @property
    def false_alarms(self) -> Floats:
        return self.others / self.others[-1]

    @property
    def depths(self) -> Floats:
        return (self.events + self.others) / (self.events[-1] + self.others[-1])

    @property
    def area(self) -> float:
        return float(np.trapezoid(self.caught, self.false_alarms))

    @property
    def gini(self) -> float:
        return 2 * self.area - 1

    @property
    def widest(self) -> int:
        """Give the entry at which the classes' distributions are furthest apart."""
        return int(abs(self.caught - self.false_alarms).argmax())

    @property
    def ks(self) -> float:
        return float(abs(self.caught - self.false_alarms)[self.widest])

    def at(self, depths: Floats, sums: Floats) -> Floats:
        """Give one of the running sums at these shares of the weight, sharing a tie evenly."""
        return np.interp(depths, self.depths, sums)

    def lift(self, depths: Floats) -> Floats:
        return self.at(depths, self.caught) / depths

    def outline(self, most: int) -> Ints:
        """Pick entries that are evenly spaced along the ROC curve."""
        length = self.caught + self.false_alarms
        picked = np.searchsorted(length, np.linspace(0, 2, most)).clip(0, len(length) - 1)
        return np.unique(np.concatenate([picked, np.maximum(picked - 1, 0), [self.widest]]))


def separation(linear: Floats, response: Floats, observed: Floats, weights: Floats) -> Separation:
    order = np.argsort(-linear)
    ends = np.append(np.flatnonzero(np.diff(linear[order])), len(order) - 1)
    weights, observed, response = weights[order] / weights.mean(), observed[order], response[order]

    def running(values: Floats) -> Floats:
        return np.append(0.0, np.cumsum(values)[ends])

    return Separation(
        running(weights * observed),
        running(weights * (1 - observed)),
        running(weights * response),
        np.append(0.0, ends + 1),
        np.append(response[0], response[ends]),
    )
