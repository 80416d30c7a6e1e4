"""Waiting for a cluster's results, without waiting for ever."""

import time
from typing import Any

from distributed import KilledWorker

from gpsserve.errors import ClusterError

KEY_PREFIX = "gpsserve-"
PATIENCE_SECONDS = 60
_SECONDS_A_LOOK = 2
_MORE_MEMORY = "Give each worker more memory or fewer threads."


def gathered(client: Any, futures: list[Any]) -> list[Any]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    try:
        while not _have_ended(futures):
            if (trouble := client.run_on_scheduler(_look_over)) is None:
                deadline = time.monotonic() + PATIENCE_SECONDS
            elif time.monotonic() > deadline:
                raise ClusterError(trouble)
        return client.gather(futures)
    except KilledWorker:
        raise ClusterError(
            f"Several workers died on the same piece of the data, most likely for lack of memory. "
            f"{_MORE_MEMORY}"
        ) from None


def _have_ended(futures: list[Any]) -> bool:
    """One fault ends the wait for them all."""
    for future in futures:
        if future.status == "error":
            future.result()
    try:
        for future in futures:
            if not future.done():
                future.exception(_SECONDS_A_LOOK)
    except TimeoutError:
        return False
    return True


def _look_over(dask_scheduler: Any) -> str | None:
    """Say what holds the work up, if anything does.

    A task that found no worker at all is left to wait for the one that it prefers, even if that has died and
    others have come. So it is offered again.
    """
    if not dask_scheduler.workers:
        return "Every worker has left the cluster. Start some, and run this again."
    stranded = [task.key for task in dask_scheduler.unrunnable if str(task.key).startswith(KEY_PREFIX)]
    dask_scheduler.transitions(dict.fromkeys(stranded, "processing"), stimulus_id=f"{KEY_PREFIX}stranded")
    for worker in dask_scheduler.workers.values():
        is_needed = worker.processing or not dask_scheduler.running
        if worker.status.name == "paused" and is_needed and not worker.executing:
            return f"The worker at {worker.address} has paused for lack of memory. {_MORE_MEMORY}"
    return None
