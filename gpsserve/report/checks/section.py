"""Everything that is shown of one model on one set of records."""

import math
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from gpsserve.errors import listed, quoted
from gpsserve.grove.grove import Point
from gpsserve.metrics.catalog import METRICS
from gpsserve.report.checks.common import by_input, predictions
from gpsserve.report.checks.data import Data
from gpsserve.report.checks.scored import Scored, score_data
from gpsserve.report.families import display_of
from gpsserve.report.layout import capitalized, counted, figure
from gpsserve.report.markup import Panel


class Checks(NamedTuple):
    name: str
    has_target: bool
    notes: list[str]
    figures: list[tuple[str, str, str]]  # label, value, and a remark
    panels: list[Panel]
    inputs: list[Panel]
    unit: str  # what the groups of `inputs` are weighted by


def check(point: Point, data: Data) -> Checks:
    scored, display = score_data(point, data), display_of(point.grove)
    with np.errstate(over="ignore", invalid="ignore"):  # an absurd value in the data leaves a gap in a figure
        own, panels = display.checks(scored) if scored.has_target else ({}, [predictions(scored)])
        figures = list(_figures(point, scored, own, display.is_share))
        inputs = by_input(scored.per_unit, display.is_share)
    return Checks(
        data.name, scored.has_target, list(_notes(point, scored, data)), figures, panels, inputs, scored.unit
    )


def _figures(
    point: Point, scored: Scored, own: dict[str, float], is_share: bool
) -> Iterator[tuple[str, str, str]]:
    def shown(value: float | None) -> str:
        return figure(value if value is not None and math.isfinite(value) else None, 4)

    rates, noun = scored.per_unit, "mean" if scored.unit == "records" else "rate"
    yield "Records", f"{len(scored.response):,}", ""
    predicted, observed = (
        float(np.average(v, weights=rates.weights)) for v in (rates.response, rates.observed)
    )
    if not scored.has_target:
        yield "Mean prediction" if noun == "mean" else "Predicted rate", shown(predicted), ""
        return
    yield "Event rate" if is_share else f"Observed {noun}", shown(observed), f"predicted {shown(predicted)}"
    sample = "test" if "test" in point.grove.samples else "learn"
    wording = "cross-validated" if point.grove.fold_rows else f"{sample} sample"
    metrics = {METRICS[name].label: name for name in scored.tally.errors.metrics()}
    values = dict(zip(metrics, scored.tally.errors.metrics().values(), strict=True))
    for label, value in (own | values | own).items():  # a family's own figures come first, and prevail
        remark = f"{wording} {shown(point.metric(sample, metrics[label]))}" if label in metrics else ""
        yield capitalized(label), shown(value), remark


def _notes(point: Point, scored: Scored, data: Data) -> Iterator[str]:
    grove, tally = point.grove, scored.tally
    if not scored.has_target:
        yield (
            f"No scored record has a value of {quoted(grove.target.name)}, so only predictions are shown. "
            "If the column has another name, give it with --target."
        )
    elif data.file and [PurePath(word).name for word in grove.command[2:3]] == [data.name]:
        yield (
            "This file has the name of the training data. "
            "On records that it learnt from, a model looks better than it will on new ones."
        )
    if scored.has_target and data.weight is not None:
        yield f"Records are weighted{f' by {quoted(data.weight)}' if isinstance(data.weight, str) else ''}."
    elif scored.has_target and grove.options.get("weight"):
        yield "Training was weighted and these checks are not, as no --weight was given."
    left_out = {
        f"by --where {listed(data.where)}": tally.passed_over,
        "that could not be scored": tally.unscored,
        "with no observed value": scored.without_target,
        "with a weight of 0": scored.without_weight,
        "with an exposure of 0": scored.without_exposure,
    }
    if parts := [f"{counted(count, 'record')} {why}" for why, count in left_out.items() if count]:
        yield f"Left out: {'; '.join(parts)}."
    for counts, sentence, noun in (
        (tally.filled, "Filled {} in {}.", "missing value"),
        (tally.unseen, "Scored {} in {} as the most frequent level.", "unseen level"),
    ):
        if counts:
            columns = listed((name for name, _ in counts.most_common()), most=3)
            yield sentence.format(counted(counts.total(), noun), columns)
    yield from tally.notes
