"""The checks that suit any family."""

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.model.inputs import NumberInput
from gpsserve.report.checks import groups
from gpsserve.report.checks.scored import Scored
from gpsserve.report.figures import records
from gpsserve.report.layout import figure
from gpsserve.report.markup import Grid, Panel

MOST_RESIDUALS = 10


def largest(values: Floats, count: int) -> Ints:
    """Give the places of the largest values, the largest first."""
    places = np.sort(np.argpartition(-values, min(count, len(values)) - 1)[:count])
    return places[np.argsort(-values[places], kind="stable")]


def largest_residuals(scored: Scored, losses: Floats, loss: str) -> Panel:
    classes, weighted = scored.model.target.classes, losses * scored.weights
    total = weighted.sum()
    rows = [
        [
            str(scored.case_ids[row]),
            classes.items[int(scored.observed[row])].name if classes else figure(scored.observed[row]),
            figure(scored.response[row]),
            figure(scored.response[row] - scored.observed[row]),
            f"{weighted[row] / total:.2%}" if 0 < total < np.inf else "-",
        ]
        for row in largest(losses, MOST_RESIDUALS).tolist()
    ]
    grid = Grid(["Record", "Observed", "Predicted", "Residual", "Share"], rows)
    note = f"Records are numbered as CASEID is in the scores. Share is of the {loss}."
    return Panel("largest_residuals", "Largest residuals", note, grid=grid)


def by_input(scored: Scored, is_share: bool) -> list[Panel]:
    panels = []
    for item, values in scored.inputs:
        if isinstance(item, NumberInput):
            grouped = groups.by_value(values, scored.weights)
        else:
            grouped = groups.by_level(item, values, scored.weights)
        means = groups.means(grouped, scored.response, scored.observed, scored.weights, is_share=is_share)
        drawn = records.actual_against_expected(grouped, means, is_share, scored.unit)
        panels.append(Panel(f"input:{item.name}", item.name, figure=drawn))
    return panels


def predictions(scored: Scored) -> Panel:
    drawn = records.histogram(scored.response, scored.weights, "Predicted")
    return Panel("predictions", "Distribution of the predictions", figure=drawn)
