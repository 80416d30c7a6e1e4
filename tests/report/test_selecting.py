"""Choosing a point in the browser."""

import subprocess

import pytest

from tests.report.support import number, shown_json
from tests.support.browser import pixel_of
from tests.support.needs import need_program


def test_a_click_or_a_key_selects_a_point_and_everything_follows(files, opened):
    grove, report = files / "boston.grv", opened(files / "boston.html")
    report.assert_shows(shown_json(grove))
    assert report.page.is_visible("#is-optimal") and not report.page.is_visible("#other-point")
    smaller, middle, larger = shown_json(grove, "--table", "sizes")[2:5]
    report.click(middle["size"], middle["metrics"]["test"]["mse"])
    report.assert_shows(middle)
    assert report.page.is_visible("#other-point") and not report.page.is_visible("#is-optimal")
    headline = [number(text) for text in report.page.locator("b[data-headline]").all_text_contents()]
    assert headline == pytest.approx(
        [middle["metrics"]["test"][name] for name in ("r2", "rmse", "mad")], rel=1e-3
    )
    for keys, expected in ((["ArrowRight"], larger), (["ArrowLeft", "ArrowLeft"], smaller)):
        for key in keys:
            report.page.keyboard.press(key)
        report.assert_shows(expected)
    report.assert_cursor_at(smaller["size"], smaller["metrics"]["test"]["mse"])
    for button, selector in (("oneSe", ["--one-se"]), ("optimal", [])):
        report.page.click(f"[data-go={button}]")
        report.assert_shows(shown_json(grove, *selector))


def test_each_metric_and_sample_draws_the_curve_that_show_lists(files, opened):
    grove, report = files / "credit.grv", opened(files / "credit.html")
    for metric, sample in (("roc", "holdout"), ("bic", "learn"), ("class_error", "test")):
        report.page.select_option("#metric", metric)
        report.switch("sample", sample)
        listed = shown_json(grove, "--table", "sizes", "--by", metric, "--sample", sample)
        curve = report.trace("Best of each size")
        assert curve["x"] == [point["size"] for point in listed]
        assert curve["y"] == pytest.approx([point["metrics"][sample][metric] for point in listed], rel=1e-6)
        assert sample.title() in report.page.text_content("#performance .ytitle")
        report.page.click("[data-go=best]")
        report.assert_shows(listed[-1])


def test_the_cursor_keeps_to_its_point_through_a_zoom_and_a_resize(files, opened):
    report, best = opened(files / "boston.html"), shown_json(files / "boston.grv", "--size", 7)
    page, place = report.page, (best["size"], best["metrics"]["test"]["r2"])
    page.select_option("#metric", "r2")
    report.click(*place)
    whole = pixel_of(page, "performance", *place)
    page.wait_for_timeout(320)
    page.mouse.move(*pixel_of(page, "performance", 4, 0.6))
    page.mouse.down()
    page.mouse.move(*pixel_of(page, "performance", 12, 0.75), steps=3)
    page.mouse.up()
    page.wait_for_function("() => document.getElementById('performance').layout.xaxis.range[0] > 3")
    report.assert_cursor_at(*place)
    page.wait_for_timeout(320)
    page.mouse.dblclick(*pixel_of(page, "performance", *place))
    page.wait_for_function("() => document.getElementById('performance').layout.xaxis.range[0] < 0")
    assert pixel_of(page, "performance", *place) == pytest.approx(whole, abs=1)
    report.assert_cursor_at(*place)
    page.set_viewport_size({"width": 600, "height": 900})
    page.wait_for_function("() => document.getElementById('performance').layout.width < 600")
    report.assert_cursor_at(*place)


def test_every_point_of_every_path_can_be_reached(files, opened):
    grove, report = files / "boston.grv", opened(files / "boston.html")
    report.switch("curves", "every")
    report.switch("along", "point")
    ridge = shown_json(grove, "--table", "points", "--path", "ridge")
    assert report.trace("ridge")["y"] == pytest.approx([p["metrics"]["test"]["mse"] for p in ridge], rel=1e-6)
    report.page.select_option("#path", label="ridge")
    report.assert_shows(shown_json(grove, "--path", "ridge"))
    report.page.locator("#slider").fill("19")
    report.assert_shows(ridge[19])
    report.page.focus("#performance")
    report.page.keyboard.press("ArrowRight")
    report.assert_shows(ridge[20])
    report.page.click("button:text-is('blend')")
    report.assert_shows(shown_json(grove, "--path", "blend"))


def test_the_coefficient_paths_name_a_term_and_select_a_point(files, opened):
    grove, report = files / "boston.grv", opened(files / "boston.html")
    report.switch("along", "point")
    report.page.select_option("#path", label="lasso")
    point = shown_json(grove, "--path", "lasso", "--point", 30)
    rooms = report.page.evaluate(
        "document.getElementById('coefficient-paths').data.find((t) => t.name === 'RM')"
    )
    report.page.mouse.move(*pixel_of(report.page, "coefficient-paths", 30, rooms["y"][29]))
    assert report.page.text_content("#coefficient-paths .hovertext").startswith("RM")
    report.click(30, rooms["y"][29], "coefficient-paths")
    report.assert_shows(point)


def test_it_fits_a_narrow_screen_and_answers_a_tap(files, opened):
    report = opened(files / "credit.html", width=360, height=740, has_touch=True, is_mobile=True)
    report.draw_all()
    assert report.page.evaluate("document.documentElement.scrollWidth") == 360
    point = shown_json(files / "credit.grv", "--table", "sizes")[1]
    report.page.touchscreen.tap(
        *pixel_of(report.page, "performance", point["size"], point["metrics"]["test"]["cross_entropy"])
    )
    report.assert_shows(point)


def test_it_prints_every_figure_and_coefficient(files, opened, tmp_path):
    report = opened(files / "credit.html")
    report.page.pdf(path=tmp_path / "report.pdf", format="A4")
    command = [need_program("pdftotext"), "-layout", tmp_path / "report.pdf", "-"]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    for words in (
        *shown_json(files / "credit.grv")["coefficients"],
        "False positive rate",
        "Predicted probability",
    ):
        assert words in text
    assert "Every path" not in text
    assert report.page.is_visible("text=Every path")


def test_a_viewer_without_scripts_still_sees_the_model(files, opened):
    text = opened(files / "boston.html", java_script_enabled=False).page.inner_text("main")
    expected = shown_json(files / "boston.grv")
    assert f"{expected['coefficients']['RM']:.5f}" in text and expected["fingerprint"] in text
