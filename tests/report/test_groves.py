"""The report of every kind of grove."""

import numpy as np
import pytest

import gpsserve
from gpsserve.report.page import explorer
from tests.report.support import number, shown_json
from tests.support.command import run_command
from tests.support.data import boston

KINDS = {
    "no test": ({"no_test": True}, []),
    "brief": ({"brief": True, "test_fraction": 0.2}, ["--size", 4]),
    "refit, weights and by": ({"refit": "ridge", "weight": "RAD", "by": "mad", "folds": 3}, ["--one-se"]),
    "blend": ({"folds": 3, "no_intercept": True, "cap": 1, "force": ["RM"]}, ["--path", "blend"]),
    "no terms": ({"folds": 3, "elasticity": [1], "missing": "drop"}, ["--point", 1]),
}
_EVERY_VIEW = """() => {
    for (const key of Object.keys(contents.views).filter((key) => /^(r2 test|aicc learn)/.test(key))) {
        const [metric, sample] = key.split(" ");
        update({ metric, sample, along: "point", curves: "every" });
        update({ along: "size", curves: "best" });
    }
}"""


def written(grove, *options):
    status, _, err = run_command("report", grove, *options, "-o", grove.with_suffix(".html"))
    assert status == 0, err
    return grove.with_suffix(".html")


@pytest.mark.parametrize("kind", KINDS)
def test_it_opens_at_the_point_that_the_selector_names(kind, files, opened, tmp_path):
    options, selector = KINDS[kind]
    grove = tmp_path / "model.grv"
    gpsserve.train(boston(), "MV", points=20, **options).save(grove)
    report = opened(written(grove, *selector, "--data", files / "boston.csv"))
    report.assert_shows(shown_json(grove, *selector))
    assert report.page.locator("#is-chosen").all_text_contents() == (
        [f"Selected with {' '.join(map(str, selector))}"] if selector else []
    )
    report.page.click("[data-go=best]")
    report.assert_shows(shown_json(grove))
    report.page.evaluate(_EVERY_VIEW)


def test_one_saved_point_keeps_its_number_and_cutoff(files, opened, tmp_path):
    grove = tmp_path / "one.grv"
    run_command("select", files / "credit.grv", "--size", 6, "--cutoff", 0.3, "-o", grove)
    report = opened(written(grove, "--data", files / "credit.csv"))
    report.page.keyboard.press("ArrowRight")
    report.assert_shows(shown_json(grove))
    assert not report.page.is_visible("#performance")
    assert "reaches 0.3" in report.page.text_content("[data-panel=confusion]")


def test_bootstrap_bounds_are_shown_where_a_point_has_them(opened, tmp_path):
    grove = tmp_path / "model.grv"
    gpsserve.train(boston(), "MV", points=30, elasticity=[1], test_fraction=0.2, bootstrap=20).save(grove)
    report, expected = opened(written(grove)), shown_json(grove)
    for table in ("#coefficients", "[data-panel=bootstrap]"):
        bounds = {row[0]: [number(row[-3]), number(row[-2])] for row in report.rows(table)}
        assert bounds.pop("(constant)") == pytest.approx(expected["constant_interval"], rel=1e-5)
        assert bounds == {name: pytest.approx(ends, rel=1e-5) for name, ends in expected["intervals"].items()}
    report.page.keyboard.press("ArrowLeft")
    assert not report.page.is_visible("#coefficients .bound")


def test_a_folds_own_model_has_a_report_though_it_has_no_metrics(opened, tmp_path):
    model = gpsserve.train(boston(), "MV", points=10, folds=3, save_folds=True).select().folds[0]
    model.report(tmp_path / "fold.html")
    shown = {row[0]: number(row[1]) for row in opened(tmp_path / "fold.html").rows("#coefficients")[1:]}
    assert shown == pytest.approx(model.coefficients, rel=1e-5)


def test_a_large_grove_shows_its_best_points_and_its_leading_terms(opened, tmp_path, monkeypatch):
    for name, limit in {"MOST_POINTS": 60, "MOST_LISTED": 100, "MOST_LISTED_OF_ONE": 50}.items():
        monkeypatch.setattr(explorer, name, limit)
    random, grove = np.random.default_rng(0), tmp_path / "model.grv"
    x = random.standard_normal((300, 120))
    gpsserve.train(x, x.sum(axis=1) + random.standard_normal(300), test_fraction=0.3).save(grove)
    report, expected = opened(written(grove)), shown_json(grove)
    assert "of the 801 points are shown" in report.page.inner_text("#explorer")
    report.page.click("#all-terms")
    leading = sorted(expected["importance"], key=expected["importance"].get, reverse=True)[:50]
    assert {row[0]: (number(row[1]), int(row[3])) for row in report.rows("#coefficients")[1:]} == {
        name: (pytest.approx(expected["coefficients"][name], rel=1e-5), expected["entry_order"][name])
        for name in leading
    }
    assert f"another {expected['size'] - 50}" in report.page.text_content("#unlisted")
    report.page.select_option("#metric", "mrad")
    report.page.click("[data-go=best]")
    best = shown_json(grove, "--by", "mrad")
    assert report.selected() == (best["path"], best["point"])


@pytest.mark.parametrize("levels", [40, 90])
def test_a_table_is_whole_or_says_that_it_scrolls(opened, tmp_path, levels):
    frame = boston().assign(town=[f"t{row % levels}" for row in range(506)])
    model = gpsserve.train(frame, "MV", family="gamma", force=["town"], no_test=True, elasticity=1).select()
    model.report(tmp_path / "long.html")
    card = opened(tmp_path / "long.html").page.locator("[data-panel=factors]")
    is_cut = card.locator(".scroll").evaluate("(box) => box.scrollHeight > box.clientHeight + 1")
    assert is_cut == ("Scroll the table" in card.inner_text()) == (levels == 90)
