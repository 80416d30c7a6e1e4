"""The threads that answer calls."""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

_MOST_IDLE_THREADS = 32
_DONE: Future[Any] = Future()
_DONE.set_result(None)


class CallThreads(ThreadPoolExecutor):
    """Gives each call in flight a thread, so that a slow sender or an open stream holds up no other call.

    It makes no future for a call, which saves time on small calls. gRPC reads one only to
    apply `maximum_concurrent_rpcs`, and we count calls ourselves.
    """

    def __init__(self, most_threads: int) -> None:
        super().__init__(most_threads)
        self._unstarted = most_threads
        self._idle: list[SimpleQueue[tuple[Callable[..., Any], tuple[Any, ...]]]] = []
        self._waiting: list[tuple[Callable[..., Any], tuple[Any, ...]]] = []
        self._lock = threading.Lock()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        with self._lock:
            if self._idle:
                self._idle.pop().put((fn, args))  # the latest to rest has the warmest caches
            elif self._unstarted:
                self._unstarted -= 1
                inbox: SimpleQueue[Any] = SimpleQueue()
                inbox.put((fn, args))
                threading.Thread(target=self._work, args=(inbox,), daemon=True).start()
            else:
                self._waiting.append((fn, args))
        return _DONE

    def _work(self, inbox: SimpleQueue[Any]) -> None:
        _wait_turn_when_woken()
        while True:
            fn, args = inbox.get()
            fn(*args)
            del fn, args
            with self._lock:
                if self._waiting:
                    inbox.put(self._waiting.pop(0))
                elif len(self._idle) < _MOST_IDLE_THREADS:
                    self._idle.append(inbox)
                else:
                    self._unstarted += 1
                    return


def _wait_turn_when_woken() -> None:
    """Keep this thread from interrupting the one that wakes it, which still holds the interpreter.

    Those wasted switches are an eighth of a small call's cost. The thread's share of time stays the same.
    """
    if sys.platform == "linux":
        with suppress(OSError):
            if os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
