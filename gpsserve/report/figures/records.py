"""Figures of predictions and residuals."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from gpsserve.arrays import Floats, Ints
from gpsserve.report.checks.groups import Groups, Means, quantiles
from gpsserve.report.figures import style
from gpsserve.report.figures.style import NUMBER, Spec, axis, chart, hover, line, literal, numbers

RESIDUAL = "Residual (predicted \N{MINUS SIGN} observed)"
_ZERO = {"zeroline": True, "zerolinecolor": style.MUTED}
_SMALL_TICKS: Spec = {"tickfont": {"size": 10}, "autotickangles": [0, -40]}
_BARS = 40
_MOST_LEVEL_CHARACTERS = 50


def predicted_against_observed(ids: Ints, predicted: Floats, observed: Floats, target: str) -> Spec:
    ends = style.padded(min(predicted.min(), observed.min()), max(predicted.max(), observed.max()), 0.03)
    return chart(
        [_dots(ids, observed, predicted, "Observed", "Predicted"), line(ends, ends, style.INK, "dash", 1)],
        axis(f"Observed {literal(target, 40)}", range=ends),
        axis("Predicted", range=ends),
        showlegend=False,
    )


def residuals_against_predicted(
    ids: Ints, predicted: Floats, residuals: Floats, trend: Means, title: str = RESIDUAL
) -> Spec:
    mean = line(
        trend.predicted,
        trend.observed,
        style.RED,
        mode="lines+markers",
        marker={"symbol": "diamond", "size": 7},
        hovertemplate=hover(f"Mean residual %{{y:{NUMBER}}}"),
    )
    traces = [_dots(ids, predicted, residuals, "Predicted", "Residual"), mean]
    return chart(traces, axis("Predicted"), axis(title, **_ZERO), showlegend=False)


def _dots(ids: Ints, x: Floats, y: Floats, x_name: str, y_name: str) -> Spec:
    few = len(ids) < 1_000
    return {
        **{"type": "scatter", "mode": "markers", "x": numbers(x, 5), "y": numbers(y, 5)},
        "marker": {"color": style.BLUE, "size": 5 if few else 4, "opacity": 0.55 if few else 0.35},
        "customdata": ids.tolist(),
        "hovertemplate": hover(
            "<b>Record %{customdata}</b>", f"{x_name} %{{x:{NUMBER}}}", f"{y_name} %{{y:{NUMBER}}}"
        ),
    }


def boxes(labels: Sequence[str], figures: Floats) -> Spec:
    """`figures` has a row for each box: the low whisker, the quartiles and the high whisker."""
    parts = zip(("lowerfence", "q1", "median", "q3", "upperfence"), map(numbers, figures.T), strict=True)
    trace: Spec = {"type": "box", "x": list(range(len(labels))), **dict(parts), "hoverinfo": "y"}
    trace |= {"line": {"color": style.BLUE, "width": 1.5}, "fillcolor": style.BLUE_WASH}
    return chart(
        [trace],
        axis(
            "All records, then each fifth by prediction", **style.labelled_places(labels, 24), **_SMALL_TICKS
        ),
        axis(RESIDUAL, hoverformat=NUMBER, **_ZERO),
    )


def histogram(values: Floats, weights: Floats, title: str) -> Spec:
    """The end bars take in the furthest values, as a few outliers would leave only one bar to see."""
    low, first, third, high = quantiles(values, weights, [0.005, 0.25, 0.75, 0.995])
    reach = 3 * (third - first)
    low, high = max(values.min(), min(low, first - reach)), min(values.max(), max(high, third + reach))
    start, stop = style.padded(low, high, 1e-6 if high - low > 1e-9 * abs(high) else 0.5)
    edges = np.linspace(start, stop, _BARS + 1)
    places = (np.searchsorted(edges, values, "right") - 1).clip(0, _BARS - 1)
    bars = {
        **{"type": "bar", "x": numbers((edges[:-1] + edges[1:]) / 2), "marker": {"color": style.BLUE}},
        "y": numbers(np.bincount(places, weights, _BARS) / weights.sum()),
        "hovertemplate": hover(f"%{{y:.2%}} near %{{x:{NUMBER}}}"),
    }
    if beyond := int(((values < low) | (values > high)).sum()):
        title += f"<br>The end bars take in {beyond:,} further out"
    return chart([bars], axis(title, showgrid=False), axis("Share of records", tickformat="~%"), bargap=0.08)


def quantile_plot(normal: Floats, ordered: Floats, quartiles: Floats, title: str = RESIDUAL) -> Spec:
    slope = (quartiles[1] - quartiles[0]) / (2 * ndtri(0.75))
    ends = normal[[0, -1]]
    dots = line(
        normal,
        ordered,
        style.BLUE,
        mode="markers",
        marker={"size": 5, "opacity": 0.7},
        hovertemplate=hover(f"Residual %{{y:{NUMBER}}} at %{{x:.2f}}"),
    )
    traces = [dots, line(ends, quartiles.mean() + slope * ends, style.INK, "dash", 1)]
    return chart(traces, axis("Normal quantile"), axis(title), showlegend=False)


def intervals(means: Means) -> Spec:
    return {
        "array": numbers(np.maximum(means.highs - means.observed, 0)),
        "arrayminus": numbers(np.maximum(means.observed - means.lows, 0)),
        **{"color": style.BLUE, "thickness": 1, "width": 0},
    }


def actual_against_expected(groups: Groups, means: Means, is_share: bool, unit: str) -> Spec:
    places, shown = np.arange(len(groups.labels)), ".1%" if is_share else NUMBER
    has_target = not np.isnan(means.observed).all()
    details: Spec = {
        "text": [literal(detail) for detail in groups.details],
        "customdata": [
            list(row)
            for row in zip(
                means.records.tolist(), numbers(means.observed), numbers(means.predicted), strict=True
            )
        ],
        "hovertemplate": hover(
            "<b>%{text}</b>",
            "Records: %{customdata[0]:,}",
            *[f"Actual %{{customdata[1]:{shown}}}"] * has_target,
            f"Expected %{{customdata[2]:{shown}}}",
        ),
    }
    weight = {
        "type": "bar",
        "x": places.tolist(),
        "y": numbers(means.shares),
        "marker": {"color": style.GRID},
    }
    # Left to itself, plotly can turn crowded labels to and fro, as each turn changes the margins.
    is_crowded = len(groups.labels) * min(18, max(map(len, groups.labels))) > _MOST_LEVEL_CHARACTERS
    slant = {"tickangle": -40} if is_crowded else {}
    joined = slice(groups.ordered)  # levels, and the missing values, have no order to draw a line along
    diamond = {"symbol": "diamond-open", "size": 9, "line": {"width": 1.5}}
    traces = [
        weight | {"name": f"Share of {unit}", "hoverinfo": "skip", "yaxis": "y2"},
        line(places[joined], means.predicted[joined], style.RED, width=1.5, showlegend=False),
        line(places, means.predicted, style.RED, name="Expected", mode="markers", marker=diamond, **details),
    ]
    if has_target:
        actual = line(places, means.observed, style.BLUE, name="Actual", mode="markers", marker={"size": 7})
        traces.append(actual | {"error_y": intervals(means)})
    return chart(
        traces,
        style.labelled_places(groups.labels, 18) | _SMALL_TICKS | slant | {"fixedrange": True},
        {
            "overlaying": "y2",
            "tickmode": "auto",
            "fixedrange": True,
            **({"tickformat": "~%", "rangemode": "tozero"} if is_share else {}),
        },
        yaxis2={"visible": False, "fixedrange": True, "range": [0, 3.5 * float(means.shares.max())]},
        margin={"l": 44, "r": 8, "t": 8, "b": 28},
        hovermode="x",
    )


def count_shares(labels: Sequence[str], observed: Floats, expected: Floats, target: str) -> Spec:
    places = np.arange(len(labels))
    details: Spec = {
        "text": list(labels),
        "hovertemplate": hover("<b>%{text}</b>", "%{fullData.name} %{y:.3%}"),
    }
    bars: Spec = {"type": "bar", "x": places.tolist(), "y": numbers(observed), "name": "Observed"}
    bars |= {"marker": {"color": style.BLUE}, "textposition": "none", **details}
    diamond = {"symbol": "diamond", "size": 8}
    dots = line(
        places, expected, style.RED, width=1, name="Expected", mode="lines+markers", marker=diamond, **details
    )
    return chart(
        [bars, dots],
        axis(literal(target, 40), **style.labelled_places(labels), **_SMALL_TICKS),
        axis("Share of records", tickformat="~%", rangemode="tozero"),
        legend={"x": 1, "xanchor": "right", "y": 1, "yref": "paper", "yanchor": "top"},
    )
