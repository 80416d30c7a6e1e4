"""What `train` and `show` print."""

from collections.abc import Sequence
from typing import Any

from gpsserve.errors import listed, quoted
from gpsserve.grove.grove import Grove, Point
from gpsserve.grove.listings import best_of_each_path
from gpsserve.grove.selection import Criterion, Selector, criterion, select
from gpsserve.metrics.catalog import METRICS, loss_name
from gpsserve.report.layout import aligned, counted, figure


def describe_run(grove: Grove, *more: tuple[str, str]) -> str:
    preparation, event = grove.preparation, grove.target.event
    target = f"{grove.target.name} ({grove.family} family)"
    lines = [
        ("Target", target if event is None else f"{target}; the event is {quoted(event)}"),
        ("Rows", _describe_rows(grove)),
        ("Predictors", f"{len(preparation.predictors) - len(preparation.left_out):,}"),
    ]
    for reason in dict.fromkeys(preparation.left_out.values()):
        names = [name for name, why in preparation.left_out.items() if why == reason]
        lines.append(("Left out", f"{listed(names)} ({reason})"))
    if preparation.dropped_rows:
        dropped = (f"{counted(count, 'row')} {reason}" for reason, count in preparation.dropped_rows.items())
        lines.append(("Dropped", ", ".join(dropped)))
    if preparation.filled_values:
        lines.append(
            ("Filled", f"{counted(preparation.filled_values, 'missing number')}, with the learn median")
        )
    return aligned([*lines, *more], text_columns=2, indent="")


def _describe_rows(grove: Grove) -> str:
    rows, folds, weight = grove.rows, int(grove.settings.get("folds", 0)), grove.options.get("weight")
    if folds:
        text = f"{rows['learn']:,}, with {folds}-fold cross-validation as the test"
    elif "test" in rows:
        text = f"{rows['learn']:,} learn, {rows['test']:,} test"
    else:
        text = f"{rows['learn']:,} learn, no test sample"
    return text if weight is None else f"{text}; weighted by {quoted(weight)}"


def describe_criterion(rule: Criterion) -> str:
    limit = (
        ""
        if rule.size_limit is None
        else f" among points of at most {counted(rule.size_limit, 'coefficient')}"
    )
    return f"{rule.sample} {METRICS[rule.metric].label}{limit}"


def tabulate_points(points: Sequence[Point], rule: Criterion, marked: Point | None) -> str:
    grove = points[0].grove
    last_sample = list(grove.samples)[-1]
    shown = [(sample, loss_name(grove.binary)) for sample in grove.samples]
    shown = list(
        dict.fromkeys([*shown, (last_sample, "roc" if grove.binary else "r2"), (rule.sample, rule.metric)])
    )
    headings = [f"{sample.title()} {METRICS[metric].label}" for sample, metric in shown]
    rows = [["  Path", "Elasticity", "Point", "Size", *headings]]
    for point in points:
        mark = "*" if marked and point.path is marked.path and point.number == marked.number else " "
        facts = [
            f"{mark} {point.path.name}",
            f"{point.path.elasticity:g}",
            str(point.number),
            f"{point.size:,}",
        ]
        rows.append([*facts, *(figure(point.metric(*column)) for column in shown)])
    return aligned(rows, indent="")


def describe_point(point: Point) -> str:
    path = f"{point.path.name} path (elasticity {point.path.elasticity:g})"
    return f"{path}, point {point.number}, {counted(point.size, 'coefficient')}"


def tabulate_coefficients(point: Point, most: int | None = None) -> str:
    """List the terms from the most important down."""
    model = point.model()
    terms = sorted(
        zip(model.term_names, model.coefficients, point.importances(), strict=True), key=lambda t: -t[2]
    )
    rows = [["Term", "Coefficient", "Importance"], ["(constant)", figure(model.constant), ""]]
    rows += [[name, figure(value), f"{importance:.1f}"] for name, value, importance in terms[:most]]
    hidden = len(terms) - len(terms[:most])
    return aligned(rows) + (f"\n  ... and {hidden:,} more, which `gpsserve show` lists" if hidden else "")


def tabulate_metrics(point: Point) -> str:
    metrics = point.model().origin.metrics
    rows = [["Metric", *(sample.title() for sample in metrics)]]
    rows += [[name, *(figure(values[name]) for values in metrics.values())] for name in metrics["learn"]]
    return aligned(rows)


def point_as_json(point: Point) -> dict[str, Any]:
    model = point.model()
    origin = model.origin
    return {
        "target": model.target.name,
        "family": origin.family,
        **({} if model.target.event is None else {"event": model.target.event}),
        "path": origin.path,
        "elasticity": origin.elasticity,
        "point": origin.point,
        "size": point.size,
        "fingerprint": model.fingerprint,
        "constant": model.constant,
        "coefficients": dict(zip(model.term_names, model.coefficients, strict=True)),
        "rows": origin.rows,
        "metrics": origin.metrics,
    }


def summarize_training(grove: Grove, most_terms: int = 25) -> str:
    optimal, rule = select(grove, Selector()), criterion(grove, Selector())
    paths = tabulate_points(best_of_each_path(grove, Selector()), rule, optimal)
    return "\n\n".join(
        [
            describe_run(grove),
            f"Best point of each path, by {describe_criterion(rule)}\n{paths}",
            f"Optimal model (*): {describe_point(optimal)}\n{tabulate_coefficients(optimal, most_terms)}",
        ]
    )


def summarize_point(grove: Grove, selector: Selector) -> str:
    point = select(grove, selector)
    lines = [("Model", describe_point(point))]
    if selector.point is None:
        within = ", the earliest within one standard error of the best" if selector.one_se else ""
        lines.append(("Chosen by", describe_criterion(criterion(grove, selector)) + within))
    lines.append(("Fingerprint", point.model().fingerprint))
    return "\n\n".join([describe_run(grove, *lines), tabulate_coefficients(point), tabulate_metrics(point)])
