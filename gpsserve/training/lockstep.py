"""The lockstep loop: all paths advance together, in rounds, and share each pass over the data.

It holds no array with an entry for each row. A round finds every walker's exact gradient in one product,
then lets each step on a small quadratic model of its loss in the columns that pull hardest.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from gpsserve.arrays import Bools, Ints
from gpsserve.training.surface import Surface
from gpsserve.training.threads import Threads
from gpsserve.training.walker import Walker

WORKING_COLUMNS = 128
# A model's own columns all stay in the working set while there are no more than this.
_FEW_ACTIVE = 256

# Gives a team's working set, and each walker's best pull among the other columns.
Chooser = Callable[[Sequence[Walker]], tuple[Ints, list[float]]]


def walk_in_lockstep(
    teams: Sequence[Sequence[Walker]],
    surface: Surface,
    choose: Chooser,
    max_correlation: float,
    after_round: Callable[[], None],
    threads: Threads,
) -> None:
    """Walk until every walker has finished. The walkers of a team share a working set and its Hessian."""
    every_column = np.arange(len(teams[0][0].coefficients))

    def conflicts_among(fit: int, columns: Ints) -> Bools:
        covariances = surface.covariances(fit, columns)
        spreads = np.sqrt(np.maximum(covariances.diagonal(), 0))
        return abs(covariances) > max_correlation * np.outer(spreads, spreads)

    all_conflicts = cache(lambda fit: conflicts_among(fit, every_column))

    def advance(team: Sequence[Walker]) -> None:
        moving = [walker for walker in team if not walker.finished]
        columns, outside_pulls = choose(moving)
        if max_correlation < 1:
            columns = np.union1d(columns, np.flatnonzero(np.any([w.has_entered for w in moving], axis=0)))
        curvature = surface.curvature(team[0].fit, moving[0].intercept, moving[0].coefficients, columns)
        for walker, outside_pull in zip(moving, outside_pulls, strict=True):
            conflicts = None
            if max_correlation < 1:
                is_whole = len(columns) == len(every_column)
                conflicts = all_conflicts(walker.fit) if is_whole else conflicts_among(walker.fit, columns)
            walker.advance(columns, curvature, outside_pull, conflicts)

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


def choose_all(walkers: Sequence[Walker]) -> tuple[Ints, list[float]]:
    return np.arange(len(walkers[0].coefficients)), [0.0] * len(walkers)


def choose_next(walkers: Sequence[Walker]) -> tuple[Ints, list[float]]:
    """For rounds of one step, which follow the exact rule at any width."""
    return np.unique([walker.next_column() for walker in walkers]), [0.0] * len(walkers)


def choose_strongest(walkers: Sequence[Walker]) -> tuple[Ints, list[float]]:
    pulls = [walker.pulls() for walker in walkers]
    chosen = np.zeros(len(pulls[0]), bool)
    for walker, own in zip(walkers, pulls, strict=True):
        chosen[np.argpartition(own, -WORKING_COLUMNS)[-WORKING_COLUMNS:]] = True
        active = walker.coefficients != 0
        if np.count_nonzero(active) <= _FEW_ACTIVE:
            chosen |= active
    columns = np.flatnonzero(chosen)
    for own in pulls:
        own[columns] = 0
    return columns, [float(own.max()) for own in pulls]
