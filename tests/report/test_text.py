"""Users' text stays text, and the commands that the page offers work."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lxml import html

import gpsserve
from tests.support.browser import pixel_of
from tests.support.command import run_command
from tests.support.needs import need_program

SCRIPT = "</script><script>document.title='hit'</script><!--"
NAMES = [SCRIPT, "<b>%{x}</b>&lt;", "$a$ {{7*7}}", "__proto__"]
LEVELS = ["<br>%{y}", "<a href=x>l</a>", "a'b\"c"]
TARGET, EVENT = "<i>y</i>\N{NO-BREAK SPACE}'s", "<img src=x>"
GROVE, DATA = "-<u>it's $HOME.grv", "a `b`\n&amp;.csv"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("text"), np.random.default_rng(0)
    frame = pd.DataFrame(random.standard_normal((400, len(NAMES))), columns=NAMES)
    codes = random.integers(3, size=400)
    is_event = frame.sum(axis=1) + codes + random.logistic(size=400) > 2
    frame["<s>kind"], frame[TARGET] = np.array(LEVELS)[codes], np.where(is_event, EVENT, "</td>")
    frame.to_csv(folder / DATA, index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        grove = gpsserve.train(DATA, TARGET, points=20, no_test=True, elasticity=[2])
        grove.save(GROVE)
        grove.report("report.html", DATA, point=20, where="__proto__ > -2")
    return folder


def test_names_and_levels_stay_text_in_tables_figures_and_hover_labels(folder, opened):
    report = opened(folder / "report.html")
    report.draw_all()
    page = report.page
    assert page.title().startswith("Logistic regression of <i>y</i>")
    assert page.locator("main :is(img, u, s, script, br, a:not([href^='#'], .modebar-btn))").count() == 0
    assert set(NAMES) <= {row[0] for row in report.rows("#coefficients")}
    assert set(NAMES[1:]) <= set(page.locator("#coefficient-paths .annotation-text").all_text_contents())
    assert set(page.locator("[data-panel='input:<s>kind'] .xtick").all_text_contents()) == set(LEVELS)
    assert EVENT in page.locator("[data-panel=classes] .legendtext").all_text_contents()
    for trace in page.evaluate("document.getElementById('coefficient-paths').data"):
        if (name := html.fromstring(f"<p>{trace['name']}</p>").text) in NAMES[:2]:
            page.mouse.move(*pixel_of(page, "coefficient-paths", trace["x"][-2], trace["y"][-2]))
            page.locator("#coefficient-paths .hovertext", has_text=name).wait_for(timeout=5_000)


def test_the_commands_run_in_a_shell(folder, opened):
    report = opened(folder / "report.html", permissions=["clipboard-read", "clipboard-write"])
    report.page.keyboard.press("ArrowLeft")
    report.page.select_option("#language", "c")
    path, point = report.selected()
    model = gpsserve.load(folder / GROVE).select(path=path, point=point)
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def run(name):
        report.page.click(f"[data-copy=command-{name}]")
        command = [need_program("bash"), "-c", report.page.evaluate("navigator.clipboard.readText()")]
        return subprocess.run(
            command, cwd=folder, env=environment, check=True, capture_output=True, text=True
        ).stdout

    assert run("translate") == model.translate("c")
    run("score")
    frame = pd.read_csv(folder / DATA)
    expected = model.predict(frame[frame["__proto__"] > -2])
    assert pd.read_csv(folder / "scores.csv")["RESPONSE"].tolist() == pytest.approx(expected)
    assert "Optimal model" in run("train")


def test_the_policy_lets_no_other_script_run(files, opened):
    report = opened(files / "boston.html")
    report.page.evaluate(
        "document.body.append(Object.assign(document.createElement('script'), { text: 'window.ran = true' }))"
    )
    assert report.page.evaluate("window.ran") is None
    assert "Content Security Policy" in report.faults.pop()
    assert report.page.get_attribute("meta[http-equiv]", "content").startswith("default-src 'none';")


def test_a_notebook_shows_names_as_text(folder):
    grove = gpsserve.load(folder / GROVE)
    shown = html.fromstring(grove.select(point=20)._repr_html_())
    assert set(NAMES) <= {cell.text for cell in shown.iter("td")}
    for page in (shown, html.fromstring(grove._repr_html_())):
        assert EVENT in page.text_content() and not page.xpath("//script | //img | //i | //a")


def test_a_file_name_that_is_not_utf8_is_spelt_out(files, tmp_path):
    grove = tmp_path / os.fsdecode(b"caf\xe9.grv")
    grove.write_bytes((files / "boston.grv").read_bytes())
    assert run_command("report", grove, "-o", tmp_path / "report.html").status == 0
    assert r"caf\\351.grv" in (tmp_path / "report.html").read_text(encoding="utf-8")
