"""Restating points in the data's own units, over only the terms that some point uses."""

from dataclasses import replace

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.grove.grove import Grove
from gpsserve.grove.paths import Coefficients
from gpsserve.training.preparation.design import Design
from gpsserve.training.kernels import kernel
from gpsserve.training.problem import Problem


def in_raw_units(points: Coefficients, problem: Problem) -> Coefficients:
    scaling, target = problem.scaling, problem.target_scaling
    values = points.values * target.scale / scaling.scales[points.terms]
    constants = target.centre + target.scale * points.constants
    used, places = np.unique(points.terms, return_inverse=True)
    _uncentre(constants, points.starts, places, values, scaling.centres[used])
    return Coefficients(constants, points.starts, points.terms, values)


@kernel
def _uncentre(constants: Floats, starts: Ints, changed: Ints, values: Floats, centres: Floats) -> None:
    """constant -= the sum of coefficient * centre, at each point."""
    current = np.zeros(len(centres))
    for point in range(len(constants)):
        for change in range(starts[point], starts[point + 1]):
            current[changed[change]] = values[change]
        for column in range(len(centres)):
            constants[point] -= current[column] * centres[column]


def with_terms(draft: Grove, problem: Problem, design: Design) -> Grove:
    """Finish a grove whose paths refer to training columns. Terms follow the order of the predictors."""
    used = np.unique(np.concatenate([path.mentioned_terms() for path in draft.paths]))
    place = {name: position for position, name in enumerate(draft.preparation.predictors)}
    terms = [design.term(column) for column in used.tolist()]
    order = np.argsort([place[term[0].input] for term in terms], kind="stable")
    positions = np.zeros(design.column_count, np.intp)
    positions[used[order]] = np.arange(len(used))
    return replace(
        draft,
        inputs=tuple(sorted(design.inputs(used), key=lambda item: place[item.name])),
        terms=tuple(terms[position] for position in order.tolist()),
        term_means=problem.scaling.means[used[order]],
        term_spreads=problem.scaling.deviations[used[order]],
        paths=tuple(path.renumbered(positions) for path in draft.paths),
    )
