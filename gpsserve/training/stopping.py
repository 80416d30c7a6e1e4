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


class Watcher:
    """Watches the walkers of one elasticity. `cut` is the progress at which all their paths end.

    A `patient` one does not look for a best point to stop after. `stride` rounds count as one.
    """

    def __init__(
        self, walkers: list[Walker], problem: Problem, patient: bool, stride: int, cut: float
    ) -> None:
        self.cut = cut
        self._walkers = walkers
        self._rows = problem.partition.learn_rows.stop
        self._tested = bool(problem.partition.test_rows)
        self._quadratic = problem.family.quadratic
        self._patient = patient
        self._stride = stride
        self._rounds = 0
        self._lowest_aicc = math.inf

    def review(self) -> None:
        self._rounds += 1
        if (self._rounds - 1) % self._stride:
            return
        for walker in self._walkers:
            walker.finished |= walker.progress[-1] >= self.cut or self._has_flattened(walker)
        moving = [walker for walker in self._walkers if not walker.finished]
        if self._patient or not moving:
            return
        slowest = min(walker.progress[-1] for walker in moving)
        if self._is_past_best_test_loss(slowest) if self._tested else self._is_past_best_aicc():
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
        return slowest - grid[np.argmin(losses)] >= min(_MARGIN_TIMES_ROWS / self._rows, _WIDEST_MARGIN)

    def _is_past_best_aicc(self) -> bool:
        [walker], rows = self._walkers, self._rows
        misfit = rows * (math.log(walker.losses[-1]) if self._quadratic else walker.losses[-1])
        aicc = float(corrected_aic(misfit, rows, int(np.count_nonzero(walker.coefficients)) + 1))
        self._lowest_aicc = min(self._lowest_aicc, aicc)
        return aicc > self._lowest_aicc + _AICC_MARGIN
