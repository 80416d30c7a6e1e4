"""The training options on a command line, made from their declarations."""

import inspect
from typing import Annotated, Any

import typer

from gpsserve.cli.parameters import declared_option, gathering
from gpsserve.training import option_values
from gpsserve.training.options import DECLARATIONS, Declaration

TargetColumn = Annotated[str, typer.Option("--target", metavar="COLUMN", help="The column to predict.")]


def _parameter(name: str, declared: Declaration) -> inspect.Parameter:
    settings = {"help": declared.help, "rich_help_panel": declared.group}
    if declared.reader is option_values.flag:
        return declared_option(name, bool, False, metavar="", **settings)
    kind = list[str] | None if declared.repeatable else str | None
    shown = declared.shown_default or False
    return declared_option(name, kind, None, metavar=declared.metavar, show_default=shown, **settings)


def _given(**values: Any) -> dict[str, Any]:
    present = {name: value for name, value in values.items() if value is not None and value is not False}
    return {
        name: option_values.Uses(value) if isinstance(value, list) else value
        for name, value in present.items()
    }


# Hands a command `given`, for `read_options`.
with_training_options = gathering("given", [_parameter(*item) for item in DECLARATIONS.items()], _given)
