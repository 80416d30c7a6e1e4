"""Tables and panels, and the templates that turn them into HTML."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from gpsserve.errors import printable
from gpsserve.files import shipped_folder
from gpsserve.report.figures.style import Spec


class Grid(NamedTuple):
    """A table whose first `text_columns` columns are aligned left."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1


class Panel(NamedTuple):
    """A figure or a table under a title. `name` is its key in `plot`."""

    name: str
    title: str
    note: str = ""
    figure: Spec | None = None
    grid: Grid | None = None
    wide: bool = False


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(**context)


def asset(name: str) -> str:
    return (shipped_folder("templates") / "report" / name).read_text(encoding="utf-8")


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(shipped_folder("templates") / "report"),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
