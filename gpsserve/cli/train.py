"""gpsserve train"""

import inspect
import itertools
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from gpsserve.cli.parameters import DataFile, declared_option, gathering, with_reading
from gpsserve.cli.training_progress import training_progress
from gpsserve.errors import quoted
from gpsserve.files import check_output
from gpsserve.grove.file import save_grove
from gpsserve.report.summary import summarize_training
from gpsserve.training import option_values
from gpsserve.training.options import DECLARATIONS, Declaration, Options, read_options


def _parameter(name: str, declared: Declaration) -> inspect.Parameter:
    settings = {"help": declared.help, "rich_help_panel": declared.group}
    if declared.reader is option_values.flag:
        return declared_option(name, bool, False, **settings)
    kind = list[str] | None if declared.repeatable else str | None
    return declared_option(
        name, kind, None, metavar=declared.metavar, show_default=declared.shown_default or False, **settings
    )


def _options(**values: Any) -> Options:
    return read_options(
        {name: ",".join(value) if isinstance(value, list) else value for name, value in values.items()}
    )


@with_reading
@gathering("options", [_parameter(*item) for item in DECLARATIONS.items()], _options)
def train(
    data: DataFile,
    target: Annotated[str, typer.Option("--target", metavar="COLUMN", help="The column to predict.")],
    options: Options,
    reading: dict[str, Any],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="The grove to write.", show_default="named after DATA"
        ),
    ] = None,
) -> None:
    """Train paths of models on a data file, and save them all in a grove.

    Example: gpsserve train boston.csv --target MV --test-fraction 0.2 -o boston.grv
    """
    output = output or _unused_name(data)
    check_output(output, data)
    with training_progress() as progress:
        from gpsserve.tables.sources import open_table

        table = open_table(data, **reading)
        from gpsserve.training.train import train_grove

        grove = train_grove(table, target, options, progress)
    save_grove(grove, output)
    print(summarize_training(grove), flush=True)
    print("", *table.notes, f"Saved the grove as {quoted(output, 200)}.", sep="\n", file=sys.stderr)


def _unused_name(data: Path) -> Path:
    """A grove that the user did not name is never replaced."""
    stem = Path(data.name.removesuffix(".gz")).stem
    names = (Path(f"{stem}{'' if count == 1 else f'-{count}'}.grv") for count in itertools.count(1))
    return next(name for name in names if not name.exists())
