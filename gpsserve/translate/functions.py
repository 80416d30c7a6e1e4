"""What C and Java share: the sum is split into functions of a size that their compilers handle well."""

from collections import ChainMap, Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from gpsserve.model.terms import Comparison
from gpsserve.translate.notation import Dummies, Line, Notation, in_parts
from gpsserve.translate.plan import Number, Plan, Step


class Part(NamedTuple):
    """A run of terms, with the numbers that it reads."""

    numbers: list[Number]
    variables: list[tuple[Number, str]]  # those prepared ahead of the terms, each with its filled value
    addends: list[Line | Dummies]


class Sum(NamedTuple):
    parts: list[Part]
    split: bool
    levels: Mapping[str, str]  # by column: the variable for its code, in an array that parts share if split


def split_sum(plan: Plan, notation: Notation, filled: Callable[[Number], str], heaviest: int) -> Sum:
    """`filled` writes an expression for a number's value, or its fill if it is missing."""
    runs = in_parts(plan.steps, heaviest, lambda step: step.weight)
    split = len(runs) > 1
    levels = {
        item.column: f"level[{position}]" if split else notation.prepared[item.column]
        for position, item in enumerate(plan.categories)
    }
    notation = replace(notation, prepared={**notation.prepared, **levels})
    return Sum([_part(plan, run, notation, filled) for run in runs], split, levels)


def _part(plan: Plan, steps: Sequence[Step], notation: Notation, filled: Callable[[Number], str]) -> Part:
    inputs = (plan.inputs[name] for name in dict.fromkeys(name for step in steps for name in step.columns))
    numbers = [item for item in inputs if isinstance(item, Number)]
    reads = Counter(
        factor.input
        for step in steps
        for factor in (*step.values, *step.conditions)
        if not (isinstance(factor, Comparison) and factor.test == "missing")
    )
    # A number that is read once is filled where it is read, which keeps it out of the stack.
    inline = {item.column: filled(item) for item in numbers if reads[item.column] == 1 and not item.capped}
    variables = [(item, filled(item)) for item in numbers if reads[item.column] and item.column not in inline]
    prepared = ChainMap(inline, notation.prepared)
    return Part(numbers, variables, replace(notation, prepared=prepared).addends(steps))
