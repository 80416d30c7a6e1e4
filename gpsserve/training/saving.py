"""Restating the saved fit's points in the data's own units, over only the terms that some point uses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.grove.paths import Coefficients
from gpsserve.model.inputs import Input
from gpsserve.model.terms import Term
from gpsserve.training.design import Design
from gpsserve.training.problem import Problem


class Saved(NamedTuple):
    inputs: tuple[Input, ...]
    terms: tuple[Term, ...]
    term_spreads: Floats
    paths: list[Coefficients]


def in_raw_units(
    paths: Sequence[Coefficients], problem: Problem, design: Design, predictors: list[str]
) -> Saved:
    """Inputs and terms come out in the order of `predictors`."""
    used = np.unique(np.concatenate([points.terms for points in paths]))
    place = {name: position for position, name in enumerate(predictors)}
    terms = [design.term(column) for column in used.tolist()]
    order = np.argsort([place[term[0].input] for term in terms], kind="stable")
    positions = np.zeros(design.column_count, np.intp)
    positions[used[order]] = np.arange(len(used))
    centres, scales = problem.scaling.centres[used[order]], problem.scaling.scales[used[order]]
    target = problem.target_scaling

    def restated(points: Coefficients) -> Coefficients:
        changed = positions[points.terms]
        values = points.values * target.scale / scales[changed]
        constants = target.centre + target.scale * points.constants
        current, starts = np.zeros(len(used)), points.starts.tolist()
        for point in range(len(points)):
            changes = slice(starts[point], starts[point + 1])
            current[changed[changes]] = values[changes]
            constants[point] -= current @ centres
        return Coefficients(constants, points.starts, changed, values)

    return Saved(
        inputs=tuple(sorted(design.inputs(used), key=lambda item: place[item.name])),
        terms=tuple(terms[position] for position in order.tolist()),
        term_spreads=scales,
        paths=[restated(points) for points in paths],
    )
