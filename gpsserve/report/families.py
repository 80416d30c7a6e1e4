"""All that a report does differently for each family."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from gpsserve.grove.grove import Grove
from gpsserve.report.checks.binary import binary_checks
from gpsserve.report.checks.distributed import distributed_checks
from gpsserve.report.checks.numeric import numeric_checks
from gpsserve.report.layout import capitalized
from gpsserve.report.markup import Panel

if TYPE_CHECKING:
    from gpsserve.report.checks.scored import Scored


class Display(NamedTuple):
    kind: str  # of model
    headline: tuple[str, ...]  # the metrics that sum a model up
    checks: Callable[["Scored"], tuple[dict[str, float], list[Panel]]]  # gives figures by label, and panels
    is_share: bool  # the target's mean is a share of the records
    equation: str  # what the constant and the terms add up to


_TITLES = {
    "normal": "linear",
    "lad": "least absolute deviations",
    "negative-binomial": "negative binomial",
    **{family: family.title() for family in ("cauchy", "huber", "poisson", "tweedie")},
}


def display_of(grove: Grove) -> Display:
    equation = _equation(grove)
    if grove.binary:
        headline = ("roc", "cross_entropy", "class_error", "lift")
        return Display("Logistic regression", headline, binary_checks, True, equation)
    base = grove.family.removeprefix("zi-")
    kind = capitalized(f"{'zero-inflated ' * (base != grove.family)}{_TITLES.get(base, base)} regression")
    if grove.metric_kind == "squared":
        return Display(kind, ("r2", "rmse", "mad"), numeric_checks, False, equation)
    if grove.link == "identity" and grove.metric_kind == "loss":
        return Display(kind, ("loss", "mad", "rmse"), numeric_checks, False, equation)
    return Display(kind, ("loss", "mean_deviance", "mad"), distributed_checks, False, equation)


def _equation(grove: Grove) -> str:
    mean = "rate" if grove.target.exposure is not None else "mean"
    said = {
        "identity": "the prediction",
        "logit": f"the log-odds of the {'event' if grove.binary else 'share'}",
        "log": f"the log of the {mean}",
    }[grove.link]
    said += " before any extra zeros" * grove.family.startswith("zi-")
    return said + ", less the offset" * (grove.target.offset is not None)
