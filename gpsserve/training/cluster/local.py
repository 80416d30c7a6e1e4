"""A cluster on this machine, kept by a process of its own.

Dask starts workers by importing the main script again, which an unguarded script cannot bear. And a keeper
that waits for its input to close cleans up however the run ends, even if it is killed.
"""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Any

from gpsserve.errors import ClusterError, quoted
from gpsserve.training.cluster.connecting import missing_extra
from gpsserve.training.memory.machine import address_room, available_memory

_LOOPBACK = "127.0.0.1"
_MEMORY_SHARE = 0.8  # the rest is for the caller and the scheduler
_BYTES_A_THREAD = 1 << 30
_THREADS_A_WORKER = 2
_LEAST_WORKER_BYTES = 700 << 20
_MAPPED_BYTES = 3 << 29  # by the libraries and threads of a worker, without being used
_SETTINGS = {
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}


@contextmanager
def local_cluster(threads: int | None) -> Iterator[tuple[str, Any]]:
    """Give the scheduler's address and the keys to it."""
    if not find_spec("cryptography"):
        raise missing_extra()
    command = [sys.executable, "-P", "-m", __name__, str(threads or 0), str(available_memory())]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stderr=log, env=environment, start_new_session=True, **pipes) as keeper,
    ):
        assert keeper.stdin and keeper.stdout
        try:
            try:
                access = pickle.load(keeper.stdout)
            except EOFError:
                log.seek(0)
                last = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise ClusterError(f"The local cluster did not start: {quoted(last, 300)}.") from None
            yield access
        finally:
            with suppress(OSError):  # a process that the caller forked may hold the pipe open
                os.write(keeper.stdin.fileno(), b"\n")


def _keep(most_threads: int, memory: int) -> None:
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    os.umask(0o077)
    import dask
    from dask.system import CPU_COUNT
    from distributed import LocalCluster, Security

    memory = int(memory * _MEMORY_SHARE)
    most_each = max(_LEAST_WORKER_BYTES, address_room() - _MAPPED_BYTES)  # each has `ulimit -v` to itself
    threads = max(1, min(most_threads or CPU_COUNT, CPU_COUNT, memory // _BYTES_A_THREAD))
    each = _THREADS_A_WORKER if threads > 2 * _THREADS_A_WORKER else 1
    parent = dask.config.get("temporary-directory", None)
    with (
        tempfile.TemporaryDirectory(prefix="gpsserve-", dir=parent, ignore_cleanup_errors=True) as folder,
        dask.config.set(_SETTINGS | {"temporary-directory": folder}),
        # Whoever can reach a scheduler can run code as its user, so it takes keys even on loopback.
        LocalCluster(
            n_workers=threads // each,
            threads_per_worker=each,
            memory_limit=min(most_each, memory // (threads // each)),
            host=_LOOPBACK,
            security=(security := Security.temporary()),
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
            local_directory=folder,
        ) as cluster,
    ):
        with answer:
            pickle.dump((cluster.scheduler_address, security), answer)
        os.read(0, 1)


if __name__ == "__main__":
    _keep(*map(int, sys.argv[1:]))
