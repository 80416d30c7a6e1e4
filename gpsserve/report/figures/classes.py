"""Figures of a binary target."""

from collections.abc import Sequence

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.report.checks.groups import Means
from gpsserve.report.checks.separation import Separation
from gpsserve.report.figures import style
from gpsserve.report.figures.records import intervals
from gpsserve.report.figures.style import Spec, axis, chart, hover, line, literal, numbers

_SHARE = {"tickformat": "~%", "range": [-0.01, 1.01]}
_BARS = 25


def roc(ranked: Separation) -> Spec:
    drawn, widest = ranked.outline(300), ranked.widest
    curve = line(
        ranked.false_alarms[drawn],
        ranked.caught[drawn],
        style.BLUE,
        customdata=numbers(ranked.cutoffs[drawn], 4),
        hovertemplate=hover("<b>Cutoff %{customdata}</b>", "%{y:.1%} of events", "%{x:.1%} of the others"),
    )
    x, y = float(ranked.false_alarms[widest]), float(ranked.caught[widest])
    label = {"text": f"KS {ranked.ks:.3f}", "x": x, "y": (x + y) / 2, "xanchor": "left", "showarrow": False}
    return chart(
        [line([0, 1], [0, 1], style.MUTED, "dash", 1), curve, line([x, x], [x, y], style.RED, width=1.5)],
        axis("False positive rate", **_SHARE),
        axis("True positive rate", **_SHARE),
        annotations=[label | {"xshift": 3, "font": {"color": style.RED}}],
        showlegend=False,
    )


def lift(ranked: Separation) -> Spec:
    depths = np.arange(1, 101) / 100
    curve = line(
        depths,
        ranked.lift(depths),
        style.BLUE,
        customdata=numbers(ranked.at(depths, ranked.caught)),
        hovertemplate=hover("<b>Top %{x:.0%}</b>", "Lift %{y:.2f}", "%{customdata:.1%} of events"),
    )
    return chart(
        [line([0, 1], [1, 1], style.MUTED, "dash", 1), curve],
        axis("Share of records, from the highest score", **_SHARE),
        axis("Lift", rangemode="tozero"),
        showlegend=False,
    )


def calibration(tenths: Means) -> Spec:
    ends = style.padded(0, max(tenths.predicted.max(), tenths.highs.max()), 0.02)
    curve = line(
        tenths.predicted,
        tenths.observed,
        style.BLUE,
        width=1.5,
        mode="lines+markers",
        marker={"size": 7},
        error_y=intervals(tenths),
        customdata=tenths.records.tolist(),
        hovertemplate=hover("Predicted %{x:.2%}", "Observed %{y:.2%}", "Records: %{customdata:,}"),
    )
    return chart(
        [line(ends, ends, style.MUTED, "dash", 1), curve],
        axis("Predicted probability", tickformat="~%", range=ends),
        axis("Observed event rate", tickformat="~%", range=ends),
        showlegend=False,
    )


def overlap(response: Floats, observed: Floats, weights: Floats, names: Sequence[str], cutoff: float) -> Spec:
    """Where events are rare, so are high probabilities, and the axis ends early."""
    top = 1.0 if response.max() > 0.5 else max(float(response.max()), 1e-9)
    edges, traces = np.linspace(0, top, _BARS + 1), []
    looks = ((style.BLUE, "solid", style.BLUE_WASH), (style.RED, "dash", "rgba(194,65,12,0.10)"))
    for code, (colour, dash, wash) in enumerate(looks):
        counts, _ = np.histogram(response[observed == code], edges, weights=weights[observed == code])
        shares = np.append(counts, counts[-1]) / counts.sum()
        trace = line(edges, shares, colour, dash, hovertemplate=hover("%{fullData.name}: %{y:.1%}"))
        trace["line"]["shape"] = "hv"
        traces.append(trace | {"name": literal(names[code], 30), "fill": "tozeroy", "fillcolor": wash})
    mark, label = style.upright(cutoff, "Cutoff", style.MUTED)
    return chart(
        traces[::-1],
        axis("Predicted probability", tickformat="~%", range=[0, top]),
        axis("Share of the class", tickformat="~%"),
        shapes=[mark] if cutoff <= top else [],
        annotations=[label] if cutoff <= top else [],
        legend={"orientation": "v", "x": 1, "xanchor": "right", "y": 1, "yref": "paper", "yanchor": "top"},
    )
