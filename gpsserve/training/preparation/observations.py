"""A numeric target with its offset, exposure and trials, held to what the family allows."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.families.family import Family
from gpsserve.model.roles import ROLES, faults, shares
from gpsserve.training.preparation.columns import Column


class Observations(NamedTuple):
    """An entry for each row. With trials, `observed` is the share of them."""

    observed: Floats  # NaN where the target is missing
    offsets: Floats | None  # with the log of any exposure
    trials: Floats | None

    def of(self, rows: Ints) -> "Observations":
        offsets, trials = (None if values is None else values[rows] for values in (self.offsets, self.trials))
        return Observations(self.observed[rows], offsets, trials)

    @property
    def is_at_risk(self) -> Bools:
        """Mark the rows that have an offset, an exposure and trials, as far as those are needed."""
        found = np.ones(len(self.observed), bool) if self.offsets is None else np.isfinite(self.offsets)
        return found if self.trials is None else found & (self.trials > 0)


def observe(target: Floats, columns: Mapping[str, Column], used: Bools, family: Family) -> Observations:
    """Only the `used` rows are checked."""

    def refuse(role: str, rows: Bools, advice: str) -> None:
        for row in np.flatnonzero(rows & used)[:1].tolist():
            raise columns[role].table.fault(columns[role].position, row, columns[role].text(row), advice)

    roles = {role: np.where(used, columns[role].numbers(), np.nan) for role in ROLES if role in columns}
    for role, row, reason in faults(roles, np.where(used, target, np.nan)):
        refuse(role or "target", np.arange(len(used)) == row, f"{reason}. Correct it.")
    trials, offsets = roles.get("trials"), roles.get("offset")
    if trials is not None:
        refuse("trials", trials % 1 > 0, "but a number of trials must be whole. Correct it.")
    if (outside := _outside(target, family, "weight" in columns) & used).any():
        refuse("target", outside, _advice(target[used & ~np.isnan(target)], family))
    if (exposure := roles.get("exposure")) is not None:
        refuse("target", (exposure == 0) & (target > 0), "but that row has no exposure. Correct one of them.")
        with np.errstate(divide="ignore"):
            offsets = np.log(exposure) + (0 if offsets is None else offsets)
    observed = target if trials is None else np.where(trials > 0, shares(target, trials), target)
    return Observations(observed, offsets, trials)


def _outside(values: Floats, family: Family, is_weighted: bool) -> Bools:
    match family.support:
        case "positive":
            return values <= 0
        case "zero or more":
            return values < 0
        case "share":
            return (values <= 0) | (values >= 1)
        case "count" | "successes":
            may_be_a_rate = is_weighted and family.name == "poisson"
            return (values < 0) | ((values % 1 > 0) & (not may_be_a_rate))
    return np.zeros(len(values), bool)


_RANGES = {
    "positive": "numbers above 0",
    "zero or more": "numbers of 0 or more",
    "share": "numbers above 0 and below 1",
    "count": "whole numbers of 0 or more",
    "successes": "whole numbers of successes",
}


def _advice(values: Floats, family: Family) -> str:
    lowest, is_whole = values.min(), not (values % 1).any()
    if lowest < 0:
        other = "--family normal, or huber if there are outliers"
    elif family.link == "logit" and (values.max() <= 1 or is_whole):
        other = "--family binomial with the successes as the target, and --trials"
        other = "--family beta with no --trials" if 0 < lowest <= values.max() < 1 else other
    elif lowest > 0:
        other = "--family gamma"
    else:
        other = "--family tweedie or zi-gamma" + ", or poisson for counts" * is_whole
    return f"but --family {family.name} takes {_RANGES[family.support]}. Correct it, or use {other}."
