"""The one place where terms are computed from raw values, for training and for scoring."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.model.inputs import MISSING, UNSEEN, CategoryInput, Input, NumberInput
from gpsserve.model.terms import Comparison, Factor, Hinge, LevelIn, NumberValue


@dataclass(frozen=True, eq=False)
class LevelAmount:
    """The entry of `amounts` for a category's prepared level: many dummies times their coefficients."""

    input: str
    amounts: Floats


Summand = tuple[Factor | LevelAmount, ...]


class _Prepared(NamedTuple):
    numbers: Floats
    missing: Bools
    levels: Ints


_NUMBERS, _MISSING, _LEVELS = range(3)


class _Formula(NamedTuple):
    """For factors of one kind: `compute` takes their values of `_Prepared[source]`, then the parameters."""

    source: int
    compute: Callable[..., NDArray[Any]]
    parameters: tuple[NDArray[Any], ...] = ()


# Computes all the factors of one kind, an array row each, in a few NumPy calls however many they are.
# None is a closure: a model keeps its evaluators, and must still be pickled.
_Batch = Callable[[_Prepared], NDArray[Any]]


class TermEvaluator:
    """Reads numbers and levels laid out as in `Records`, each kind in the order of `inputs`."""

    def __init__(self, inputs: Sequence[Input], terms: Sequence[Summand]) -> None:
        numbers = [item for item in inputs if isinstance(item, NumberInput)]
        categories = [item for item in inputs if isinstance(item, CategoryInput)]
        self._preparation = _preparation(numbers)
        self._level_fills = _column([_or(item.fill, MISSING) for item in categories], np.int32)
        self._most_frequent = _column([item.most_frequent for item in categories], np.int32)
        self._unfilled_numbers = np.flatnonzero([item.fill is None for item in numbers])
        self._unfilled_levels = np.flatnonzero([item.fill is None for item in categories])

        input_row = {item.name: row for row, item in enumerate(numbers)}
        input_row |= {item.name: row for row, item in enumerate(categories)}
        by_kind: dict[object, dict[Factor | LevelAmount, None]] = {}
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
        return no_number | self.without_level(levels)

    def without_level(self, levels: Ints) -> Bools:
        """Mark the records that miss a category with no fill."""
        return (levels[self._unfilled_levels] == MISSING).any(axis=0)

    def _prepare(self, numbers: Floats, levels: Ints) -> _Prepared:
        numbers, missing = _prepared_numbers(numbers, *self._preparation)
        if len(levels):
            levels = np.where(levels == MISSING, self._level_fills, levels)
            levels = np.where(levels == UNSEEN, self._most_frequent, levels)
        return _Prepared(numbers, missing, levels)


class LoneEvaluator:
    """Computes factors of numbers, each at a value of its own, to the same bits as `TermEvaluator`."""

    def __init__(self, numbers: Sequence[NumberInput], factors: Sequence[Any]) -> None:
        by_name = {item.name: item for item in numbers}
        self._preparation = [part.ravel() for part in _preparation([by_name[f.input] for f in factors])]
        by_kind: dict[object, list[int]] = {}
        for at, factor in enumerate(factors):
            by_kind.setdefault(_kind(factor), []).append(at)
        self._formulas = [_formula([factors[at] for at in members]) for members in by_kind.values()]
        self._kinds, self._places = np.zeros((2, len(factors)), np.intp)
        for kind, members in enumerate(by_kind.values()):
            self._kinds[members], self._places[members] = kind, np.arange(len(members))

    def evaluate(self, factors: Ints, raw: Floats) -> Floats:
        """`factors` gives each raw value's factor, by position."""
        prepared = _prepared_numbers(raw, *(part[factors] for part in self._preparation))
        values = np.empty(len(raw))
        for kind, (source, compute, parameters) in enumerate(self._formulas):
            own = slice(None) if len(self._formulas) == 1 else np.flatnonzero(self._kinds[factors] == kind)
            own_parameters = (column.ravel()[self._places[factors[own]]] for column in parameters)
            values[own] = compute(prepared[source][own], *own_parameters)
        return values


def _preparation(numbers: Sequence[NumberInput]) -> list[Floats]:
    """Give the fills, and then the low and high caps if there are any."""
    fills = _column([_or(item.fill, np.nan) for item in numbers])
    if all(item.low is None and item.high is None for item in numbers):
        return [fills]
    lows = _column([_or(item.low, -np.inf) for item in numbers])
    return [fills, lows, _column([_or(item.high, np.inf) for item in numbers])]


def _prepared_numbers(numbers: Floats, fills: Floats, *caps: Floats) -> tuple[Floats, Bools]:
    missing = np.isnan(numbers)
    if np.count_nonzero(missing):
        numbers = np.where(missing, fills, numbers)
    return np.clip(numbers, caps[0], caps[1]) if caps else numbers, missing


def _kind(factor: Factor | LevelAmount) -> object:
    match factor:
        case Comparison(test=test):
            return test
        case LevelIn(levels=levels):
            return "level" if len(levels) == 1 else "levels"
        case _:
            return type(factor)


def _batch(factors: list[Any], input_row: dict[str, int]) -> _Batch:
    rows = np.array([input_row[factor.input] for factor in factors])
    if isinstance(factors[0], LevelAmount):
        amounts = np.concatenate([factor.amounts for factor in factors])
        starts = _column(np.cumsum([0, *(len(factor.amounts) for factor in factors)])[:-1].tolist(), np.intp)
        return partial(_level_amounts, rows, amounts, starts)
    if _kind(factors[0]) == "levels":
        sets = [(row, np.array(factor.levels)) for row, factor in zip(rows, factors, strict=True)]
        return partial(_in_level_sets, sets)
    return partial(_by_formula, rows, _formula(factors))


def _level_amounts(rows: Ints, amounts: Floats, starts: Ints, prepared: _Prepared) -> Floats:
    return amounts[prepared.levels[rows] + starts]


def _in_level_sets(sets: list[tuple[int, Ints]], prepared: _Prepared) -> Bools:
    return np.array([np.isin(prepared.levels[row], chosen) for row, chosen in sets])


def _by_formula(rows: Ints, formula: _Formula, prepared: _Prepared) -> NDArray[Any]:
    source, compute, parameters = formula
    return compute(prepared[source].take(rows, axis=0), *parameters)


def _hinges(numbers: Floats, knots: Floats, signs: Floats) -> Floats:
    return np.maximum((numbers - knots) * signs, 0.0)


def _formula(factors: list[Any]) -> _Formula:
    match factors[0]:
        case NumberValue():
            centres = _column([factor.centre for factor in factors])
            return (
                _Formula(_NUMBERS, np.subtract, (centres,))
                if centres.any()
                else _Formula(_NUMBERS, np.asarray)
            )
        case Hinge():
            knots = _column([factor.knot for factor in factors])
            signs = _column([1.0 if factor.rising else -1.0 for factor in factors])
            return _Formula(_NUMBERS, _hinges, (knots, signs))
        case Comparison(test="missing"):
            return _Formula(_MISSING, np.asarray)
        case Comparison(test=test):
            thresholds = _column([factor.threshold for factor in factors])
            return _Formula(_NUMBERS, np.greater if test == ">" else np.less_equal, (thresholds,))
        case _:
            return _Formula(_LEVELS, np.equal, (_column([factor.levels[0] for factor in factors], np.int32),))


def _column(values: Sequence[float], dtype: type = np.float64) -> NDArray[Any]:
    return np.array(values, dtype).reshape(-1, 1)


def _or(value: float | None, otherwise: float) -> float:
    return otherwise if value is None else value
