"""gpsserve show"""

import json
from contextlib import suppress
from typing import Annotated, Literal

import typer

from gpsserve.cli.parameters import GroveFile, with_selector
from gpsserve.errors import SelectionError
from gpsserve.grove.file import load_grove
from gpsserve.grove.listings import LISTINGS
from gpsserve.grove.selection import Selector, criterion, select
from gpsserve.report.summary import point_as_json, summarize_point, tabulate_points


@with_selector
def show(
    grove_file: GroveFile,
    selector: Selector,
    table: Annotated[
        Literal["sizes", "paths", "points"] | None,
        typer.Option(help="List the best point of each size, the best of each path, or every point."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every digit.")] = False,
) -> None:
    """Print a model's coefficients and metrics, or a table of models.

    Example: gpsserve show boston.grv --size 3
    """
    grove = load_grove(grove_file)
    shown: object
    if table is None:
        shown = point_as_json(select(grove, selector)) if as_json else summarize_point(grove, selector)
    elif as_json:
        shown = [point_as_json(point) for point in LISTINGS[table](grove, selector)]
    else:
        marked = None
        with suppress(SelectionError):  # --point alone names no one point, but lists one on each path
            marked = select(grove, selector)
        shown = tabulate_points(LISTINGS[table](grove, selector), criterion(grove, selector), marked)
    print(json.dumps(shown, indent=2) if as_json else shown)
