"""The lockstep loop: all paths advance together, in rounds, and share each pass over the data.

It holds no array with an entry for each row. A round finds every walker's exact gradient in one product,
then lets each step on a small quadratic model of its loss in the columns that pull hardest.
"""

from collections.abc import Callable, Sequence

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.training.surface import Surface
from gpsserve.training.threads import Threads
from gpsserve.training.walker import Walker

WORKING_COLUMNS = 128
# A model's own columns all stay in the working set while there are no more than this.
_FEW_ACTIVE = 256


def walk_in_lockstep(
    teams: Sequence[Sequence[Walker]],
    surface: Surface,
    all_columns_work: bool,
    after_round: Callable[[], None],
    threads: Threads,
) -> None:
    """Walk until every walker has finished. The walkers of a team share a working set and its Hessian."""

    def advance(team: Sequence[Walker]) -> None:
        moving = [walker for walker in team if not walker.finished]
        leader = moving[0]
        columns: Ints
        if all_columns_work:
            columns, outside_pulls = np.arange(len(leader.coefficients)), [0.0] * len(moving)
        else:
            columns, outside_pulls = _working_set(moving)
        curvature = surface.curvature(team[0].fit, leader.intercept, leader.coefficients, columns)
        for walker, outside_pull in zip(moving, outside_pulls, strict=True):
            walker.advance(columns, curvature, outside_pull)

    while moving := [walker for team in teams for walker in team if not walker.finished]:
        slopes = surface.slopes(
            np.array([walker.fit for walker in moving]),
            np.array([walker.intercept for walker in moving]),
            np.array([walker.coefficients for walker in moving]),
        )
        for walker, *slope in zip(
            moving, *(values.tolist() for values in slopes[:3]), slopes.gradients, strict=True
        ):
            walker.arrive(*slope)
        after_round()
        threads.map(advance, [team for team in teams if not all(walker.finished for walker in team)])


def _working_set(walkers: Sequence[Walker]) -> tuple[Ints, list[float]]:
    """Give the columns to step on, and each walker's best pull among the others."""
    pulls = [walker.pulls() for walker in walkers]
    chosen = np.zeros(len(pulls[0]), bool)
    for walker, own in zip(walkers, pulls, strict=True):
        chosen[_strongest(own)] = True
        active = walker.coefficients != 0
        if np.count_nonzero(active) <= _FEW_ACTIVE:
            chosen |= active
    columns = np.flatnonzero(chosen)
    for own in pulls:
        own[columns] = 0
    return columns, [float(own.max()) for own in pulls]


def _strongest(pulls: Floats) -> Ints:
    return np.argpartition(pulls, -WORKING_COLUMNS)[-WORKING_COLUMNS:]
