"""Several workers on one port.

Only the supervisor reads files. So all workers serve the same groves, and one that replaces a dead worker
starts with the last good ones, whatever is on the disk by then.
"""

import logging
import socket
import struct
import subprocess
import sys
import threading
from collections import Counter
from multiprocessing.connection import Connection
from queue import Empty, SimpleQueue
from typing import Any

from gpsserve.errors import ServerError
from gpsserve.serving.core.counts import GAUGES, Key
from gpsserve.serving.process.settings import Settings
from gpsserve.serving.process.watcher import Holdings

_HEARTBEAT_SECONDS = 0.25
_SILENCE_SECONDS = 60
_RETRY_SECONDS = 1.0

_log = logging.getLogger(__name__)


class Supervisor:
    """Offers what Server does."""

    def __init__(self, settings: Settings, holdings: Holdings) -> None:
        self._keepers = [_Keeper(settings, holdings) for _ in range(settings.workers)]
        for keeper in self._keepers:
            keeper.start()
        for keeper in self._keepers:
            if failure := keeper.first_start.get():
                self.stop()
                raise ServerError(failure)

    def update(self, holdings: Holdings) -> None:
        for keeper in self._keepers:
            keeper.holdings = holdings
            keeper.ask()

    def counts(self) -> Counter[Key]:
        for answered in [keeper.ask() for keeper in self._keepers]:
            answered.wait(1.0)
        return sum((keeper.counts for keeper in self._keepers), Counter())

    def stop(self) -> None:
        for keeper in self._keepers:
            keeper.stopping.set()
            keeper.ask()
        for keeper in self._keepers:
            keeper.join()


class _Keeper(threading.Thread):
    """Runs one worker after another. A worker that hangs holds up only its own keeper."""

    def __init__(self, settings: Settings, holdings: Holdings) -> None:
        super().__init__(daemon=True)
        self.holdings = holdings
        self.counts: Counter[Key] = Counter()  # with those of dead workers, so that no sum falls
        self.stopping = threading.Event()
        self.first_start: SimpleQueue[str | None] = SimpleQueue()
        self._settings = settings
        self._questions: SimpleQueue[threading.Event] = SimpleQueue()
        self._has_served = False

    def ask(self) -> threading.Event:
        """Have the worker brought up to date. The event is set once `counts` is fresh."""
        answered = threading.Event()
        self._questions.put(answered)
        return answered

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                self._keep_one()
            except (ServerError, OSError) as error:
                if not self._has_served:
                    self.first_start.put(str(error))
                    return
                _log.error("A worker could not start. %s", error, extra={"facts": {"event": "worker"}})
                self.stopping.wait(_RETRY_SECONDS)

    def _keep_one(self) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            for timeout in (socket.SO_SNDTIMEO, socket.SO_RCVTIMEO):
                ours.setsockopt(socket.SOL_SOCKET, timeout, struct.pack("ll", _SILENCE_SECONDS, 0))
            # A new interpreter, as a fork is not safe beside threads or gRPC.
            command = [sys.executable, "-P", "-m", "gpsserve.serving.process.worker", str(theirs.fileno())]
            process = subprocess.Popen(command, pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL)
            worker = Connection(ours.detach())
        try:
            with worker:
                self._converse(worker, process.pid)
        finally:
            try:
                process.wait(self._settings.grace + 5)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        if not self.stopping.is_set():
            self.counts += Counter({("restarts",): 1})
            message = f"Worker {process.pid} ended with status {process.returncode}. Starting another."
            _log.error(message, extra={"facts": {"event": "worker", "worker": process.pid}})

    def _converse(self, worker: Connection, pid: int) -> None:
        earlier, sent = self.counts, self.holdings
        first = _exchange(worker, (self._settings, sent))
        if not isinstance(first, Counter):
            raise ServerError(first or "A worker ended as it started.")
        _log.info("Worker %d is ready.", pid, extra={"facts": {"event": "worker", "worker": pid}})
        if not self._has_served:
            self._has_served = True
            self.first_start.put(None)
        latest, answered = first, None
        while latest is not None and not self.stopping.is_set():
            self.counts = earlier + latest
            if answered:
                answered.set()
            try:
                answered = self._questions.get(timeout=_HEARTBEAT_SECONDS)
            except Empty:
                answered = None
            holdings = self.holdings
            latest, sent = _exchange(worker, _news(sent, holdings)), holdings
        self.counts = Counter({key: value for key, value in self.counts.items() if key[0] not in GAUGES})


def _exchange(worker: Connection, message: object) -> Any:
    """Give None if the worker has ended or hangs."""
    try:
        worker.send(message)
        return worker.recv()
    except (OSError, EOFError):
        return None


def _news(sent: Holdings, holdings: Holdings) -> Holdings | None:
    if holdings is sent:
        return None
    changed: Any = {
        name: None if sent.groves.get(name) is grove else grove for name, grove in holdings.groves.items()
    }
    return holdings._replace(groves=changed)
