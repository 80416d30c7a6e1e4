"""What scoring met, and how well it did, gathered a block at a time in memory of a fixed size."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from gpsserve.arrays import Floats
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
            # Sums of squares about each block's own mean are merged, since raw ones would cancel.
            weight, mean = weights.sum(), np.average(observed, weights=weights)
            share, shift = weight / (self._weight + weight), mean - self._mean
            self._spread += (weights * (observed - mean) ** 2).sum() + self._weight * share * shift**2
        self._mean += share * shift
        self._weight += weight
        self.records += len(observed)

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

    def _rank(self, link: Floats, observed: Floats, weights: Floats) -> None:
        """A float's leading bits keep its order, so they make bins that suit log-odds of any spread."""
        if self._ranked is None:
            self._ranked, self._centre = np.zeros((2, 1 << _RANK_BITS)), float(np.median(link))
        bits = (link - self._centre).astype(np.float32).view(np.int32)
        ordered = np.where(bits < 0, bits ^ 0x7FFFFFFF, bits) >> (32 - _RANK_BITS)
        bins = ordered + (1 << _RANK_BITS - 1) + (observed.astype(np.intp) << _RANK_BITS)
        np.add.at(self._ranked.reshape(-1), bins, weights)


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
