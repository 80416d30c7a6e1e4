"""`gpsserve score`: one row of scores for each record of a file."""

import os
import sys
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from gpsserve.cli.parameters import DataFile, GroveFile, with_reading, with_selector
from gpsserve.errors import OptionError, listed, printable, quoted
from gpsserve.files import check_output
from gpsserve.grove.file import load_grove
from gpsserve.grove.selection import Selector, select
from gpsserve.report.layout import counted

_COLUMNS = "Columns"


@with_reading
@with_selector
def score(
    grove: GroveFile,
    data: DataFile,
    selector: Selector,
    reading: dict[str, Any],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write this CSV file, not standard output."),
    ] = None,
    ids: Annotated[
        list[str] | None,
        typer.Option("--id", metavar="A,B", help="Copy these columns as typed.", rich_help_panel=_COLUMNS),
    ] = None,
    keep_all: Annotated[
        bool, typer.Option("--keep-all", help="Copy every column of the data.", rich_help_panel=_COLUMNS)
    ] = False,
    target: Annotated[
        str | None,
        typer.Option(
            "--target",
            metavar="COLUMN",
            help="The observed values, if not named as in training.",
            rich_help_panel=_COLUMNS,
        ),
    ] = None,
) -> None:
    """Score each record of a file with one point of a grove.

    Example: gpsserve score houses.grv new.csv --size 5 --id PID -o scores.csv
    """
    from gpsserve.tables.score_file import write_scores
    from gpsserve.tables.sources import open_blocks
    from gpsserve.tables.writing.delimited import DelimitedWriter
    from gpsserve.tables.writing.output import table_writer

    if ids and keep_all:
        raise OptionError("--keep-all copies the --id columns too. Give only one of them.")
    if output:
        check_output(output, grove, data)
    model = select(load_grove(grove), selector).model()
    blocks = open_blocks(data, **reading)
    keep = None if keep_all else [name for names in ids or () for name in names.split(",") if name.strip()]
    screen = _Terminal() if sys.stdout.isatty() else sys.stdout.buffer
    try:
        with table_writer(output) if output else nullcontext(DelimitedWriter(screen)) as writer:
            tally = write_scores(blocks, model, writer, keep=keep, target=target)
            screen.flush()
    except BrokenPipeError:
        # The reader has what it wanted. Python would complain when it flushes the rest at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return

    origin, event = model.origin, model.target.event
    print(
        f"Scored {counted(tally.records, 'record')} with point {origin.point} of the "
        f"{printable(origin.path)} path ({counted(len(model.terms), 'coefficient')})."
        + (f" RESPONSE is the probability of {quoted(event)}." if event is not None else ""),
        file=sys.stderr,
    )
    notes = [
        *_note(tally.filled, "Filled {} in {}.", "missing value"),
        *_note(tally.unseen, "Scored {} in {} as the most frequent level: see UNSEEN.", "unseen level"),
    ]
    if tally.unscored:
        notes.append(f"Left RESPONSE empty in {counted(tally.unscored, 'record')} with a missing input.")
    if tally.empty_rows:
        notes.append(f"Skipped {counted(tally.empty_rows, 'empty row')}.")
    if notes:
        print(" ".join(notes), file=sys.stderr)


class _Terminal:
    """Shows the control characters in users' text, which a terminal would obey."""

    def write(self, data: bytes | memoryview) -> None:
        sys.stdout.write("\n".join(map(printable, bytes(data).decode().split("\n"))))

    def flush(self) -> None:
        sys.stdout.flush()


def _note(counts: Counter[str], sentence: str, noun: str) -> list[str]:
    columns = listed((name for name, _ in counts.most_common()), most=3)
    return [sentence.format(counted(counts.total(), noun), columns)] if counts else []
