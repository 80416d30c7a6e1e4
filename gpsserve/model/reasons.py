"""Reason codes: the inputs that raise a record's linear predictor most above its value at the learn means."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpsserve.arrays import Floats, Ints
from gpsserve.errors import OptionError, quoted
from gpsserve.model.evaluation import TermEvaluator
from gpsserve.model.inputs import Input
from gpsserve.model.terms import Term

NO_REASON = -1
_BLOCK_VALUES = 1 << 16
_FEW_RECORDS = 16


class Reasons(NamedTuple):
    """An array row for each rank, and a column for each record. An unscored one has NO_REASON and NaN."""

    names: Sequence[str]
    inputs: Ints  # positions in `names`
    contributions: Floats
    baseline: Floats

    def columns(self) -> dict[str, NDArray[Any]]:
        labels = np.array([*self.names, None], object)  # NO_REASON indexes the last
        columns: dict[str, NDArray[Any]] = {}
        for rank, (inputs, contributions) in enumerate(zip(self.inputs, self.contributions, strict=True), 1):
            columns |= {f"REASON_{rank}": labels[inputs], f"CONTRIBUTION_{rank}": contributions}
        return columns | {"BASELINE": self.baseline}


def checked_explain(explain: object, option: str = "explain") -> int:
    """Give the number of reasons that a user asks for, or 0 for None."""
    if explain is None:
        return 0
    if isinstance(explain, bool) or not isinstance(explain, Integral) or int(explain) < 1:
        raise OptionError(
            f"{option} must be a whole number of 1 or more, not {quoted(explain)}. "
            "Leave it out for no reasons."
        )
    return int(explain)


class Explainer:
    """An input contributes its share of coefficient * (term - learn mean) for each of its terms."""

    def __init__(
        self,
        inputs: Sequence[Input],
        terms: Sequence[Term],
        coefficients: Sequence[float],
        means: Sequence[float],
        constant: float,
    ) -> None:
        self._evaluator = TermEvaluator(inputs, terms)
        self._names = [item.name for item in inputs]
        self._baseline = constant + sum(value * mean for value, mean in zip(coefficients, means, strict=True))
        positions = {name: position for position, name in enumerate(self._names)}
        owners = [sorted({positions[factor.input] for factor in term}) for term in terms]
        counts = np.array(list(map(len, owners)), np.intp)
        # These have an entry for each input of each term.
        self._terms = np.repeat(np.arange(len(terms)), counts)
        self._owners = np.array([owner for shared in owners for owner in shared], np.intp)[:, np.newaxis]
        self._means = np.array(means)[self._terms, np.newaxis]
        self._shares = (np.array(coefficients) / counts)[self._terms, np.newaxis]

    def reasons(self, numbers: Floats, levels: Ints, response: Floats, most: int) -> Reasons:
        """Ties go in the order of the inputs. A record whose `response` is NaN has no reasons."""
        shape = (min(most, len(self._names)), len(response))
        inputs, contributions = np.full(shape, NO_REASON, np.int32), np.full(shape, np.nan)
        unscored = np.isnan(response)
        scored = np.flatnonzero(~unscored)
        block = max(_FEW_RECORDS, _BLOCK_VALUES // max(1, len(self._terms)))
        for start in range(0, len(scored), block):
            rows = scored[start : start + block]
            every = self._contributions(numbers[:, rows], levels[:, rows])
            ranked = np.argsort(-every, axis=1, kind="stable")[:, : shape[0]]
            inputs[:, rows], contributions[:, rows] = ranked.T, np.take_along_axis(every, ranked, axis=1).T
        return Reasons(self._names, inputs, contributions, np.where(unscored, np.nan, self._baseline))

    def _contributions(self, numbers: Floats, levels: Ints) -> Floats:
        """Give a row for each record. bincount adds in order, so no bit depends on the batch."""
        count, width = numbers.shape[1], len(self._names)
        parts = (self._evaluator.evaluate(numbers, levels)[self._terms] - self._means) * self._shares
        cells = self._owners + width * np.arange(count)
        sums = np.bincount(cells.ravel(), parts.ravel(), count * width)
        return sums.astype(np.float64, copy=False).reshape(count, width)
