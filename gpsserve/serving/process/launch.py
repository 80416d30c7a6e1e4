"""Handing this process over to the server.

The command line's libraries take a fifth of a server's memory, and it would never use them again. So the
process starts a new interpreter in its own place, with the same id and streams.
"""

import os
import pickle
import sys
import tempfile
from typing import IO

from gpsserve.errors import GpsserveError
from gpsserve.serving.process.settings import Settings


def launch(settings: Settings) -> None:
    # Both are read as their libraries load. gRPC's own lines would break the log's form, and scoring
    # uses no BLAS, whose idle threads take time and memory.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if os.name != "posix" or sys.argv[1:2] != ["serve"]:  # the process may be another program's
        _run(settings)
        return
    with _handover_file() as handover:
        pickle.dump(settings, handover)
        handover.seek(0)
        os.set_inheritable(handover.fileno(), True)
        os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
        # The last arguments are only for `ps` to show.
        arguments = ["-P", "-m", __name__, str(handover.fileno()), "gpsserve", *sys.argv[1:]]
        os.execv(sys.executable, [sys.executable, *arguments])


def _handover_file() -> IO[bytes]:
    if sys.platform == "linux":  # a container may have no folder that can be written to
        return os.fdopen(os.memfd_create("settings"), "w+b")
    return tempfile.TemporaryFile()


def _run(settings: Settings) -> None:
    from gpsserve.serving.process.run import run

    run(settings)


if __name__ == "__main__":
    with os.fdopen(int(sys.argv[1]), "rb") as handed:
        given = pickle.load(handed)
    try:
        _run(given)
    except GpsserveError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
