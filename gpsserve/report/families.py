"""All that a report does differently for each family."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from gpsserve.report.checks.binary import binary_checks
from gpsserve.report.checks.numeric import numeric_checks
from gpsserve.report.markup import Panel

if TYPE_CHECKING:
    from gpsserve.report.checks.scored import Scored


class Display(NamedTuple):
    kind: str  # of model
    headline: tuple[str, ...]  # the metrics that sum a model up
    checks: Callable[["Scored"], tuple[dict[str, float], list[Panel]]]  # gives figures by label, and panels
    is_share: bool  # the target's mean is a share of the records
    equation: str  # what the constant and the terms add up to


DISPLAYS = {
    "normal": Display("Linear regression", ("r2", "rmse", "mad"), numeric_checks, False, "the prediction"),
    "binomial": Display(
        "Logistic regression",
        ("roc", "cross_entropy", "class_error", "lift"),
        binary_checks,
        True,
        "the log-odds of the event",
    ),
}
