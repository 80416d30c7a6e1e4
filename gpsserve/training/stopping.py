"""When `--steps auto` ends a path."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpsserve.arrays import Floats
from gpsserve.metrics.catalog import corrected_aic
from gpsserve.training.kernels import kernel
from gpsserve.training.problem import Problem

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
    """Watches the `states` of one elasticity's walkers. `cut` is the progress at which all their paths end.

    Given a `cut`, it does not look for a best point to stop after.
    """

    def __init__(self, states: NDArray[Any], problem: Problem, cut: float | None) -> None:
        self.cut = math.inf if cut is None else cut
        self.best = math.inf  # the lowest test loss so far, or with no test sample the lowest AICc
        self._best_progress = 0.0
        self._states = states
        self._rows = problem.partition.learn_rows
        self._tested = "test" in problem.partition.samples
        family = problem.family
        self._loss_is_a_likelihood = family.has_likelihood and family.loss_has_zero and not family.quadratic
        self._seeks_best = cut is None
        self._history = np.empty((0, 2, len(states)))  # by review: each walker's progress and test loss
        self._reviews = 0
        self._is_over = False

    def review(self, best_rival: float) -> None:
        if self._is_over:
            return
        if self._reviews == len(self._history):
            self._history = np.resize(self._history, (2 * self._reviews + 64, *self._history.shape[1:]))
        self._reviews += 1
        history = self._history[: self._reviews]
        slowest = _end_spent_paths(self._states, self.cut, history)
        self._is_over = slowest == math.inf
        if self._is_over or not self._seeks_best:
            return
        is_past_best = (
            self._is_past_best_test_loss(history, slowest) if self._tested else self._is_past_aicc()
        )
        # Ridge tries every column before it returns to any, so among many weak columns its loss passes over
        # a hump. Crossing that is slow, and worth it only while no other path does better.
        is_ridge = self._states["elasticity"][0] > _RIDGE_LIKE
        may_be_a_hump = is_ridge and slowest - self._best_progress < _WIDEST_HUMP
        if is_past_best and not (may_be_a_hump and self.best < best_rival):
            self.cut, self._is_over = slowest, True
            self._states["finished"] = True

    def _is_past_best_test_loss(self, history: Floats, slowest: float) -> bool:
        self.best, self._best_progress = _lowest_test_loss(history, slowest)
        return slowest - self._best_progress >= min(_MARGIN_TIMES_ROWS / self._rows, _WIDEST_MARGIN)

    def _is_past_aicc(self) -> bool:
        [state], rows = self._states, self._rows
        misfit = rows * (state["loss"] if self._loss_is_a_likelihood else -state["progress"])
        aicc = float(corrected_aic(misfit, rows, int(state["size"]) + 1))
        if aicc < self.best:
            self.best, self._best_progress = aicc, float(state["progress"])
        return aicc > self.best + _AICC_MARGIN


@kernel
def _end_spent_paths(states: NDArray[Any], cut: float, history: Floats) -> float:
    """Fill in the history's last entry, and end the paths that have flattened or reached the cut.

    Give the least progress among the others.
    """
    slowest = math.inf
    for walker in range(len(states)):
        state = states[walker]
        history[-1, 0, walker], history[-1, 1, walker] = state.progress, state.test_loss
        little = _FLAT_GAIN * state.progress
        if len(history) > _FLAT_ROUNDS and state.best_gain <= _FLAT_COLUMN_SHARE * little:
            state.finished |= state.progress - history[-1 - _FLAT_ROUNDS, 0, walker] < little
        state.finished |= state.progress >= cut
        slowest = slowest if state.finished else min(slowest, state.progress)
    return slowest


@kernel
def _lowest_test_loss(history: Floats, slowest: float) -> tuple[float, float]:
    """Add the walkers' test losses at equal progress, up to `slowest`. Give the lowest, and its progress.

    They are compared wherever the walker that has come furthest ended a round.
    """
    last, furthest = len(history) - 1, 0
    for walker in range(history.shape[2]):
        furthest = walker if history[last, 0, walker] > history[last, 0, furthest] else furthest
    losses = np.zeros(len(history))
    for walker in range(history.shape[2]):
        after = 0
        for place in range(len(history)):
            progress = min(history[place, 0, furthest], slowest)
            while after < last and history[after, 0, walker] < progress:
                after += 1
            before, loss = max(after - 1, 0), history[after, 1, walker]
            beyond = history[after, 0, walker] - progress
            if beyond > 0:
                gap = history[after, 0, walker] - history[before, 0, walker]
                loss += beyond / gap * (history[before, 1, walker] - loss)
            losses[place] += loss
    best = 0
    for place in range(len(losses)):
        best = place if losses[place] < losses[best] else best
    return losses[best], min(history[best, 0, furthest], slowest)
