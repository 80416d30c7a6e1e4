"""A server as a child process on a free loopback port, for the demo, tests and benchmarks."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from gpsserve.errors import ServerError
from gpsserve.serving.addresses import METRICS, SERVING


class LocalServer(NamedTuple):
    address: str
    metrics_url: str | None
    process: "subprocess.Popen[str]"
    log_file: Path


@contextmanager
def local_server(*arguments: object) -> Iterator[LocalServer]:
    """Run `gpsserve serve --port 0 ARGUMENTS`, wait until it is ready, and stop it at the end.

    with local_server("boston.grv") as server, Client(server.address) as client:
        client.score("boston", frame)
    """
    command = [sys.executable, "-P", "-m", "gpsserve", "serve", "--port", "0", *map(str, arguments)]
    with tempfile.TemporaryDirectory(prefix="gpsserve-") as folder:
        log_file = Path(folder, "server.log")
        with log_file.open("wb") as log:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log, text=True
            )
        with process:
            try:
                yield _when_ready(process, log_file)
            finally:
                process.terminate()


def _when_ready(process: "subprocess.Popen[str]", log_file: Path) -> LocalServer:
    metrics_url = None
    for line in process.stdout or ():
        if line.startswith(METRICS):
            metrics_url = line.removeprefix(METRICS).strip()
        elif line.startswith(SERVING):
            return LocalServer(line.removeprefix(SERVING).strip(), metrics_url, process, log_file)
    cause = log_file.read_text(errors="replace").strip().removeprefix("Error: ")
    raise ServerError(f"The server did not start. {cause}")
