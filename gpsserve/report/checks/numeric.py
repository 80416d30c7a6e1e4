"""The checks of a numeric target."""

import numpy as np
from scipy.special import ndtr, ndtri

from gpsserve.arrays import Floats, Ints
from gpsserve.report.checks import groups
from gpsserve.report.checks.common import MOST_RESIDUALS, largest, largest_residuals
from gpsserve.report.checks.scored import Scored
from gpsserve.report.figures import records
from gpsserve.report.markup import Panel

MOST_DOTS = 3_000
_MOST_QUANTILES = 400
_WHISKERS_AND_QUARTILES = [0.025, 0.25, 0.5, 0.75, 0.975]


def numeric_checks(scored: Scored) -> tuple[dict[str, float], list[Panel]]:
    residuals, weights, name = scored.residuals, scored.weights, scored.model.target.name
    drawn, sampled = drawn_rows(residuals)
    ids, predicted = scored.case_ids[drawn], scored.response[drawn]
    tenths = groups.by_value(scored.response, weights)
    trend = groups.means(tenths, scored.response, residuals, weights, is_share=False)
    fifths = groups.by_value(scored.response, weights, 5)
    members = [slice(None), *(fifths.codes == code for code in range(len(fifths.labels)))]
    boxes = np.array([groups.quantiles(residuals[m], weights[m], _WHISKERS_AND_QUARTILES) for m in members])
    panels = [
        Panel(
            "predicted_observed",
            "Predicted against observed",
            f"A perfect model would lie on the diagonal.{sampled}",
            records.predicted_against_observed(ids, predicted, scored.observed[drawn], name),
        ),
        Panel(
            "residuals",
            "Residuals against predictions",
            f"The line joins the mean of each tenth. A bend is structure that the model misses.{sampled}",
            records.residuals_against_predicted(ids, predicted, residuals[drawn], trend),
        ),
        Panel(
            "residual_boxes",
            "Spread of the residuals",
            "Boxes hold the middle half of the records, and whiskers the middle 95%.",
            records.boxes(["All", *fifths.labels], boxes),
        ),
        Panel(
            "residual_histogram",
            "Distribution of the residuals",
            "A residual is the predicted minus the observed value, so a positive one is too high.",
            records.histogram(residuals, weights, records.RESIDUAL),
        ),
        Panel(
            "quantiles",
            "Normal quantile plot",
            "Normal residuals would follow the line, which passes through the quartiles.",
            records.quantile_plot(*normal_quantiles(residuals, weights), boxes[0, [1, 3]]),
        ),
        largest_residuals(scored, residuals**2, "squared error"),
    ]
    return {}, panels


def drawn_rows(residuals: Floats) -> tuple[Ints, str]:
    """Give the records to draw as dots, and a sentence to add if they are not all."""
    if len(residuals) <= MOST_DOTS:
        return np.arange(len(residuals)), ""
    sample = np.random.default_rng(0).choice(len(residuals), MOST_DOTS, replace=False)
    note = f" Dots are {MOST_DOTS:,} records at random, and the largest residuals."
    return np.union1d(sample, largest(abs(residuals), MOST_RESIDUALS)), note


def normal_quantiles(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Pair ordered values with the normal quantile at the middle of their weight. The tails keep them all."""
    order = np.argsort(values)
    shares = ((np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()).clip(1e-15, 1 - 1e-15)
    picked = np.arange(len(order))
    if len(order) > _MOST_QUANTILES:
        even = ndtr(np.linspace(ndtri(shares[0]), ndtri(shares[-1]), _MOST_QUANTILES))
        picked = np.union1d(np.searchsorted(shares, even[1:-1]), [0, len(order) - 1])
    return ndtri(shares[picked]), values[order[picked]]
