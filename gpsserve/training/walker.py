"""One path in progress."""

import math
from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.training.kernels import kernel
from gpsserve.training.methods import gps
from gpsserve.training.penalties import Penalties
from gpsserve.training.surface import Curvature

# A round stands if it gains this share of what its quadratic promised. Otherwise it is taken again, shorter.
_LEAST_KEPT_PROMISE = 0.25
_DAMPING_GROWTH = 4.0
_MOST_DAMPING = 1e4
# A round ends when the best pull inside the working set is under this share of the best outside.
_PULL_SLACK = 0.9
FEWEST_STEPS = 2000  # what `--learn-rate auto` aims to give a weak signal
_NO_CONFLICTS = np.zeros((0, 0), bool)


class Pace(NamedTuple):
    rate: float
    most_rate: float  # an automatic rate grows to this where a path gets further than was foreseen
    most_steps: int
    round_steps: int
    round_drop: float  # the largest fraction of the loss that a round removes
    closest_fit: float  # a path ends at this fraction of its first loss
    least_loss: float  # or at this loss
    negligible: float  # a column rests for a round if its gain is under this share of the best column's
    rounding: float  # the relative error of a computed loss
    speed: int
    most_columns: int


class Start(NamedTuple):
    """The best fit of the intercept and the columns with no penalty."""

    intercept: float
    columns: Ints
    values: Floats


class Round(NamedTuple):
    """Steps taken on a local quadratic, which the true loss has yet to confirm."""

    columns: Ints  # the working set
    before: Floats  # its coefficients
    stepped: Ints
    trail: Floats  # as `gps.take_steps` logs it
    intercept_before: float
    intercept_curvature: float


