"""The rules for an offset, an exposure and trials, which every reader of records follows."""

from collections.abc import Iterator, Mapping

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.model.values import spell_number

ROLES = ("offset", "exposure", "trials")
NEVER_NEGATIVE = {"exposure": "an exposure", "trials": "a number of trials"}


def shares(successes: Floats, trials: Floats) -> Floats:
    """Give NaN where there were no trials."""
    return successes / np.where(trials > 0, trials, np.nan)


def faults(roles: Mapping[str, Floats], observed: Floats | None) -> Iterator[tuple[str | None, int, str]]:
    """Give the role, record and reason of each value that cannot be. The target's role is None."""
    for role in NEVER_NEGATIVE:
        if role in roles:
            for record in np.flatnonzero(roles[role] < 0).tolist():
                yield role, record, f"but {NEVER_NEGATIVE[role]} cannot be negative"
    if observed is not None and (trials := roles.get("trials")) is not None:
        for record in np.flatnonzero((observed < 0) | (observed > trials)).tolist():
            most = (
                "the trials"
                if np.isnan(trials[record])
                else f"the {spell_number(trials.item(record))} trials"
            )
            yield None, record, f"but successes must be from 0 to {most}"
