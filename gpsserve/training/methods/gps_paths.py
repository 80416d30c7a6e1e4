"""A GPS run: a walker for each elasticity and fit, the `auto` settings, and the points that come out."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Ints
from gpsserve.grove.paths import Coefficients
from gpsserve.limits import MOST_AUTO_STEPS
from gpsserve.training import lockstep
from gpsserve.training.matrices.gram_surface import GramSurface
from gpsserve.training.matrices.row_surface import RowSurface
from gpsserve.training.methods.unpenalized import fit_unpenalized
from gpsserve.training.options import Options
from gpsserve.training.penalties import ColumnRules, fit_penalties
from gpsserve.training.points import automatic_skew, cut_points
from gpsserve.training.problem import EXACT_COLUMNS, Problem
from gpsserve.training.stopping import Watcher
from gpsserve.training.surface import Surface
from gpsserve.training.threads import Threads
from gpsserve.training.walker import FEWEST_STEPS, Pace, Walker

_SPM_RATE = 0.001
_FINE_RATE = 0.0002
# Compact and ridge would otherwise spend most steps polishing collinear columns, and seem to have flattened.
_NEGLIGIBLE = 1e-3
_SHORT_ROUND_STEPS = 2_000
_LONGEST_ROUND_STEPS = 20_000
_QUADRATIC_ROUND_DROP = 0.1
_CURVED_ROUND_DROP = 0.05
_SINGLE_STEPS_A_REVIEW = 100
# With this many rows for each working column, a fold's Hessian is close to that of all rows.
_SHARING_ROWS_A_COLUMN = 8
_FEWEST_SHARING_ROWS = 400


class WalkedPath(NamedTuple):
    elasticity: float
    fits: list[Coefficients]  # each fit's points, in the matrix's units
    steps: int
    skew: float
    cut: float  # the progress at which the fits were cut short; infinity if they were not


class Walk:
    """Walks paths on one problem. `rate` overrides the learn rate of the options."""

    def __init__(
        self,
        problem: Problem,
        rules: ColumnRules,
        options: Options,
        threads: Threads,
        rate: float | None = None,
    ) -> None:
        self._problem, self._options, self._threads = problem, options, threads
        self._surface: Surface = (GramSurface if problem.uses_gram else RowSurface)(problem, threads)
        fits = range(len(problem.partition.held_out))
        self._penalties = [fit_penalties(problem, rules, fit, not options.no_standardize) for fit in fits]
        self._starts = [
            fit_unpenalized(problem, self._surface, fit, self._penalties[fit].forced) for fit in fits
        ]
        columns, quadratic = problem.matrix.column_count, problem.family.quadratic
        self._watched = options.steps is None and not (quadratic and columns <= lockstep.WORKING_COLUMNS)
        self._exact_quadratic = problem.uses_gram or (
            quadratic and columns <= EXACT_COLUMNS and problem.repeats is None
        )
        self._single_steps = options.speed == 1 and not self._exact_quadratic
        self.rate = rate or options.learn_rate or self._automatic_rate()

    def paths(
        self,
        elasticities: Sequence[float],
        report: Callable[[float], None],
        allowed: Sequence[Ints] | None = None,
        like: WalkedPath | None = None,
    ) -> list[WalkedPath]:
        """`allowed` holds each fit to its own columns. A path `like` another takes its skew and its cut."""
        problem, pace, penalties = self._problem, self._pace(), self._penalties
        if allowed is not None:
            every = np.arange(problem.matrix.column_count)
            penalties = [
                own.barring(~np.isin(every, kept)) for own, kept in zip(penalties, allowed, strict=True)
            ]
        groups = [
            [Walker(fit, elasticity, start, penalties[fit], pace) for fit, start in enumerate(self._starts)]
            for elasticity in elasticities
        ]
        stride = _SINGLE_STEPS_A_REVIEW if self._single_steps else 1
        watchers = [Watcher(group, problem, stride, like.cut if like else None) for group in groups]
        walkers = [walker for group in groups for walker in group]

        def after_round() -> None:
            for watcher in watchers if self._watched else ():
                watcher.review(
                    best_rival=min(
                        (other.best for other in watchers if other is not watcher), default=math.inf
                    )
                )
            report(sum(1.0 if w.finished else 1 - math.exp(-w.progress[-1]) for w in walkers) / len(walkers))

        teams = groups if self._shares_hessians() else [[walker] for walker in walkers]
        correlation = 1.0 if self._options.max_correlation is None else self._options.max_correlation
        lockstep.walk_in_lockstep(
            teams, self._surface, self._chooser(), correlation, after_round, self._threads
        )

        paths = []
        for elasticity, group, watcher in zip(elasticities, groups, watchers, strict=True):
            cut = watcher.cut
            skew = like.skew if like else self._options.skew or automatic_skew(group[0], cut)
            fits, steps = zip(
                *(cut_points(walker, cut, self._options.points, skew) for walker in group), strict=True
            )
            paths.append(WalkedPath(elasticity, list(fits), steps[0], skew, cut))
        return paths

    def _chooser(self) -> lockstep.Chooser:
        if self._single_steps:
            return lockstep.choose_next
        is_narrow = self._exact_quadratic or self._problem.matrix.column_count <= 2 * lockstep.WORKING_COLUMNS
        return lockstep.choose_all if is_narrow else lockstep.choose_strongest

    def _shares_hessians(self) -> bool:
        working = min(self._problem.matrix.column_count, 2 * lockstep.WORKING_COLUMNS)
        enough_rows = max(_FEWEST_SHARING_ROWS, _SHARING_ROWS_A_COLUMN * working)
        is_exact = self._exact_quadratic or self._single_steps
        return not is_exact and self._problem.partition.learn_rows.stop >= enough_rows

    def _pace(self) -> Pace:
        problem, options, watched = self._problem, self._options, self._watched
        round_drop = _QUADRATIC_ROUND_DROP if problem.family.quadratic else _CURVED_ROUND_DROP
        most_rate = options.learn_rate or self._highest_automatic_rate()
        round_steps = _SHORT_ROUND_STEPS if watched or self.rate < most_rate else _LONGEST_ROUND_STEPS
        return Pace(
            rate=self.rate,
            most_rate=most_rate,
            most_steps=options.steps or MOST_AUTO_STEPS,
            round_steps=1 if self._single_steps else round_steps,
            round_drop=1.0 if self._exact_quadratic and not watched else round_drop,
            closest_fit=problem.family.closest_fit,
            least_loss=problem.family.least_deviance / problem.partition.learn_rows.stop if watched else 0.0,
            negligible=_NEGLIGIBLE if watched and options.speed != 1 else 0.0,
            rounding=10 * float(np.finfo(problem.matrix.dtype).eps),
            speed=options.speed or 1,
            most_columns=options.max_predictors or problem.matrix.column_count + 1,
        )

    def _highest_automatic_rate(self) -> float:
        """A column of noise can remove about 1/n of the loss, and a step that large would fit it unshrunk."""
        if self._problem.matrix.column_count <= lockstep.WORKING_COLUMNS:
            return _SPM_RATE
        return min(_SPM_RATE, max(_FINE_RATE, 1 / self._problem.partition.learn_rows.stop))

    def _automatic_rate(self) -> float:
        """Lower SPM's rate where the columns, each on its own, would explain little of the loss in all."""
        family, start = self._problem.family, self._starts[0]
        coefficients = np.zeros((1, self._problem.matrix.column_count))
        coefficients[0, start.columns] = start.values
        intercepts = np.array([start.intercept])
        slopes = self._surface.slopes(np.zeros(1, np.intp), intercepts, coefficients)
        curvature = family.curvature(family.assess(intercepts, np.zeros(1))[0])[0]
        signal = np.square(slopes.gradients[0] * self._penalties[0].rulers).sum() / curvature
        loss = float(slopes.losses[0])
        highest = self._highest_automatic_rate()
        return min(highest, float(signal) / loss / FEWEST_STEPS) if signal and loss else highest
