"""The summaries that `train` and `show` print."""

from gpsserve.errors import listed, quoted
from gpsserve.grove.grove import Grove, Point
from gpsserve.grove.listings import best_of_each_path
from gpsserve.grove.paths import BLEND
from gpsserve.grove.selection import Selector, criterion, select
from gpsserve.grove.subsets import UNKNOWN_ROWS, has_explicit_splits
from gpsserve.limits import MOST_AUTO_STEPS
from gpsserve.metrics.catalog import METRICS
from gpsserve.report.layout import aligned, counted, figure
from gpsserve.report.points import (
    CONSTANT,
    bootstrap_bounds,
    describe_criterion,
    describe_parameters,
    describe_point,
    entry_order,
    tabulate_points,
)


def summarize_training(grove: Grove, most_terms: int = 25) -> str:
    optimal, rule = select(grove, Selector()), criterion(grove, Selector())
    paths = tabulate_points(best_of_each_path(grove, Selector()), rule, optimal)
    if any(path.name == BLEND for path in grove.paths):
        blend = select(grove, Selector(path=BLEND))
        value = f"{rule.sample} {METRICS[rule.metric].label} {figure(blend.metric(rule.sample, rule.metric))}"
        paths += f"\n  Their mean, --path {BLEND}, has {counted(blend.size, 'coefficient')} and {value}."
    if (
        optimal.path.steps >= MOST_AUTO_STEPS
        and optimal.number == optimal.path.numbers[-1]
        and not grove.options["steps"]
    ):
        paths += f"\n  Still improving after {MOST_AUTO_STEPS:,} steps: raise --steps or --learn-rate."
    own = f"; {describe_parameters(optimal.parameters)}" if optimal.path.coefficients.parameters else ""
    return "\n\n".join(
        [
            _describe_run(grove),
            f"Best point of each path, by {describe_criterion(rule)}\n{paths}",
            f"Optimal model (*): {describe_point(optimal)}{own}\n"
            + _tabulate_coefficients(optimal, most_terms),
        ]
    )


def summarize_point(grove: Grove, selector: Selector, most_terms: int | None = None) -> str:
    point = select(grove, selector)
    facts = _describe_run(grove, *point_facts(point, selector))
    return "\n\n".join([facts, _tabulate_coefficients(point, most_terms), _tabulate_metrics(point)])


def point_facts(point: Point, selector: Selector) -> list[tuple[str, str]]:
    grove, lines = point.grove, [("Model", describe_point(point))]
    if selector.point is None and len(point.path.numbers) > 1:
        within = ", the earliest within one standard error of the best" if selector.one_se else ""
        lines.append(("Chosen by", describe_criterion(criterion(grove, selector)) + within))
    if point.parameters:
        lines.append(("Parameters", describe_parameters(point.parameters)))
    if grove.binary and grove.cutoff != Grove.cutoff:
        lines.append(("Cutoff", f"{grove.cutoff:g}"))
    return [*lines, ("Fingerprint", point.model().fingerprint)]


def _describe_run(grove: Grove, *more: tuple[str, str]) -> str:
    return aligned([*run_facts(grove), *more], text_columns=2, indent="")


def run_facts(grove: Grove) -> list[tuple[str, str]]:
    preparation, event = grove.preparation, grove.target.event
    link = "" if grove.metric_kind in ("squared", "binary") else f", {grove.link} link"
    target = f"{grove.target.name} ({grove.family} family{link})"
    lines = [
        ("Target", target if event is None else f"{target}; the event is {quoted(event)}"),
        *((role.title(), column) for role, column in grove.target.roles.items()),
        ("Rows", describe_rows(grove)),
        ("Predictors", f"{len(preparation.predictors) - len(preparation.left_out):,}"),
    ]
    for reason in dict.fromkeys(preparation.left_out.values()):
        names = [name for name, why in preparation.left_out.items() if why == reason]
        lines.append(("Left out", f"{listed(names)} ({reason})"))
    if grove.missing_codes:
        lines.append(("Missing codes", listed(grove.missing_codes.spellings, most=None)))
    if preparation.dropped_rows:
        dropped = (f"{counted(count, 'row')} {reason}" for reason, count in preparation.dropped_rows.items())
        lines.append(("Dropped", ", ".join(dropped)))
    if preparation.filled_values:
        lines.append(
            ("Filled", f"{counted(preparation.filled_values, 'missing number')}, with the learn median")
        )
    return lines


def describe_rows(grove: Grove) -> str:
    rows = grove.rows
    parts = ["those of one split" if rows["learn"] == UNKNOWN_ROWS else f"{rows['learn']:,} learn"]
    if grove.fold_rows and has_explicit_splits(grove):
        parts.append(f"tested on {counted(len(grove.fold_rows), 'given split')}")
    elif grove.fold_rows:
        parts.append(f"tested by {len(grove.fold_rows):,}-fold cross-validation")
    else:
        parts.append(f"{rows['test']:,} test" if "test" in rows else "no test sample")
    parts += [f"{rows['holdout']:,} holdout"] if "holdout" in rows else []
    notes = {"weight": "weighted by", "group": "grouped by"}
    said = [
        f"{words} {quoted(grove.options[name])}" for name, words in notes.items() if grove.options.get(name)
    ]
    return "; ".join([", ".join(parts), *said])


def _tabulate_coefficients(point: Point, most: int | None = None) -> str:
    rows, notes = coefficient_rows(point, most, "`gpsserve show` lists")
    return "\n".join([aligned(rows), *(aligned([[note]]) for note in notes)])


def coefficient_rows(point: Point, most: int | None, elsewhere: str) -> tuple[list[list[str]], list[str]]:
    """List the terms from the most important down, and then any that only resamples chose. Add notes."""
    model, bounds = point.model(), bootstrap_bounds(point)
    columns = zip(model.term_names, model.coefficients, point.importances(), entry_order(point), strict=True)
    terms = sorted(columns, key=lambda term: -term[2])
    rows = [
        [name, figure(value), f"{importance:.1f}", str(entry)]
        for name, value, importance, entry in terms[:most]
    ]
    rows = [
        ["Term", "Coefficient", "Importance", "Entered"],
        [CONSTANT, figure(model.constant), "", ""],
        *rows,
    ]
    notes = [f"... and {len(terms) - most:,} more, which {elsewhere}"] if most and len(terms) > most else []
    if bounds:
        *names, constant = bounds
        rows += [[name, "0", "", ""] for name in names[len(terms) :] if most is None]
        rows[0] += ["Low", "High", "Chosen"]
        for place, row in enumerate(rows[1:]):
            low, high, share = bounds[row[0] if place else constant]
            row += [figure(low), figure(high), f"{share:.0%}" if place else ""]
        options = point.grove.options
        notes.append(
            f"Bounds at confidence {options.get('confidence')}, from {options.get('bootstrap')} resamples."
        )
    return rows, notes


def _tabulate_metrics(point: Point) -> str:
    metrics = point.model().origin.metrics
    rows = [["Metric", *(sample.title() for sample in metrics)]]
    rows += [[name, *(figure(values[name]) for values in metrics.values())] for name in metrics["learn"]]
    return aligned(rows)
