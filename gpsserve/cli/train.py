"""gpsserve train"""

import itertools
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from gpsserve.cli.parameters import DataFile, with_reading
from gpsserve.cli.training_options import TargetColumn, with_training_options
from gpsserve.cli.training_progress import training_progress
from gpsserve.errors import OptionError, quoted
from gpsserve.files import check_output
from gpsserve.grove.file import save_grove
from gpsserve.report.summary import summarize_training
from gpsserve.training.cluster.connecting import connected
from gpsserve.training.option_checks import read_options


@with_reading
@with_training_options
def train(
    data: DataFile,
    target: TargetColumn,
    given: dict[str, Any],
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
    from gpsserve.training.sources import input_files, open_sources

    options, output = read_options(given), output or _unused_name(data)
    check_output(output, *input_files(data, options))
    if options.save_oob:
        from gpsserve.tables.writing.output import check_table_output, write_table

        check_table_output(options.save_oob, *input_files(data, options))
        if Path(options.save_oob).resolve() == output.resolve():
            raise OptionError(f"--save-oob and -o both name {quoted(output, 200)}. Give each its own file.")
    with training_progress() as progress, connected(options.scheduler, options.threads) as client:
        sources = open_sources(data, options, client, **reading)
        from gpsserve.training.train import train_grove

        grove, out_of_fold = train_grove(sources, target, options, progress)
    save_grove(grove, output)
    saved = [f"Saved the grove as {quoted(output, 200)}."]
    if options.save_oob and out_of_fold:
        write_table(options.save_oob, out_of_fold)
        saved.append(f"Saved the out-of-fold predictions as {quoted(options.save_oob, 200)}.")
    print(summarize_training(grove), flush=True)
    print("", *sources.table.notes, *saved, sep="\n", file=sys.stderr)


def _unused_name(data: Path) -> Path:
    """A grove that the user did not name is never replaced."""
    stem = "model" if data.name == "-" else Path(data.absolute().name.removesuffix(".gz")).stem
    names = (Path(f"{stem}{'' if count == 1 else f'-{count}'}.grv") for count in itertools.count(1))
    return next(name for name in names if not name.exists())