class Walker:
    def __init__(self, fit: int, elasticity: float, start: Start, penalties: Penalties, pace: Pace) -> None:
        self.fit = fit
        self.start = start
        self.intercept = start.intercept
        self.coefficients = np.zeros(len(penalties.units))
        self.coefficients[start.columns] = start.values
        self.has_entered = self.coefficients != 0
        self.finished = False
        self.steps = 0
        self.rounds: list[Round] = []
        # An entry for the start and for each round. Progress is -log(loss / first loss).
        self.losses: list[float] = []
        self.progress: list[float] = []
        self.test_losses: list[float] = []
        self.best_gain = 0.0  # about the fraction of the loss that the strongest column could remove now
        self.elasticity = gps.clamped(elasticity)
        self._penalties = penalties
        self._pace = pace
        self._size = len(start.columns)
        self._damping = 1.0
        self._pending: Round | None = None

    def pulls(self) -> Floats:
        live = self._gains > self._live * self.losses[-1]
        units, attractions = self._penalties.units, self._penalties.attractions
        return gps.find_pulls(self._gradient, self.coefficients, units, attractions, live, self.elasticity)

    def next_column(self) -> int:
        """Give the column that the exact rule would move now."""
        pulls = self.pulls()
        shrinking = pulls * (self._gradient * self.coefficients < 0)
        return int(np.argmax(shrinking if shrinking.any() else pulls))

    def advance(
        self, columns: Ints, curvature: Curvature, outside_pull: float, conflicts: Bools | None
    ) -> None:
        """With `conflicts` among the `columns`, those must include every column that has entered."""
        newly_barred = conflicts is not None and self._bar_conflicts(columns, conflicts)
        pace, penalties, loss = self._pace, self._penalties, self.losses[-1]
        room = min(pace.round_steps, pace.most_steps - self.steps)
        stepped, trail = np.empty(room, np.intp), np.empty((room, 3))
        before = self.coefficients[columns]
        after = before.copy()
        count = gps.take_steps(
            curvature.hessian,
            curvature.means,
            self._gradient[columns] - curvature.means * self._intercept_gradient,
            after,
            penalties.units[columns],
            penalties.attractions[columns],
            penalties.signs[columns],
            _NO_CONFLICTS if conflicts is None else conflicts,
            self.elasticity,
            self._rate,
            self._live,
            self._damping,
            self.intercept + self._intercept_gradient / (curvature.total * self._damping),
            loss,
            max(loss * (1 - pace.round_drop), self._final_loss),
            _PULL_SLACK * outside_pull,
            pace.most_columns - self._size,
            pace.speed,
            self.steps,
            stepped,
            trail,
        )
        if not count:
            self.finished = not newly_barred
            return
        taken = columns[stepped[:count]]
        self._pending = Round(columns, before, taken, trail[:count].copy(), self.intercept, curvature.total)
        self.intercept, self.coefficients[columns] = float(trail[count - 1, 2]), after

    def arrive(self, loss: float, test_loss: float, intercept_gradient: float, gradient: Floats) -> None:
        """Learn the true loss and gradient where the last round ended, and keep it or take it back."""
        taken, self._pending = self._pending, None
        if taken and not self._settle(taken, loss, intercept_gradient):
            return
        self._gradient, self._intercept_gradient = gradient, intercept_gradient
        if taken or not self.losses:
            self.losses.append(loss)
            self.test_losses.append(test_loss)
            first = self.losses[0]
            self.progress.append(-math.log(max(loss / first, self._pace.closest_fit)) if first > 0 else 0.0)
        pace, penalties = self._pace, self._penalties
        may_enter = self._size < pace.most_columns
        self._gains = gps.find_gains(
            gradient, self.coefficients, penalties.rulers, penalties.signs, may_enter
        )
        self.best_gain = float(self._gains.max()) / loss if loss > 0 else 0.0
        self._live = max(gps.LIVE, pace.negligible * min(self.best_gain, self._rate))
        self.finished = self.steps >= pace.most_steps or loss <= self._final_loss

    @property
    def _rate(self) -> float:
        return min(self._pace.most_rate, max(self._pace.rate, self.progress[-1] / FEWEST_STEPS))

    @property
    def _final_loss(self) -> float:
        return max(self.losses[0] * self._pace.closest_fit, self._pace.least_loss)

    def _bar_conflicts(self, columns: Ints, conflicts: Bools) -> bool:
        entered = self.has_entered[columns]
        barred = columns[conflicts[entered].any(axis=0) & ~entered & (self._penalties.rulers[columns] > 0)]
        if len(barred):
            self._penalties = self._penalties.barring(barred)
        return bool(len(barred))

    def _settle(self, taken: Round, loss: float, intercept_gradient: float) -> bool:
        before = self.losses[-1]
        promised = before - taken.trail[-1, 1]
        if not before - loss > _LEAST_KEPT_PROMISE * promised or promised <= 0:
            self.coefficients[taken.columns], self.intercept = taken.before, taken.intercept_before
            self._damping *= _DAMPING_GROWTH
            self.finished = self._damping > _MOST_DAMPING or promised < self._pace.rounding * before
            return False
        _correct(taken.trail, before, loss, intercept_gradient / taken.intercept_curvature)
        self._damping = max(1.0, self._damping / 2)
        self._size += int(np.count_nonzero(self.coefficients[taken.columns]) - np.count_nonzero(taken.before))
        self.has_entered[taken.stepped] = True
        self.rounds.append(taken)
        self.steps += len(taken.stepped)
        return True


@kernel
def _correct(trail: Floats, loss_before: float, true_loss: float, intercept_error: float) -> None:
    """Spread the quadratic's errors at a round's end over its steps, by their shares of the drop.

    The loss is stretched evenly. The intercept's error is of the second order, so it grows as the square.
    """
    promised = loss_before - trail[-1, 1]
    for step in range(len(trail)):
        share = (loss_before - trail[step, 1]) / promised
        trail[step, 1] = true_loss + (1 - share) * (loss_before - true_loss)
        trail[step, 2] += share * share * intercept_error
