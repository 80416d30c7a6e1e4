"""What scoring met, and how well it did, gathered a block at a time in memory of a fixed size."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.metrics.catalog import Fit, Sample
from gpsserve.model.inputs import MISSING, UNSEEN, Input
from gpsserve.model.model import Model
from gpsserve.model.records import Records, Scores
from gpsserve.model.sparse import missing_counts

_RANK_BITS = 20


class ErrorFigures:
    """Weighted sums over the records that have both a score and an observed value."""

    def __init__(self) -> None:
        self.records = 0
        self._weight = self._mean = self._spread = 0.0
        self._sums: dict[str, float] = {}
        self._centre = 0.0
        self._ranked: Floats | None = None  # the weight of each class in each bin of log-odds

    def add(self, scores: Scores, observed: Floats, weights: Floats) -> None:
        residual = scores.response - observed
        used = ~np.isnan(residual) & (weights > 0)
        if not used.any():
            return
        residual, observed, weights = residual[used], observed[used], weights[used]
        with np.errstate(over="ignore", invalid="ignore"):
            losses = {"mse": residual**2, "mad": abs(residual)}
            if scores.link is not None and scores.is_event is not None:
                link = scores.link[used]
                losses["cross_entropy"] = np.logaddexp(0, np.where(observed == 1, -link, link))
                losses["class_error"] = scores.is_event[used] != observed
                self._rank(link, observed, weights)
            for name, loss in losses.items():
                self._sums[name] = self._sums.get(name, 0.0) + (weights * loss).sum()
            mean = float(np.average(observed, weights=weights))
            self._pool(len(observed), weights.sum(), mean, (weights * (observed - mean) ** 2).sum())

    def take_in(self, other: "ErrorFigures") -> None:
        if not other.records:
            return
        with np.errstate(over="ignore", invalid="ignore"):
            self._sums = {name: self._sums.get(name, 0.0) + total for name, total in other._sums.items()}
            self._pool(other.records, other._weight, other._mean, other._spread)
            if other._ranked is not None:
                classes, bins = np.nonzero(other._ranked)
                middles = (2 * bins + 1 - (1 << _RANK_BITS) << 31 - _RANK_BITS).astype(np.int32)
                links = _in_order(middles).view(np.float32).astype(np.float64) + other._centre
                self._rank(links, classes, other._ranked[classes, bins])

    def __getstate__(self) -> dict[str, Any]:
        """Few of the bins are filled, and only those are copied or sent."""
        if self._ranked is None:
            return vars(self)
        filled = np.flatnonzero(self._ranked)
        return vars(self) | {"_ranked": (filled, self._ranked.take(filled))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if state["_ranked"] is not None:
            self._ranked = np.zeros((2, 1 << _RANK_BITS))
            self._ranked.put(*state["_ranked"])

    def _pool(self, records: int, weight: float, mean: float, spread: float) -> None:
        """Sums of squares about each block's own mean are merged, since raw ones would cancel."""
        share, shift = weight / (self._weight + weight), mean - self._mean
        self._spread += spread + self._weight * share * shift * shift
        self._mean += share * shift
        self._weight += weight
        self.records += records

    def metrics(self) -> dict[str, float]:
        """Give the few that matter, with NaN for one that is undefined."""
        measured = {name: np.array([total / self._weight]) for name, total in self._sums.items()}
        names = ["rmse", "mad", "r2"]
        if self._ranked is not None:
            others, events = self._ranked
            below = np.cumsum(others) - others / 2
            pairs = others.sum() * events.sum()
            measured["roc"] = np.array([(events * below).sum() / pairs if pairs else np.nan])
            names = ["cross_entropy", "roc", "class_error"]
        sample = Sample(self.records, self._spread * self.records / self._weight)
        fit = Fit(sample, np.zeros(1, int), measured)
        return {name: float(fit.values(name)[0]) for name in names}

    def _rank(self, link: Floats, observed: Floats | Ints, weights: Floats) -> None:
        """A float's leading bits keep its order, so they make bins that suit log-odds of any spread."""
        if self._ranked is None:
            self._ranked, self._centre = np.zeros((2, 1 << _RANK_BITS)), float(np.median(link))
        bits = (link - self._centre).astype(np.float32).view(np.int32)
        ordered = _in_order(bits) >> (32 - _RANK_BITS)
        bins = ordered + (1 << _RANK_BITS - 1) + (observed.astype(np.intp) << _RANK_BITS)
        np.add.at(self._ranked.reshape(-1), bins, weights)


def _in_order(bits: Ints) -> Ints:
    """Make floats' bits sort as the floats do, or undo that."""
    return np.where(bits < 0, bits ^ 0x7FFFFFFF, bits)


@dataclass
class Tally:
    """The counters go by input."""

    records: int = 0
    passed_over: int = 0  # by a condition
    unscored: int = 0
    empty_rows: int = 0
    filled: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)
    errors: ErrorFigures = field(default_factory=ErrorFigures)
    notes: list[str] = field(default_factory=list)

    def take_in(self, other: "Tally") -> None:
        for name in ("records", "passed_over", "unscored", "empty_rows", "filled", "unseen"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.errors.take_in(other.errors)
        self.notes += [note for note in other.notes if note not in self.notes]

    def add(self, model: Model, records: Records, scores: Scores, weights: Floats) -> None:
        self.records += len(scores.response)
        self.unscored += int(np.isnan(scores.response).sum())
        missing = np.concatenate([missing_counts(records.numbers), (records.levels == MISSING).sum(axis=1)])
        inputs: list[Input] = [*model.numbers, *model.categories]
        for row in np.flatnonzero(missing).tolist():
            if inputs[row].fill is not None:
                self.filled[inputs[row].name] += int(missing[row])
        for item, count in zip(model.categories, (records.levels == UNSEEN).sum(axis=1), strict=True):
            if count:
                self.unseen[item.name] += int(count)
        if records.observed is not None:
            self.errors.add(scores, records.observed, weights)
