"""Every metric once: its direction, and how it follows from the few that a grove stores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from gpsserve.arrays import Floats, Ints


@dataclass(frozen=True)
class Sample:
    """Facts about the rows of one sample. Weights count as if scaled to a mean of 1."""

    rows: int
    ssy: float


@dataclass(frozen=True)
class Fit:
    """A run of points on one sample. `measured` has an entry a point for each stored metric."""

    sample: Sample
    sizes: Ints
    measured: Mapping[str, Floats]
    has_intercept: bool = True

    @property
    def parameters(self) -> Ints:
        return self.sizes + int(self.has_intercept)

    @property
    def binary(self) -> bool:
        return "cross_entropy" in self.measured

    def values(self, metric: str) -> Floats:
        """Give the metric at each point, with NaN where it is undefined."""
        derive = METRICS[metric].derive
        with np.errstate(divide="ignore", invalid="ignore"):
            values = derive(self) if derive else self.measured[metric]
        return np.where(np.isfinite(values), values, np.nan)


@dataclass(frozen=True)
class Metric:
    label: str
    direction: int  # -1 where lower is better, 1 where higher is, 0 where no point differs
    derive: Callable[[Fit], Floats] | None = None  # None where it is measured on the rows
    binary_only: bool = False
    is_criterion: bool = False


def _sse(fit: Fit) -> Floats:
    return fit.sample.rows * fit.measured["mse"]


def _deviance(fit: Fit) -> Floats:
    return 2 * fit.sample.rows * fit.measured["cross_entropy"] if fit.binary else _sse(fit)


def _misfit(fit: Fit) -> Floats:
    """Minus twice the log-likelihood, without the constant that SPM also leaves out."""
    return _deviance(fit) if fit.binary else fit.sample.rows * np.log(fit.measured["mse"])


def corrected_aic(misfit: Floats | float, rows: int, parameters: Ints | int) -> Floats:
    """Give infinity where there are too few rows for the parameters."""
    with np.errstate(divide="ignore"):
        return misfit + 2.0 * parameters * rows / np.maximum(rows - parameters - 1, 0)


METRICS = {
    "mse": Metric("MSE", -1),
    "rmse": Metric("RMSE", -1, lambda fit: np.sqrt(fit.measured["mse"])),
    "mad": Metric("MAD", -1),
    "mrad": Metric("MRAD", -1),
    "r2": Metric("R-squared", 1, lambda fit: 1 - _sse(fit) / fit.sample.ssy),
    "r2_norm": Metric("R-squared norm", 1),
    "ssy": Metric("SSY", 0, lambda fit: np.full(len(fit.sizes), fit.sample.ssy)),
    "sse": Metric("SSE", -1, _sse),
    "aic": Metric("AIC", -1, lambda fit: _misfit(fit) + 2.0 * fit.parameters, is_criterion=True),
    "aicc": Metric(
        "AICc",
        -1,
        lambda fit: corrected_aic(_misfit(fit), fit.sample.rows, fit.parameters),
        is_criterion=True,
    ),
    "bic": Metric(
        "BIC", -1, lambda fit: _misfit(fit) + np.log(fit.sample.rows) * fit.parameters, is_criterion=True
    ),
    "deviance": Metric("deviance", -1, _deviance),
    "cross_entropy": Metric("cross-entropy", -1, binary_only=True),
    "roc": Metric("ROC", 1, binary_only=True),
    "class_error": Metric("class error", -1, binary_only=True),
    "lift": Metric("lift", 1, binary_only=True),
}


def metric_names(binary: bool) -> list[str]:
    return [name for name, metric in METRICS.items() if binary or not metric.binary_only]


def ranking_names(binary: bool) -> list[str]:
    return [name for name in metric_names(binary) if METRICS[name].direction]


def measured_names(binary: bool) -> list[str]:
    return [name for name in metric_names(binary) if METRICS[name].derive is None]


def loss_name(binary: bool) -> str:
    return "cross_entropy" if binary else "mse"


def measured_equivalent(metric: str, binary: bool) -> str:
    """Name the stored metric that ranks points just as `metric` does, or else `metric` itself."""
    return {"rmse": "mse", "sse": "mse", "r2": "mse", "deviance": loss_name(binary)}.get(metric, metric)
