"""From a file's plain values to a grove, checking every type, length and reference on the way.

A fault raises ValueError, TypeError or LookupError, which the file reader words for the user.
"""

import math
import re
from typing import Any, TypeVar

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.grove.encoding import COUNTS, FLOATS
from gpsserve.grove.grove import Grove, Preparation
from gpsserve.grove.paths import Coefficients, Path
from gpsserve.limits import MOST_COLUMNS, MOST_ELASTICITIES, MOST_FACTORS_IN_A_TERM, MOST_LEVELS, MOST_POINTS
from gpsserve.metrics.catalog import Sample, measured_names
from gpsserve.model.inputs import CategoryInput, Input, Level, Levels, NumberInput, Target
from gpsserve.model.links import INVERSE_LINKS
from gpsserve.model.terms import Comparison, Factor, Hinge, LevelIn, NumberValue, Term

T = TypeVar("T")


def decode_grove(entries: dict[str, Any], name: str | None) -> Grove:
    target = _target(entries["target"])
    inputs = tuple(map(_input, _list(entries["inputs"], 0, MOST_COLUMNS)))
    terms = tuple(_term(factors, inputs) for factors in _typed(entries["terms"], list))
    samples = {key: _sample(sample) for key, sample in entries["samples"].items()}
    measured = measured_names(target.classes is not None)
    paths = tuple(
        _path(path, len(terms), list(samples), measured)
        for path in _list(entries["paths"], 1, MOST_ELASTICITIES)
    )
    _require(entries["link"] in INVERSE_LINKS)
    _require(0 < _number(entries["cutoff"]) < 1)
    _require(list(samples) in (["learn"], ["learn", "test"]))
    _require_distinct([item.name for item in inputs])
    _require_distinct([path.name for path in paths])
    return Grove(
        target=target,
        family=_word(entries["family"]),
        link=entries["link"],
        inputs=inputs,
        terms=terms,
        term_spreads=_finite_floats(entries["term_spreads"], len(terms)),
        paths=paths,
        samples=samples,
        preparation=_preparation(entries["preparation"]),
        options=_typed(entries["options"], dict),
        settings={_typed(key, str): _number(value) for key, value in entries["settings"].items()},
        name=name,
        cutoff=entries["cutoff"],
    )


def _require(holds: object) -> None:
    if not holds:
        raise ValueError("a value is out of its range")


def _require_distinct(values: list[Any]) -> None:
    _require(len(set(values)) == len(values))


def _typed(value: Any, kind: type[T]) -> T:
    if type(value) is not kind:
        raise TypeError(f"expected {kind.__name__}")
    return value


def _list(value: Any, fewest: int, most: int) -> list[Any]:
    _require(fewest <= len(_typed(value, list)) <= most)
    return value


def _word(value: Any) -> str:
    """Check one of the product's own names, which are written into code and messages as they are."""
    _require(re.fullmatch(r"[a-z0-9]+([.-][a-z0-9]+)*", _typed(value, str)))
    return value


def _number(value: Any) -> float:
    _require(math.isfinite(_typed(value, float)))
    return value


def _optional_number(value: Any) -> float | None:
    return None if value is None else _number(value)


def _below(value: Any, end: float = math.inf) -> int:
    _require(0 <= _typed(value, int) < end)
    return value


def _floats(value: Any, count: int) -> Floats:
    values = np.frombuffer(_typed(value, bytes), FLOATS)
    _require(len(values) == count)
    return values


def _finite_floats(value: Any, count: int) -> Floats:
    values = _floats(value, count)
    _require(np.isfinite(values).all())
    return values


def _levels(entry: dict[str, Any]) -> Levels:
    numeric = _typed(entry["numeric"], bool)
    check: Any = _number if numeric else _spelling
    items = tuple(
        Level(_typed(name, str), tuple(map(check, _typed(matches, list))))
        for name, matches in _list(entry["levels"], 1, MOST_LEVELS + 1)
    )
    _require_distinct([match for level in items for match in level.matches])
    return Levels(items, numeric)


