"""Measure the report of the `wide` problem: its size, and the time to open it and to follow a click.

The peer is the least that plotly can do: its own HTML file of one line, opened in the same browser.
Run it from the project's root, with the `test` extra and Chromium installed: python benchmarks/report.py
"""

import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from plotly.graph_objects import Figure, Scatter
from problems import SHAPES, simulate

import gpsserve

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.browser import chromium, offline_page, pixel_of

OPENINGS = 5
CLICKS = 12
_NEXT_PAINT = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
# From the moment of the input to the end of the frame that shows its result.
_WATCH = f"""for (const kind of ["mouseup", "keydown"]) addEventListener(kind, (event) => {{
    window.lag = {_NEXT_PAINT}.then(() => performance.now() - event.timeStamp);
}}, true)"""


def opening_seconds(browser: Any, file: Path) -> float:
    page = offline_page(browser)
    page.goto(file.as_uri())
    page.wait_for_selector(".scatterlayer .trace", state="attached")
    milliseconds = page.evaluate(f"{_NEXT_PAINT}.then(() => performance.now())")
    page.context.close()
    return milliseconds / 1000


def lags(browser: Any, file: Path, grove: gpsserve.Grove) -> dict[str, list[float]]:
    page = offline_page(browser)
    page.goto(file.as_uri())
    page.evaluate(_WATCH)
    page.click("text=Every path")
    points = grove.points()
    on = {name: rows.drop_duplicates("size") for name, rows in points.groupby("path")}
    on = {name: rows.iloc[len(rows) // 2 :] for name, rows in on.items()}
    found: dict[str, list[float]] = {}
    for kind, names in {
        "click on the same path": ["lasso"],
        "click on another path": ["ridge", "compact"],
    }.items():
        for turn in range(CLICKS + 1):
            rows = on[names[turn % len(names)]]
            point = rows.iloc[turn * 7 % len(rows)]
            page.mouse.move(*pixel_of(page, "performance", point["size"], point["test_mse"]))
            page.wait_for_timeout(350)  # any sooner would be a double click
            page.mouse.down()
            page.mouse.up()
            found.setdefault(kind, []).append(page.evaluate("lag"))
        del found[kind][0]
    for _ in range(CLICKS):
        page.keyboard.press("ArrowLeft")
        found.setdefault("arrow key", []).append(page.evaluate("lag"))
    return found


def main(folder: Path) -> None:
    problem = simulate(SHAPES["wide"], seed=1, holdout=0)
    grove = gpsserve.train(problem.x, target=problem.y)
    grove.save(folder / "wide.grv")
    ours, peer = folder / "wide.html", folder / "peer.html"
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "gpsserve", "report", folder / "wide.grv", "-o", ours], check=True)
    seconds, largest = time.perf_counter() - start, grove.points()["size"].max()
    print(f"Written in {seconds:.1f} s; the largest point has {largest:,} terms")
    Figure(Scatter(y=list(range(200)))).write_html(peer)
    sizes = [file.stat().st_size / 1e6 for file in (ours, peer)]
    print(f"Size  {sizes[0]:5.2f} MB  {sizes[0] / sizes[1]:.2f}x plotly's file of one line")
    with chromium(shutil.which("chromium")) as browser:
        turns = [[opening_seconds(browser, file) for file in (ours, peer)] for _ in range(OPENINGS)]
        opening, peer_opening = map(statistics.median, zip(*turns, strict=True))
        print(f"Open  {opening:5.2f} s   {opening / peer_opening:.2f}x")
        for kind, times in lags(browser, ours, grove).items():
            print(f"{kind:<24} median {statistics.median(times):4.0f} ms, worst {max(times):4.0f} ms")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
