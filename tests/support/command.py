"""Running the `gpsserve` command in the test's own process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from gpsserve.cli.main import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run_command(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline=""), io.StringIO()
    status = 0
    with redirect_stdout(out), redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code or 0
    out.seek(0)
    return Outcome(status, out.read(), err.getvalue())
