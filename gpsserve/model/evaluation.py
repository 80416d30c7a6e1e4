"""The one place where terms are computed from raw values, for training and for scoring."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.model.inputs import MISSING, UNSEEN, CategoryInput, Input, NumberInput
from gpsserve.model.terms import Comparison, Factor, Hinge, LevelIn, NumberValue, Term


class _Prepared(NamedTuple):
    numbers: Floats
    missing: Bools
    levels: Ints


# Computes all the factors of one kind, an array row each, in a few NumPy calls however many they are.
_Batch = Callable[[_Prepared], NDArray[Any]]


class TermEvaluator:
    """Reads numbers and levels laid out as in `Records`, each kind in the order of `inputs`."""

    def __init__(self, inputs: Sequence[Input], terms: Sequence[Term]) -> None:
        numbers = [item for item in inputs if isinstance(item, NumberInput)]
        categories = [item for item in inputs if isinstance(item, CategoryInput)]
        self._fills = _column([_or(item.fill, np.nan) for item in numbers])
        self._lows = _column([_or(item.low, -np.inf) for item in numbers])
        self._highs = _column([_or(item.high, np.inf) for item in numbers])
        self._capped = any(item.low is not None or item.high is not None for item in numbers)
        self._level_fills = _column([_or(item.fill, MISSING) for item in categories], np.int32)
        self._most_frequent = _column([item.most_frequent for item in categories], np.int32)
        self._unfilled_numbers = np.flatnonzero([item.fill is None for item in numbers])
        self._unfilled_levels = np.flatnonzero([item.fill is None for item in categories])

        input_row = {item.name: row for row, item in enumerate(numbers)}
        input_row |= {item.name: row for row, item in enumerate(categories)}
        by_kind: dict[object, dict[Factor, None]] = {}
        for term in terms:
            for factor in term:
                by_kind.setdefault(_kind(factor), {})[factor] = None
        self._batches = [_batch(list(factors), input_row) for factors in by_kind.values()]
        factor_row = {factor: row for row, factor in enumerate(f for kind in by_kind.values() for f in kind)}
        first_factors = [factor_row[term[0]] for term in terms]
        in_order = first_factors == list(range(len(factor_row)))
        self._first_factors = slice(None) if in_order else np.array(first_factors)
        self._later_factors = [
            (
                np.flatnonzero([len(term) > place for term in terms]),
                np.array([factor_row[term[place]] for term in terms if len(term) > place]),
            )
            for place in range(1, max(map(len, terms), default=0))
        ]

    def evaluate(self, numbers: Floats, levels: Ints) -> Floats:
        """Give a new array with a row for each term and a column for each record."""
        if not self._batches:
            return np.empty((0, numbers.shape[1]))
        prepared = self._prepare(numbers, levels)
        parts = [batch(prepared) for batch in self._batches]
        factors = (
            np.asarray(parts[0], np.float64) if len(parts) == 1 else np.concatenate(parts, dtype=np.float64)
        )
        values = factors[self._first_factors]
        if self._later_factors:
            values = values.copy()
            for terms, rows in self._later_factors:
                values[terms] *= factors[rows]
        return values

    def unscorable(self, numbers: Floats, levels: Ints) -> Bools | None:
        """Mark the records that miss an input with no fill; None if every input has one."""
        if not (len(self._unfilled_numbers) or len(self._unfilled_levels)):
            return None
        no_number = np.isnan(numbers[self._unfilled_numbers]).any(axis=0)
        return no_number | (levels[self._unfilled_levels] == MISSING).any(axis=0)

    def _prepare(self, numbers: Floats, levels: Ints) -> _Prepared:
        missing = np.isnan(numbers)
        if np.count_nonzero(missing):
            numbers = np.where(missing, self._fills, numbers)
        if self._capped:
            numbers = np.clip(numbers, self._lows, self._highs)
        if len(levels):
            levels = np.where(levels == MISSING, self._level_fills, levels)
            levels = np.where(levels == UNSEEN, self._most_frequent, levels)
        return _Prepared(numbers, missing, levels)


def _kind(factor: Factor) -> object:
    match factor:
        case Comparison(test=test):
            return test
        case LevelIn(levels=levels):
            return "level" if len(levels) == 1 else "levels"
        case _:
            return type(factor)


def _batch(factors: list[Any], input_row: dict[str, int]) -> _Batch:
    rows = np.array([input_row[factor.input] for factor in factors])
    match factors[0]:
        case NumberValue():
            centres = _column([factor.centre for factor in factors])
            if not centres.any():
                return lambda prepared: prepared.numbers.take(rows, axis=0)
            return lambda prepared: prepared.numbers[rows] - centres
        case Hinge():
            knots = _column([factor.knot for factor in factors])
            signs = _column([1.0 if factor.rising else -1.0 for factor in factors])
            return lambda prepared: np.maximum((prepared.numbers[rows] - knots) * signs, 0.0)
        case Comparison(test="missing"):
            return lambda prepared: prepared.missing[rows]
        case Comparison(test=test):
            thresholds = _column([factor.threshold for factor in factors])
            compare = np.greater if test == ">" else np.less_equal
            return lambda prepared: compare(prepared.numbers[rows], thresholds)
        case LevelIn(levels=(_,)):
            codes = _column([factor.levels[0] for factor in factors], np.int32)
            return lambda prepared: prepared.levels[rows] == codes
        case _:
            sets = [(row, np.array(factor.levels)) for row, factor in zip(rows, factors, strict=True)]
            return lambda prepared: np.array([np.isin(prepared.levels[row], chosen) for row, chosen in sets])


def _column(values: Sequence[float], dtype: type = np.float64) -> NDArray[Any]:
    return np.array(values, dtype).reshape(-1, 1)


def _or(value: float | None, otherwise: float) -> float:
    return otherwise if value is None else value
