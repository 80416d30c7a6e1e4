"""A GPS run: a walker for each elasticity and fit, the `auto` settings, and the points that come out."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpsserve.grove.paths import Coefficients
from gpsserve.training.lockstep import WORKING_COLUMNS, walk_in_lockstep
from gpsserve.training.matrices.gram_surface import GramSurface
from gpsserve.training.matrices.row_surface import RowSurface
from gpsserve.training.options import Options
from gpsserve.training.points import automatic_skew, cut_points
from gpsserve.training.problem import Problem
from gpsserve.training.stopping import Watcher
from gpsserve.training.surface import Surface
from gpsserve.training.threads import Threads
from gpsserve.training.walker import Pace, Walker

_SPM_RATE = 0.001
_RIDGE_LIKE = 1.95
# Compact and ridge would otherwise spend most steps polishing collinear columns, and seem to have flattened.
_NEGLIGIBLE = 1e-3
_FEWEST_STEPS = 2000  # what `--learn-rate auto` aims to give a weak signal
_MOST_AUTO_STEPS = 200_000
_WATCHED_ROUND_STEPS = 2_000
_LONGEST_ROUND_STEPS = 20_000
_QUADRATIC_ROUND_DROP = 0.1
_CURVED_ROUND_DROP = 0.05
# With this many rows for each working column, a fold's Hessian is close to that of all rows.
_SHARING_ROWS_A_COLUMN = 8
_FEWEST_SHARING_ROWS = 400


class WalkedPath(NamedTuple):
    elasticity: float
    fits: list[Coefficients]  # each fit's points, in the matrix's units
    steps: int
    skew: float


def walk_paths(
    problem: Problem, options: Options, threads: Threads, report: Callable[[float], None]
) -> tuple[list[WalkedPath], float]:
    """Give a path for each elasticity, and the learn rate used."""
    surface: Surface = GramSurface(problem, threads) if problem.uses_gram else RowSurface(problem, threads)
    columns, rows = problem.matrix.column_count, problem.partition.learn_rows.stop
    watched = options.steps is None and not (problem.uses_gram and columns <= WORKING_COLUMNS)
    pace = _pace(problem, surface, options, watched)
    groups = _start_walkers(problem, options, pace)
    walkers = [walker for group in groups for walker in group]
    tested = bool(problem.partition.test_rows)
    # Ridge tries every column before it returns to any, so among many idle columns its loss passes over a
    # hump. Crossing that is slow, and worth it only when no sparser path, which would win there, is walked.
    patient = min(options.elasticity) > _RIDGE_LIKE and columns < rows
    watchers = [Watcher(group, rows, tested, problem.family.quadratic, patient) for group in groups]

    def after_round() -> None:
        for watcher in watchers if watched else ():
            watcher.review()
        report(sum(1.0 if w.finished else 1 - math.exp(-w.progress[-1]) for w in walkers) / len(walkers))

    all_columns_work = problem.uses_gram or columns <= 2 * WORKING_COLUMNS
    sharing_rows = max(_FEWEST_SHARING_ROWS, _SHARING_ROWS_A_COLUMN * min(columns, 2 * WORKING_COLUMNS))
    teams = groups if rows >= sharing_rows and not problem.uses_gram else [[walker] for walker in walkers]
    walk_in_lockstep(teams, surface, all_columns_work, after_round, threads)

    paths = []
    for elasticity, group, watcher in zip(options.elasticity, groups, watchers, strict=True):
        skew = options.skew or automatic_skew(group[0], watcher.cut)
        fits, steps = zip(
            *(cut_points(walker, watcher.cut, options.points, skew) for walker in group), strict=True
        )
        paths.append(WalkedPath(elasticity, list(fits), steps[0], skew))
    return paths, pace.rate


def _start_walkers(problem: Problem, options: Options, pace: Pace) -> list[list[Walker]]:
    spreads, target = problem.scaling.spreads, problem.target_scaling
    varies = (spreads > 0) & (target.spreads > 0)[:, np.newaxis]
    units = np.divide(spreads, target.spreads[:, np.newaxis], out=np.zeros_like(spreads), where=varies)
    attractions = np.divide(1.0, spreads, out=np.zeros_like(spreads), where=varies)
    intercepts = [problem.family.null_intercept(mean) for mean in target.means.tolist()]
    return [
        [
            Walker(fit, elasticity, intercept, np.zeros(spreads.shape[1]), units[fit], attractions[fit], pace)
            for fit, intercept in enumerate(intercepts)
        ]
        for elasticity in options.elasticity
    ]


def _pace(problem: Problem, surface: Surface, options: Options, watched: bool) -> Pace:
    family = problem.family
    round_drop = _QUADRATIC_ROUND_DROP if family.quadratic else _CURVED_ROUND_DROP
    return Pace(
        rate=options.learn_rate or _automatic_rate(problem, surface),
        most_steps=options.steps or _MOST_AUTO_STEPS,
        round_steps=_WATCHED_ROUND_STEPS if watched else _LONGEST_ROUND_STEPS,
        round_drop=1.0 if problem.uses_gram and not watched else round_drop,
        closest_fit=family.closest_fit,
        negligible=_NEGLIGIBLE if watched else 0.0,
        rounding=10 * float(np.finfo(problem.matrix.dtype).eps),
    )


def _automatic_rate(problem: Problem, surface: Surface) -> float:
    """Lower SPM's rate where the columns, each on its own, would explain little of the loss in all."""
    intercept = problem.family.null_intercept(float(problem.target_scaling.means[0]))
    null = np.zeros((1, problem.matrix.column_count))
    slopes = surface.slopes(np.zeros(1, np.intp), np.array([intercept]), null)
    curvature = surface.curvature(0, intercept, null[0], np.empty(0, np.intp)).total
    signal = float(np.square(slopes.gradients).sum() / (curvature * slopes.losses[0]))
    return min(_SPM_RATE, signal / _FEWEST_STEPS) or _SPM_RATE
