"""Measuring a path's points on one sample, a block of points and rows at a time.

Under cross-validation each test row is predicted by the fold that held it out, and the rows are pooled.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.grove.paths import Coefficients
from gpsserve.metrics.catalog import Sample, measured_names
from gpsserve.training.matrices.dense import Moves
from gpsserve.training.measuring.moves import as_moves
from gpsserve.training.measuring.ranking import Ranker
from gpsserve.training.measuring.sums import CORRELATION, ROW_MEANS, SQUARES, row_sums
from gpsserve.training.problem import Problem
from gpsserve.training.threads import Threads, spans

_VALUES_A_RUN = 1 << 21
_VALUES_A_BLOCK = 1 << 16
_POINTS_A_RUN = (8, 100)  # the fewest and the most


class Measures(NamedTuple):
    values: dict[str, Floats]
    standard_errors: dict[str, Floats]
    by_fit: dict[str, Floats]  # the metrics that are means over rows, with an array row for each fit


class Measurer:
    """`rows_by_fit` gives the rows that each fit predicts. They adjoin, and together make the sample."""

    def __init__(
        self, problem: Problem, rows_by_fit: Mapping[int, slice], binary: bool, threads: Threads
    ) -> None:
        self._problem = problem
        self._rows_by_fit = rows_by_fit
        self._threads = threads
        self._names = measured_names(binary)
        slices = list(rows_by_fit.values())
        self._rows = rows = slice(slices[0].start, slices[-1].stop)
        count, weights, observed = rows.stop - rows.start, problem.weights[rows], problem.observed[rows]
        self._ranker = Ranker(observed, weights) if binary else None
        self._fit_weights = np.array([problem.weights[part].sum() for part in slices])
        self._mean = float(np.average(observed, weights=weights))
        is_constant = (observed == observed[0]).all()
        deviations = observed.astype(np.float64) - self._mean
        self._variance = 0.0 if is_constant else float(np.average(deviations**2, weights=weights))
        sizes = abs(problem.raw_observed)
        self._has_zero = not sizes[rows].all()
        self._reciprocals = np.divide(1.0, sizes, out=np.zeros_like(sizes), where=sizes > 0)
        self.sample = Sample(count, count * self._variance * problem.target_scaling.scale**2)

    def measure(self, fits: Sequence[Coefficients]) -> Measures:
        runs = spans(0, len(fits[0]), int(np.clip(_VALUES_A_RUN // self.sample.rows, *_POINTS_A_RUN)))
        run_starts, dtype = [run.start for run in runs], self._problem.matrix.dtype
        moves = {fit: as_moves(fits[fit], run_starts, dtype) for fit in self._rows_by_fit}
        results = self._threads.map(lambda run: self._measure_run(moves, run), runs)
        fit_sums, ranks = (np.concatenate(parts, axis=-1) for parts in zip(*results, strict=True))
        with np.errstate(all="ignore"):  # a metric that is undefined comes out as NaN
            return self._from_sums(fit_sums, ranks)

    def linear_predictor(self, models: Sequence[Coefficients]) -> Floats:
        """Predict the sample from each fit's one-point model."""
        matrix = self._problem.matrix
        moves = {fit: as_moves(models[fit], [0], matrix.dtype) for fit in self._rows_by_fit}
        return np.concatenate(
            [matrix.predict(moves[fit], slice(0, 1), rows)[0] for fit, rows in self._rows_by_fit.items()]
        )

    def error_shares(self, models: Sequence[Coefficients], row_shares: Sequence[float]) -> Floats:
        """Give the share of the loss that is due to each share of the rows, taking the worst rows first."""
        problem, rows = self._problem, self._rows
        losses = (
            problem.family.assess(self.linear_predictor(models), problem.observed[rows])[1]
            * problem.weights[rows]
        )
        running = np.sort(losses)[::-1].cumsum()
        counts = np.ceil(np.round(np.multiply(row_shares, len(running)), 6)).astype(np.intp)
        return running[counts - 1] / (running[-1] or np.nan)

    def _measure_run(self, moves: Mapping[int, Moves], run: slice) -> tuple[Floats, Floats]:
        problem, count, first_row = self._problem, run.stop - run.start, self._rows.start
        scores = np.empty((count, self.sample.rows if self._ranker else 0), problem.matrix.dtype)
        fit_sums = np.zeros((len(moves), CORRELATION + 3, count))
        for sums, (fit, fit_rows) in zip(fit_sums, self._rows_by_fit.items(), strict=True):
            for rows in spans(fit_rows.start, fit_rows.stop, _VALUES_A_BLOCK // count):
                linear, observed = problem.matrix.predict(moves[fit], run, rows), problem.observed[rows]
                response, deviance = problem.family.assess(linear, observed)
                sums += row_sums(
                    response, deviance, observed, problem.weights[rows], self._reciprocals[rows], self._mean
                )
                if self._ranker:
                    scores[:, rows.start - first_row : rows.stop - first_row] = linear
        return fit_sums, self._ranker.rank(scores) if self._ranker else np.empty((0, count))

    def _from_sums(self, fit_sums: Floats, ranks: Floats) -> Measures:
        means = fit_sums.sum(axis=0) / self._fit_weights.sum()
        scale = self._problem.target_scaling.scale
        units = {"mse": scale**2, "mad": scale, "mrad": np.nan if self._has_zero else scale}
        values = {"r2_norm": self._squared_correlation(*means[CORRELATION:])}
        errors: dict[str, Floats] = {}
        by_fit = {}
        for place, name in enumerate(ROW_MEANS):
            fit_means, unit = fit_sums[:, place] / self._fit_weights[:, np.newaxis], units.get(name, 1)
            if len(fit_sums) > 1:
                deviations = fit_means - means[place]
                variance = np.average(deviations**2, axis=0, weights=self._fit_weights) / (len(fit_sums) - 1)
            else:
                variance = np.maximum(means[SQUARES + place] - means[place] ** 2, 0) / (self.sample.rows - 1)
            values[name], errors[name], by_fit[name] = (
                means[place] * unit,
                np.sqrt(variance) * unit,
                fit_means * unit,
            )
        if self._ranker:
            values["roc"], values["lift"] = ranks
            errors["roc"] = self._ranker.roc_errors(values["roc"])
        return Measures(
            *(
                {name: found[name] for name in self._names if name in found}
                for found in (values, errors, by_fit)
            )
        )

    def _squared_correlation(self, mean: Floats, mean_square: Floats, covariance: Floats) -> Floats:
        variance = mean_square - mean**2
        rounding = (10 * np.finfo(self._problem.matrix.dtype).eps) ** 2
        varies = (variance > 1e-10 * mean_square + rounding) & (self._variance > 0)
        return np.where(varies, np.minimum(covariance**2 / (variance * self._variance), 1.0), np.nan)
