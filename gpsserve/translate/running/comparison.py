"""The scorer's answers, and how far generated code may be from them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpsserve.arrays import Bools, Floats
from gpsserve.model.evaluation import TermEvaluator
from gpsserve.model.links import LARGEST_EXPONENT
from gpsserve.model.model import Model
from gpsserve.model.records import Records, score_columns
from gpsserve.model.sparse import as_dense
from gpsserve.translate.running.records import Columns, as_records, record_count

TOLERANCE = 1e-12
# Beyond the sum's error, a result may be off by a few roundings of its own: 1e-15 of its size.
_OWN_ROUNDING = 1e-3
# The scorer holds a link's result up at about this, and PMML's own links go on down to 0.
_SMALLEST_RESPONSE = 2 * np.exp(-LARGEST_EXPONENT)
_BLOCK_VALUES = 1 << 22

# What generated code gave, by score column. None and NaN are both missing.
Outputs = Mapping[str, Sequence[Any]]


class Difference(NamedTuple):
    """The worst disagreement. `size` is relative to the sum of the terms' sizes, carried through the link."""

    size: float
    column: str
    record: int  # counted from 0
    expected: object
    found: object

    @property
    def agrees(self) -> bool:
        return self.size <= TOLERANCE


class Expected:
    def __init__(self, model: Model, columns: Columns) -> None:
        records = as_records(model, columns)
        scores = model.score(records)
        self.count = record_count(columns)
        named = score_columns(model.target, scores, records.observed)
        self.values: dict[str, NDArray[Any]] = {
            name: named[name] for name in ("RESPONSE", "RESIDUAL", "LINK", "CLASS", "UNSEEN") if name in named
        }
        size = _sum_of_sizes(model, records) + np.finfo(float).tiny
        response = scores.response
        slopes = {
            "identity": 1.0,
            "logit": response * (1 - np.minimum(response / (model.scale or 1), 1)),
            "log": response,
        }
        with np.errstate(over="ignore"):
            carried = np.minimum(size * slopes[model.link], np.finfo(float).max / 2)
        self.scales = {"LINK": size, "RESPONSE": carried + _OWN_ROUNDING * abs(response)}
        self._slack = (response > 0) * _SMALLEST_RESPONSE * (model.link != "identity")
        if scores.residual is not None:
            self.scales["RESIDUAL"] = self.scales["RESPONSE"] + _OWN_ROUNDING * abs(scores.residual)
        # Either class is right where the sum's rounding decides between them.
        near = abs(response - model.cutoff) <= TOLERANCE * self.scales["RESPONSE"]
        self.undecided: Bools = near & (size > np.finfo(float).tiny)

    def compare(self, outputs: Outputs, residual: bool = True) -> Difference:
        """`residual` is false for code that was asked not to read the target."""
        names = [name for name in self.values if residual or name != "RESIDUAL"]
        return max((self._worst(name, outputs.get(name)) for name in names), key=lambda worst: worst.size)

    def _worst(self, name: str, found: Sequence[Any] | None) -> Difference:
        expected = self.values[name]
        if found is None or len(found) != self.count:
            return Difference(np.inf, name, 0, f"{self.count:,} values", f"{len(found or ()):,}")
        if expected.dtype == object:
            sizes = np.where(expected == np.array(found, object), 0.0, np.inf)
        else:
            numbers = np.array(found, float)
            with np.errstate(all="ignore"):
                gaps = abs(numbers - expected)
                sizes = gaps / self.scales.get(name, 0.0)
            sizes[np.isnan(sizes)] = np.inf
            sizes[(gaps <= self._slack) | (np.isnan(numbers) & np.isnan(expected))] = 0.0
        if name == "CLASS":
            sizes[self.undecided] = 0.0
        record = int(np.argmax(sizes))
        return Difference(float(sizes[record]), name, record, expected.tolist()[record], found[record])


def _sum_of_sizes(model: Model, records: Records) -> Floats:
    evaluator = TermEvaluator(model.inputs, model.terms)
    sizes = np.abs(np.array(model.coefficients))
    block = max(1, _BLOCK_VALUES // (len(sizes) + 1))
    numbers, levels = as_dense(records.numbers), records.levels
    sums = [
        sizes @ abs(evaluator.evaluate(numbers[:, start : start + block], levels[:, start : start + block]))
        for start in range(0, numbers.shape[1], block)
    ]
    offset, exposure = records.roles.get("offset", 0.0), records.roles.get("exposure", 1.0)
    return abs(model.constant) + np.concatenate(sums) + abs(offset) + abs(np.log(exposure + (exposure == 0)))
