"""Scores as a pandas frame."""

from typing import Any

import numpy as np
import pandas as pd

from gpsserve.arrays import Floats
from gpsserve.model.inputs import Target
from gpsserve.model.model import Model
from gpsserve.model.reasons import Reasons
from gpsserve.model.records import Scores, score_columns
from gpsserve.tables.records import read_records, scorable_target, score_records
from gpsserve.tables.role_columns import Given
from gpsserve.tables.table import Table


def score_table(
    table: Table, model: Model, *, target: str | None = None, explain: int = 0, given: Given | None = None
) -> pd.DataFrame:
    """`target` names the observed column where it is not named as in training."""
    column = target or scorable_target(table, model, given)
    records = read_records(table, model, column, given)
    scores = score_records(table, model, records)
    reasons = model.explain(records, scores, explain)
    return score_frame(model.target, scores, records.observed, table.index, reasons)


def score_frame(
    target: Target, scores: Scores, observed: Floats | None, index: Any = None, reasons: Reasons | None = None
) -> pd.DataFrame:
    """Pass the scored table's `index`, so that pandas aligns the scores with the caller's own rows."""
    columns: dict[str, Any] = {"CASEID": np.arange(1, len(scores.response) + 1)}
    columns |= score_columns(target, scores, observed, reasons)
    if _has_whole_classes(target):
        # The observed class follows RESPONSE, under a name that depends on the other columns.
        for name in ["CLASS"] if observed is None else ["CLASS", list(columns)[2]]:
            columns[name] = _whole(columns[name])
    frame = pd.DataFrame(columns)
    return frame if index is None else frame.set_axis(index)


def _has_whole_classes(target: Target) -> bool:
    if target.classes is None or not target.classes.numeric:
        return False
    numbers = [float(level.matches[0]) for level in target.classes.items]
    return all(number.is_integer() and abs(number) < 2**53 for number in numbers)


def _whole(classes: Floats) -> Any:
    return pd.Series(classes, dtype="Int64") if np.isnan(classes).any() else classes.astype(np.int64)
