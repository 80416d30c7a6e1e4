"""How a term is written, in the languages that have infix arithmetic."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from gpsserve.model.terms import Comparison, Hinge, NumberValue
from gpsserve.translate.plan import CodeIn, Step

T = TypeVar("T")


class Line(NamedTuple):
    """A term as text: where `condition` holds, or always if it is empty, add or subtract `amount`."""

    name: str
    condition: str
    sign: str
    amount: str


@dataclass(frozen=True)
class Notation:
    prepared: Mapping[str, str]  # by column: its prepared number, or its level's code
    is_missing: Callable[[str], str]  # of a column
    code_in: Callable[[str, Sequence[int]], str]  # of a variable
    number: Callable[[float], str]
    positive_part: str  # a format for max(0, {0})
    both: str

    def line(self, step: Step) -> Line:
        factors = [self.number(abs(step.coefficient)), *map(self._value, step.values)]
        condition = self.both.join(map(self._condition, step.conditions))
        return Line(step.name, condition, "-" if step.coefficient < 0 else "+", " * ".join(factors))

    def _value(self, factor: NumberValue | Hinge) -> str:
        value = self.prepared[factor.input]
        if isinstance(factor, NumberValue):
            return f"({self._less(value, factor.centre)})" if factor.centre else value
        difference = (
            self._less(value, factor.knot) if factor.rising else f"{self.number(factor.knot)} - {value}"
        )
        return self.positive_part.format(difference)

    def _less(self, value: str, amount: float) -> str:
        return f"{value} {'-' if amount >= 0 else '+'} {self.number(abs(amount))}"

    def _condition(self, factor: Comparison | CodeIn) -> str:
        if isinstance(factor, CodeIn):
            return self.code_in(self.prepared[factor.input], factor.codes)
        if factor.test == "missing":
            return self.is_missing(factor.input)
        return f"{self.prepared[factor.input]} {factor.test} {self.number(factor.threshold)}"


def number(value: float) -> str:
    """Give the shortest text that reads back as the same double."""
    return repr(float(value) + 0.0)


def any_of(tests: Sequence[str]) -> str:
    """Join tests with `||` as a balanced tree, since compilers recurse down a long chain."""
    if len(tests) == 1:
        return tests[0]
    half = len(tests) // 2
    return f"({' || '.join(tests if len(tests) <= 8 else [any_of(tests[:half]), any_of(tests[half:])])})"


def in_parts(items: Iterable[T], most: int, weight: Callable[[T], int] = lambda _: 1) -> list[list[T]]:
    """Split into runs that weigh at most `most`, unless one item alone does. There is always a run."""
    parts: list[list[T]] = [[]]
    load = 0
    for item in items:
        added = weight(item)
        if parts[-1] and load + added > most:
            parts.append([])
            load = 0
        parts[-1].append(item)
        load += added
    return parts
