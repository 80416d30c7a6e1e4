"""What C and Java share: the sum is split into functions of a size that their compilers handle well."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from gpsserve.translate.notation import Line, Notation, in_parts
from gpsserve.translate.plan import Number, Plan


class Part(NamedTuple):
    """A run of terms, and the numbers that it prepares for itself."""

    numbers: list[Number]
    lines: list[Line]


class Sum(NamedTuple):
    parts: list[Part]
    split: bool
    levels: Mapping[str, str]  # by column: the variable for its code, in an array that parts share if split


def split_sum(plan: Plan, notation: Notation, heaviest: int) -> Sum:
    runs = in_parts(plan.steps, heaviest, lambda step: step.weight)
    split = len(runs) > 1
    levels = {
        item.column: f"level[{position}]" if split else notation.prepared[item.column]
        for position, item in enumerate(plan.categories)
    }
    notation = replace(notation, prepared={**notation.prepared, **levels})
    parts = []
    for run in runs:
        used = (plan.inputs[name] for name in dict.fromkeys(name for step in run for name in step.columns))
        valued = {value.input for step in run for value in step.values} | {
            test.input for step in run for test in step.conditions if getattr(test, "test", "") != "missing"
        }
        numbers = [replace(item, valued=item.column in valued) for item in used if isinstance(item, Number)]
        parts.append(Part(numbers, [notation.line(step) for step in run]))
    return Sum(parts, split, levels)
