"""The checks of a binary target."""

import numpy as np

from gpsserve.errors import quoted
from gpsserve.report.checks import groups
from gpsserve.report.checks.common import largest_residuals, predictions
from gpsserve.report.checks.scored import Scored
from gpsserve.report.checks.separation import Separation, separation
from gpsserve.report.figures import classes
from gpsserve.report.markup import Grid, Panel


def binary_checks(scored: Scored) -> tuple[dict[str, float], list[Panel]]:
    response, observed, weights = scored.response, scored.observed, scored.weights
    names = [level.name for level in getattr(scored.model.target.classes, "items", ())]
    tenths = groups.means(groups.by_value(response, weights), response, observed, weights, is_share=True)
    calibration = Panel(
        "calibration",
        "Calibration",
        "Each dot is a tenth of the records, with a 95% interval. True probabilities lie on the diagonal.",
        classes.calibration(tenths),
    )
    losses = np.logaddexp(0, np.where(observed == 1, -scored.linear, scored.linear))
    tables = [_confusion(scored, names), largest_residuals(scored, losses, "cross-entropy")]
    if observed.min() == observed.max():
        note = f"Every record is {quoted(names[int(observed[0])])}, so there is no ROC curve, KS or lift."
        return {}, [predictions(scored)._replace(note=note), calibration, *tables]
    ranked = separation(scored.linear, response, observed, weights)
    panels = [
        Panel(
            "roc",
            "ROC curve",
            f"Area {ranked.area:.4f} and Gini {ranked.gini:.4f}. "
            f"KS is {ranked.ks:.4f}, at a probability of {ranked.cutoffs[ranked.widest]:.3g}.",
            classes.roc(ranked),
        ),
        Panel(
            "lift",
            "Cumulative lift",
            "The event rate among the highest scores, over the rate among all records.",
            classes.lift(ranked),
        ),
        calibration,
        Panel(
            "classes",
            "Scores of each class",
            "The less the classes overlap, the better the model tells them apart.",
            classes.overlap(response, observed, weights, names, scored.model.cutoff),
        ),
        _gains(ranked, bool(weights.min() < weights.max())),
        *tables,
    ]
    return {"ROC": ranked.area, "Gini": ranked.gini, "KS": ranked.ks}, panels


def _gains(ranked: Separation, weighted: bool) -> Panel:
    ends = np.unique(np.searchsorted(ranked.depths, np.linspace(0, 1, 11) - 1e-12))
    records, events, others, expected = (
        np.diff(sums[ends]) for sums in (ranked.records, ranked.events, ranked.others, ranked.expected)
    )
    depths, caught, false_alarms = (
        shares[ends[1:]] for shares in (ranked.depths, ranked.caught, ranked.false_alarms)
    )
    rates = events / (events + others)
    columns = {
        "Top": (f"{depth:.0%}" for depth in depths),
        "Lowest score": (f"{value:#.4g}" for value in ranked.cutoffs[ends[1:]]),
        "Records": map(_amount, records),
        "Events": map(_amount, events),
        "Event rate": map(_percent, rates),
        "Predicted rate": map(_percent, expected / (events + others)),
        "Lift": (f"{value:.2f}" for value in rates * (events + others).sum() / events.sum()),
        "Events so far": map(_percent, caught),
        "Others so far": map(_percent, false_alarms),
        "Cumulative lift": (f"{value:.2f}" for value in caught / depths),
    }
    note = (
        "Each row is the next tenth of the records, from the highest score down. Equal scores stay together."
    )
    note += " All but Records is weighted, at a mean weight of 1." * weighted
    grid = Grid(list(columns), list(zip(*columns.values(), strict=True)))
    return Panel("gains", "Gains table", note, grid=grid, wide=True)


def _confusion(scored: Scored, names: list[str]) -> Panel:
    cutoff, weights = scored.model.cutoff, scored.weights / scored.weights.mean()
    cells = 2 * scored.observed.astype(np.intp) + (scored.response >= cutoff)
    counts = np.bincount(cells, weights, 4).reshape(2, 2)

    def correct(place: int, line: int) -> str:
        total = counts.sum(axis=line)[place]
        return _percent(counts[place, place] / total) if total else "-"

    rows = [
        [
            f"Observed {names[row]}",
            *map(_amount, counts[row, ::-1]),
            _amount(counts[row].sum()),
            correct(row, 1),
        ]
        for row in (1, 0)
    ]
    rows.append(["Total", *map(_amount, counts.sum(axis=0)[::-1]), _amount(counts.sum()), ""])
    rows.append(["Correct", correct(1, 0), correct(0, 0), "", _percent(counts.trace() / counts.sum())])
    grid = Grid(["", f"Classed {names[1]}", f"Classed {names[0]}", "Total", "Correct"], rows)
    note = f"A record is classed {quoted(names[1])} where its probability reaches {cutoff:g}."
    note += " Counts are weighted, at a mean weight of 1." * bool(weights.min() < weights.max())
    return Panel("confusion", "Confusion table", note, grid=grid)


def _amount(value: float) -> str:
    return f"{value:,.1f}".removesuffix(".0")


def _percent(share: float) -> str:
    return f"{share:.1%}" if not 0 < share < 0.01 else f"{100 * share:.2g}%" if share > 1e-6 else "<0.0001%"
