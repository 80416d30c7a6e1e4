"""A batch of records as arrays, and the scores that come back."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.model.inputs import Levels, Target
from gpsserve.model.reasons import Reasons
from gpsserve.model.sparse import Numbers

SCORE_COLUMNS = ("CASEID", "RESPONSE", "RESIDUAL", "LINK", "CLASS", "UNSEEN")


class Records(NamedTuple):
    """Raw values: an array row for each input, in the model's order, and a column for each record.

    Whoever reads the user's data has already refused infinities, words in numbers and the `faults`
    of roles, and blanked the missing codes.
    """

    numbers: Numbers  # NaN is missing
    levels: Ints  # from Levels.code
    observed: Floats | None = None  # the target, as 0 or 1 or a share of any trials; NaN is missing
    roles: Mapping[str, Floats] = {}  # the target's offsets, and with `observed` any trials


class Scores(NamedTuple):
    """One entry a record. An unscored record has NaN for its response, residual and link."""

    response: Floats
    residual: Floats | None  # with an observed target
    link: Floats | None  # for a binary target
    is_event: Bools | None  # for a binary target
    unseen: Ints | None  # for a model that uses a category


def score_columns(
    target: Target, scores: Scores, observed: Floats | None, reasons: Reasons | None = None
) -> dict[str, NDArray[Any]]:
    """Name and order the columns that follow CASEID and the ID columns."""
    columns: dict[str, NDArray[Any]] = {"RESPONSE": scores.response}
    explained = reasons.columns() if reasons else {}
    if observed is not None and scores.residual is not None:
        name = f"{target.name}_OBSERVED" if target.name in (*SCORE_COLUMNS, *explained) else target.name
        columns[name] = _class_labels(target.classes, observed) if target.classes else observed
        columns["RESIDUAL"] = scores.residual
    if target.classes and scores.link is not None and scores.is_event is not None:
        columns["LINK"] = scores.link
        predicted = np.where(np.isnan(scores.response), np.nan, scores.is_event)
        columns["CLASS"] = _class_labels(target.classes, predicted)
    if scores.unseen is not None:
        columns["UNSEEN"] = scores.unseen
    return columns | explained


def _class_labels(classes: Levels, zero_or_one: Floats) -> NDArray[Any]:
    codes = np.nan_to_num(zero_or_one, nan=2).astype(np.intp)
    if classes.numeric:
        return np.array([*(level.matches[0] for level in classes.items), np.nan])[codes]
    return np.array([*(level.name for level in classes.items), None], dtype=object)[codes]
