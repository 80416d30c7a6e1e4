"""The checks of counts, amounts and shares, whose plain residuals are far from normal."""

import numpy as np
from scipy.special import ndtri

from gpsserve.arrays import Floats
from gpsserve.report.checks import groups
from gpsserve.report.checks.common import largest_residuals
from gpsserve.report.checks.distributions import Fitted, deviance_residuals, fitted
from gpsserve.report.checks.numeric import drawn_rows, normal_quantiles, numeric_checks
from gpsserve.report.checks.scored import Scored
from gpsserve.report.figures import records
from gpsserve.report.markup import Panel

_MOST_COUNTS = 16
_WIDE_RATIO = 1_000  # of the predictions, from which they are drawn on a log scale
_SIGN = "It is positive where the observed value is the higher."


def distributed_checks(scored: Scored) -> tuple[dict[str, float], list[Panel]]:
    model, weights = scored.model, scored.weights
    trials = scored.sizes if scored.unit == "trials" else np.ones(len(weights))
    values, distribution = scored.observed * trials, fitted(model, scored.response, trials)
    if distribution and distribution.is_count:
        is_whole = np.allclose(values, values.round(), 1e-12, 1e-9) and (trials == trials.round()).all()
        values, distribution = (values.round(), distribution) if is_whole else (values, None)
    if distribution:
        panels = _residual_panels(scored, *distribution.quantile_residuals(values), "Quantile")
        if distribution.is_count:
            panels.insert(0, _counts(scored, values, distribution))
    elif model.link == "log" and values.min() >= 0:
        own = model.origin.parameters
        residuals = deviance_residuals(
            values, scored.response, own.get("power", 1), own.get("dispersion") or 1
        )
        panels = _residual_panels(scored, residuals, residuals, "Deviance")
    else:
        panels = numeric_checks(scored)[1]
    if model.link == "identity":  # a Cauchy has no mean to compare
        return {}, panels
    rates = scored.per_unit
    ratio = (rates.weights @ rates.observed) / (rates.weights @ rates.response)
    return {"Actual / expected": float(ratio)}, [_calibration(rates), *panels]


def _calibration(rates: Scored) -> Panel:
    tenths = groups.by_value(rates.response, rates.weights)
    means = groups.means(tenths, rates.response, rates.observed, rates.weights, is_share=False)
    what = "Means" if rates.unit == "records" else "Rates"
    return Panel(
        "calibration",
        "Actual against expected",
        f"{what} for each tenth of the {rates.unit}, from the lowest prediction up, with 95% intervals.",
        records.actual_against_expected(tenths, means, False, rates.unit),
    )


def _counts(scored: Scored, counts: Floats, distribution: Fitted) -> Panel:
    ends = count_ends(counts, scored.weights)
    shares = scored.weights / scored.weights.sum()
    observed = np.bincount(np.searchsorted(ends, counts), shares, len(ends) + 1).astype(np.float64)
    below = [shares @ distribution.cdf(np.full(len(counts), end)) for end in ends.tolist()]
    starts = [0, *(ends + 1).tolist()]
    labels = [
        f"{a:.0f}" if a == b else f"{a:.0f}\N{EN DASH}{b:.0f}" for a, b in zip(starts, ends, strict=False)
    ]
    expected = np.diff([0, *below, 1])
    return Panel(
        "counts",
        "Share of each count",
        f"{observed[0]:.2%} of the records have 0, and the model expects {expected[0]:.2%}.",
        records.count_shares([*labels, f"{starts[-1]:.0f}+"], observed, expected, scored.model.target.name),
    )


def count_ends(counts: Floats, weights: Floats) -> Floats:
    """Give the last count of each bar but the one for all the rest. 0 always has its own."""
    high = groups.quantiles(counts, weights, [0.998]).item()
    width = max(1.0, np.ceil(high / _MOST_COUNTS))
    return np.arange(0, max(high, 1) + 1, width)


def _residual_panels(scored: Scored, residuals: Floats, undrawn: Floats, kind: str) -> list[Panel]:
    """The largest are ranked by `undrawn`, or a lucky draw would list an ordinary 0."""
    weights, title = scored.weights, f"{kind} residual"
    drawn, sampled = drawn_rows(residuals)
    tenths = groups.by_value(scored.response, weights)
    trend = groups.means(tenths, scored.response, residuals, weights, is_share=False)
    dots = scored.case_ids[drawn], scored.response[drawn], residuals[drawn]
    drawing = records.residuals_against_predicted(*dots, trend, title)
    if scored.model.link == "log" and dots[1].max() > _WIDE_RATIO * dots[1].min():
        drawing["layout"]["xaxis"] |= {"type": "log", "exponentformat": "power", "minorloglabels": "none"}
    is_normal = kind == "Quantile"
    meaning = (
        "Each is the normal score of the observed value in its fitted distribution, with ties drawn apart."
        if is_normal
        else "Each is the signed root of the record's scaled deviance. Zeros lie on a curve of their own."
    )
    panels = [
        Panel(
            "residuals",
            f"{title}s against predictions",
            f"The line joins the mean of each tenth.{sampled}",
            drawing,
        ),
        Panel(
            "residual_histogram",
            f"Distribution of the {title.lower()}s",
            f"{meaning} {_SIGN}",
            records.histogram(residuals, weights, title),
        ),
    ]
    if is_normal:
        plot = records.quantile_plot(*normal_quantiles(residuals, weights), ndtri([0.25, 0.75]), title)
        note = "If the family suits the data, the dots follow the diagonal. Steeper ends mean more spread."
        panels.append(Panel("quantiles", "Normal quantile plot", note, plot))
    return [*panels, largest_residuals(scored, undrawn**2, f"sum of squared {title.lower()}s")]
