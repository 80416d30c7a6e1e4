"""Terms: products of the four kinds of factor. Each factor names the input that it reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, cast

from gpsserve.model.inputs import CategoryInput, Input


@dataclass(frozen=True, slots=True)
class NumberValue:
    """x - centre."""

    input: str
    centre: float = 0.0


@dataclass(frozen=True, slots=True)
class Hinge:
    """max(0, x - knot) where `rising`, else max(0, knot - x)."""

    input: str
    knot: float
    rising: bool


@dataclass(frozen=True, slots=True)
class Comparison:
    """1 where the test holds, else 0. Only "missing" sees the raw value, and it ignores the threshold."""

    input: str
    test: Literal["<=", ">", "missing"]
    threshold: float = 0.0


@dataclass(frozen=True, slots=True)
class LevelIn:
    """1 where the category's prepared level is one of `levels`, given by position, else 0."""

    input: str
    levels: tuple[int, ...]


Factor = NumberValue | Hinge | Comparison | LevelIn
Term = tuple[Factor, ...]


def term_name(term: Term, inputs: Mapping[str, Input]) -> str:
    is_rule = all(isinstance(factor, Comparison | LevelIn) for factor in term)
    return (" and " if is_rule else " * ").join(factor_name(factor, inputs) for factor in term)


def factor_name(factor: Factor, inputs: Mapping[str, Input]) -> str:
    name = factor.input
    match factor:
        case NumberValue(centre=centre):
            return f"({_less(name, centre)})" if centre else name
        case Hinge(knot=knot, rising=rising):
            return f"max(0, {_less(name, knot)})" if rising else f"max(0, {knot:g} - {name})"
        case Comparison(test=test, threshold=threshold):
            return f"{name} is missing" if test == "missing" else f"{name} {test} {threshold:g}"
        case LevelIn(levels=codes):
            known = cast(CategoryInput, inputs[name]).levels.items
            levels = ", ".join(known[code].name for code in codes)
            return f"{name}={levels}" if len(codes) == 1 else f"{name} in ({levels})"


def _less(name: str, amount: float) -> str:
    return f"{name} {'-' if amount >= 0 else '+'} {abs(amount):g}"