def _spelling(value: Any) -> str:
    _require(_typed(value, str) and value == value.strip(" "))
    return value


def _target(entry: dict[str, Any]) -> Target:
    classes = None if entry["classes"] is None else _levels(entry["classes"])
    _require(classes is None or (len(classes.items) == 2 and all(level.matches for level in classes.items)))
    return Target(_typed(entry["name"], str), classes)


def _input(entry: Any) -> Input:
    match entry:
        case ["number", str(name), fill, low, high]:
            item = NumberInput(name, _optional_number(fill), _optional_number(low), _optional_number(high))
            _require(item.low is None or item.high is None or item.low <= item.high)
            return item
        case ["category", str(name), known, most_frequent, fill]:
            levels = _levels(known)
            count = len(levels.items)
            return CategoryInput(
                name, levels, _below(most_frequent, count), None if fill is None else _below(fill, count)
            )
    raise ValueError("unknown kind of input")


def _term(factors: Any, inputs: tuple[Input, ...]) -> Term:
    return tuple(_factor(factor, inputs) for factor in _list(factors, 1, MOST_FACTORS_IN_A_TERM))


def _factor(entry: Any, inputs: tuple[Input, ...]) -> Factor:
    kind, position, argument = _typed(entry, list)
    item = inputs[_below(position, len(inputs))]
    if isinstance(item, CategoryInput):
        count = len(item.levels.items)
        _require(kind == "in")
        return LevelIn(item.name, tuple(_below(code, count) for code in _list(argument, 1, count)))
    if kind == "value":
        return NumberValue(item.name, _number(argument))
    if kind in ("rise", "fall"):
        return Hinge(item.name, _number(argument), kind == "rise")
    _require(kind in ("<=", ">", "missing"))
    return Comparison(item.name, kind, _number(argument))


def _sample(entry: dict[str, Any]) -> Sample:
    _require(_below(entry["rows"]) > 0)
    return Sample(entry["rows"], _number(entry["ssy"]))


def _path(entry: dict[str, Any], term_count: int, samples: list[str], measured: list[str]) -> Path:
    counts = np.frombuffer(_typed(entry["change_counts"], bytes), COUNTS)
    terms = np.frombuffer(_typed(entry["changed_terms"], bytes), COUNTS)
    numbers = np.frombuffer(_typed(entry["numbers"], bytes), COUNTS)
    points = len(counts)
    _require(1 <= points == len(numbers) <= MOST_POINTS)
    _require(numbers[0] >= 1 and numbers[-1] <= MOST_POINTS and (numbers[1:] > numbers[:-1]).all())
    starts = np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
    _require(starts[-1] == len(terms) and (terms < term_count).all())
    _require(set(entry["standard_errors"]) <= set(measured))
    return Path(
        name=_word(entry["name"]),
        elasticity=_number(entry["elasticity"]),
        steps=_below(entry["steps"]),
        coefficients=Coefficients(
            _finite_floats(entry["constants"], points),
            starts,
            terms,
            _finite_floats(entry["changed_values"], len(terms)),
        ),
        measured={
            sample: {name: _floats(entry["metrics"][sample][name], points) for name in measured}
            for sample in samples
        },
        standard_errors={name: _floats(values, points) for name, values in entry["standard_errors"].items()},
        numbers=range(1, points + 1) if numbers[-1] == points else tuple(numbers.tolist()),
    )


def _preparation(entry: dict[str, Any]) -> Preparation:
    return Preparation(
        predictors=[_typed(name, str) for name in _list(entry["predictors"], 0, MOST_COLUMNS)],
        left_out={_typed(name, str): _typed(reason, str) for name, reason in entry["left_out"].items()},
        dropped_rows={_typed(reason, str): _below(count) for reason, count in entry["dropped_rows"].items()},
        filled_values=_below(entry["filled_values"]),
    )
