"""What scoring a call gives, and keeping its bad records apart from the good."""

from typing import Any, NamedTuple

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.errors import DataError
from gpsserve.model.reasons import NO_REASON, Reasons
from gpsserve.model.records import Records, Scores
from gpsserve.model.sparse import of_records

# Past this many errors in a call, messages are cut short, so that a reply cannot dwarf its request.
_FULL_ERRORS = 100
_SHORT_ERROR = 200


class Scored(NamedTuple):
    scores: Scores
    observed: Floats | None
    errors: dict[int, str]  # by record, counted from 0
    reasons: Reasons | None


def note_error(errors: dict[int, str], record: int, error: DataError) -> None:
    errors[record] = str(error)[: None if len(errors) < _FULL_ERRORS else _SHORT_ERROR]


def without(records: Records, bad: list[int]) -> Records:
    good = np.delete(np.arange(records.numbers.shape[1]), bad)
    observed = None if records.observed is None else records.observed[good]
    roles = {role: values[good] for role, values in records.roles.items()}
    return Records(of_records(records.numbers, good), records.levels[:, good], observed, roles)


def note_late_errors(errors: dict[int, str], late: dict[int, str], good_count: int) -> None:
    """`late` counts among the `good_count` records that are not yet in `errors`."""
    good = np.delete(np.arange(good_count + len(errors)), list(errors))
    errors |= {good.item(at): error for at, error in late.items()}


def spread(scored: Scored, count: int) -> Scored:
    """Give each bad record an entry too, with NaN for its numbers."""
    good = np.delete(np.arange(count), list(scored.errors))

    def full(values: Any, absent: int = 0) -> Any:
        if values is None:
            return None
        every = np.full(
            (*values.shape[:-1], count), np.nan if values.dtype.kind == "f" else absent, values.dtype
        )
        every[..., good] = values
        return every

    if reasons := scored.reasons:
        reasons = Reasons(reasons.names, *(full(values, NO_REASON) for values in reasons[1:]))
    errors = dict(sorted(scored.errors.items()))
    return Scored(Scores(*map(full, scored.scores)), full(scored.observed), errors, reasons)
