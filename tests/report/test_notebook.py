import numpy as np
import pandas as pd
import pytest
from lxml import html
from plotly.graph_objects import Figure

import gpsserve
from tests.report.support import number, shown_json
from tests.support.data import boston


@pytest.fixture(scope="module")
def grove(files):
    return gpsserve.load(files / "boston.grv")


def tables(markup):
    return [
        [[cell.text for cell in row] for row in table.iter("tr")]
        for table in html.fromstring(markup).iter("table")
    ]


def test_a_grove_and_a_model_display_as_tables(grove, files):
    [(headings, *rows)] = tables(grove._repr_html_())
    paths = shown_json(files / "boston.grv", "--table", "paths")
    shown = [number(row[headings.index("Test MSE")]) for row in rows]
    assert shown[:-1] == pytest.approx([point["metrics"]["test"]["mse"] for point in paths], rel=1e-5)
    assert [row[0] for row in rows if "★" in row[0]] == [f"{grove.select().path} ★"]
    model = grove.select(size=3)
    terms, metrics = tables(model._repr_html_())
    assert {row[0]: number(row[1]) for row in terms[2:]} == pytest.approx(model.coefficients, rel=1e-5)
    assert number(metrics[1][2]) == pytest.approx(model.metrics["test"]["r2"], rel=1e-5)


def test_points_are_those_of_show(files):
    points = gpsserve.load(files / "credit.grv").points()
    listed = shown_json(files / "credit.grv", "--table", "points")
    listed.append(shown_json(files / "credit.grv", "--path", "blend"))
    assert points[["path", "point", "size"]].values.tolist() == [
        [p["path"], p["point"], p["size"]] for p in listed
    ]
    expected = pd.json_normalize([point["metrics"] for point in listed], sep="_").astype(float)
    pd.testing.assert_frame_equal(points[expected.columns], expected)
    optimal = shown_json(files / "credit.grv")
    assert points.loc[points["optimal"], ["path", "point"]].values.tolist() == [
        [optimal["path"], optimal["point"]]
    ]


def test_the_band_is_a_standard_error_of_the_folds_on_each_metrics_own_scale(grove, files):
    best = grove.select()
    folds = [fold["metrics"]["test"]["mse"] for fold in shown_json(files / "boston.grv", "--table", "folds")]
    error, mse = np.std(folds, ddof=1) / np.sqrt(len(folds)), best.metrics["test"]["mse"]
    for metric, scale in (
        ("mse", np.array),
        ("rmse", np.sqrt),
        ("r2", lambda v: 1 - v / boston()["MV"].var(ddof=0)),
    ):
        worse, better, as_good, *_ = grove.plot(by=metric, axis="point")["performance"].data
        ends = [trace.y[best.point - 1] for trace in (worse, better)]
        assert ends == pytest.approx(scale(np.array([mse + error, mse - error])), rel=2e-3)
        assert as_good.x[0] == grove.select(one_se=True).point


def test_coefficient_paths_are_scaled_by_the_terms_spread(grove):
    lines = {trace.name: trace.y for trace in grove.plot(path="lasso")["coefficients"].data}
    for name, value in grove.select(path="lasso", point=45).coefficients.items():
        assert lines[name][44] == pytest.approx(value * boston()[name].std(ddof=0), rel=1e-3)


def test_plot_gives_the_figures_that_the_report_draws(grove, files, opened):
    figures = grove.plot(files / "boston.csv")
    assert all(isinstance(figure, Figure) for figure in figures.values())
    report = opened(files / "boston.html")
    report.draw_all()
    drawn = report.page.eval_on_selector_all(".chart", "(charts) => charts.map((chart) => chart.data)")
    assert [figure.to_plotly_json()["data"] for figure in figures.values()] == drawn


def test_every_view_is_a_valid_plotly_figure(grove, files):
    binary = gpsserve.load(files / "credit.grv").plot(files / "credit.csv", by="roc", sample="holdout")
    assert {"roc", "lift", "calibration", "classes", "input:Job"} <= binary.keys()
    figures = grove.select(path="blend").plot(every_path=True)
    assert {"compact", "lasso", "ridge", "blend", "Optimal"} <= {
        trace.name for trace in figures["performance"].data
    }
    by_point = {trace.name: trace for trace in grove.plot(axis="point", every_path=True)["performance"].data}
    points = grove.points().query("path != 'blend'")
    as_good = points[points["test_mse"] <= by_point["As good as the best"].y[0]]["point"]
    assert by_point["As good as the best"].x == (as_good.min(), as_good.max())
    assert figures["coefficients"].data[0].type == "bar"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"axis": "lambda"}, "'size' or 'point'"),
        ({"colour": "red"}, "no option 'colour'"),
        ({"by": "roc"}, "cannot be ranked"),
        ({"data": boston(), "where": "RM > 6"}, "Choose the rows first"),
        ({"data": boston(), "target": [1, 2]}, "has 2 values"),
        ({"data": boston(), "target": boston()["MV"][::-1]}, "another order"),
    ],
)
def test_a_mistake_in_plot_is_named(grove, options, words):
    with pytest.raises(gpsserve.GpsserveError, match=words):
        grove.plot(**options)
