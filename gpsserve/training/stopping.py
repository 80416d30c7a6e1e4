"""When `--steps auto` ends a path."""

import math

import numpy as np

from gpsserve.metrics.catalog import corrected_aic
from gpsserve.training.problem import Problem
from gpsserve.training.walker import Walker

# A path has flattened when this many rounds have added under this share to its progress. Rounds can
# also be short by chance, so no one column may still offer more than a share of that.
_FLAT_ROUNDS = 3
_FLAT_GAIN = 0.003
_FLAT_COLUMN_SHARE = 0.1
# How far a path goes past its best test loss: this much progress for each row, and at most so much.
_MARGIN_TIMES_ROWS = 200.0
_WIDEST_MARGIN = 0.7
_AICC_MARGIN = 200.0
_RIDGE_LIKE = 1.95
_WIDEST_HUMP = 2.0


class Watcher:
    """Watches the walkers of one elasticity. `cut` is the progress at which all their paths end.

    Given a `cut`, it does not look for a best point to stop after. `stride` rounds count as one.
    """

    def __init__(self, walkers: list[Walker], problem: Problem, stride: int, cut: float | None) -> None:
        self.cut = math.inf if cut is None else cut
        self.best = math.inf  # the lowest test loss so far, or with no test sample the lowest AICc
        self._best_progress = 0.0
        self._walkers = walkers
        self._rows = problem.partition.learn_rows.stop
        self._tested = bool(problem.partition.test_rows)
        self._quadratic = problem.family.quadratic
        self._seeks_best = cut is None
        self._stride = stride
        self._rounds = 0

    def review(self, best_rival: float) -> None:
        self._rounds += 1
        if (self._rounds - 1) % self._stride:
            return
        for walker in self._walkers:
            walker.finished |= walker.progress[-1] >= self.cut or self._has_flattened(walker)
        moving = [walker for walker in self._walkers if not walker.finished]
        if not (self._seeks_best and moving):
            return
        slowest = min(walker.progress[-1] for walker in moving)
        is_past_best = self._is_past_best_test_loss(slowest) if self._tested else self._is_past_best_aicc()
        # Ridge tries every column before it returns to any, so among many weak columns its loss passes over
        # a hump. Crossing that is slow, and worth it only while no other path does better.
        may_be_a_hump = moving[0].elasticity > _RIDGE_LIKE and slowest - self._best_progress < _WIDEST_HUMP
        if is_past_best and not (may_be_a_hump and self.best < best_rival):
            self.cut = slowest
            for walker in moving:
                walker.finished = True

    def _has_flattened(self, walker: Walker) -> bool:
        progress, little, rounds = (
            walker.progress,
            _FLAT_GAIN * walker.progress[-1],
            _FLAT_ROUNDS * self._stride,
        )
        if len(progress) <= rounds or walker.best_gain > _FLAT_COLUMN_SHARE * little:
            return False
        return progress[-1] - progress[-1 - rounds] < little

    def _is_past_best_test_loss(self, slowest: float) -> bool:
        grid = np.concatenate([walker.progress[:: self._stride] for walker in self._walkers])
        grid = grid[grid <= slowest]
        losses = sum(np.interp(grid, walker.progress, walker.test_losses) for walker in self._walkers)
        self.best, self._best_progress = float(np.min(losses)), float(grid[np.argmin(losses)])
        return slowest - self._best_progress >= min(_MARGIN_TIMES_ROWS / self._rows, _WIDEST_MARGIN)

    def _is_past_best_aicc(self) -> bool:
        [walker], rows = self._walkers, self._rows
        misfit = rows * (math.log(walker.losses[-1]) if self._quadratic else walker.losses[-1])
        aicc = float(corrected_aic(misfit, rows, int(np.count_nonzero(walker.coefficients)) + 1))
        if aicc < self.best:
            self.best, self._best_progress = aicc, walker.progress[-1]
        return aicc > self.best + _AICC_MARGIN
