"""Waiting for the signal to stop."""

import signal
import socket
from multiprocessing.connection import wait
from typing import Any


class StopSignal:
    """Turns signals into something to wait on. A handler that set an Event could deadlock on its lock."""

    def __init__(self, *numbers: signal.Signals) -> None:
        self._reader, self._writer = socket.socketpair()
        self._writer.setblocking(False)
        signal.set_wakeup_fd(self._writer.fileno(), warn_on_full_buffer=False)
        for number in numbers:
            signal.signal(number, lambda *_: None)

    def wait(self, seconds: float | None, *others: Any) -> bool:
        """Wait for the signal, or until one of `others` can be read. Say whether the signal has come."""
        return self._reader in wait([self._reader, *others], seconds)
