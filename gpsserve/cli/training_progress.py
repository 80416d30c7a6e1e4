"""Training at a terminal: a progress bar, a note while compiling, and a Ctrl-C that acts at once."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from gpsserve.training.progress import Progress

_INTERRUPTED = 130


class _Notes(Progress):
    def __init__(self) -> None:
        self._notes = ["Compiling the training code for this machine. Later runs skip this."]

    def compiling(self) -> None:
        if self._notes:
            print(self._notes.pop(), file=sys.stderr, flush=True)

    def close(self) -> None:
        pass


class _Bar(_Notes):
    def __init__(self, prefix: str) -> None:
        from rich import progress
        from rich.console import Console

        super().__init__()
        columns = (
            progress.TextColumn("{task.description:<20}"),
            progress.BarColumn(),
            progress.TimeElapsedColumn(),
        )
        self._prefix = prefix
        self._bar = progress.Progress(*columns, console=Console(stderr=True), transient=True)
        self._task = self._bar.add_task("Reading the data", total=1.0)
        self._bar.start()

    def update(self, stage: str, fraction: float) -> None:
        self._bar.update(self._task, description=self._prefix + stage, completed=fraction)

    def close(self) -> None:
        self._bar.stop()


@contextmanager
def training_progress(prefix: str = "") -> Iterator[Progress]:
    """Nothing may be written inside the block, since Ctrl-C ends the process without cleaning up.

    KeyboardInterrupt would wait for the other threads, and the compiler can swallow it.
    """
    progress = _Bar(prefix) if sys.stderr.isatty() else _Notes()

    def stop(*_: object) -> None:
        os.write(
            2, b"\r\x1b[2K\x1b[?25h" if isinstance(progress, _Bar) else b""
        )  # clear the bar, show the cursor
        os.write(2, b"Stopped.\n")
        os._exit(_INTERRUPTED)

    before = signal.signal(signal.SIGINT, stop)
    try:
        yield progress
    finally:
        signal.signal(signal.SIGINT, before)
        progress.close()
