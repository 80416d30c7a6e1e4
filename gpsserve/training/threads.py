"""Sharing fixed pieces of work among cores, so that the number of cores cannot change a result."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


class Threads:
    def __init__(self, pool: ThreadPoolExecutor, count: int) -> None:
        self._pool = pool
        self._count = count
        self._busy = False

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Give the results in the items' order. A call from inside another runs on its caller's thread."""
        if self._busy or min(self._count, len(items)) <= 1:
            return [work(item) for item in items]
        results: list[Any] = [None] * len(items)
        waiting = list(reversed(range(len(items))))

        def drain() -> None:
            try:
                while (place := _take(waiting)) is not None:
                    results[place] = work(items[place])
            finally:
                waiting.clear()  # after a fault or Ctrl-C, the other threads take no more work

        self._busy = True
        try:
            others = [self._pool.submit(drain) for _ in range(min(self._count, len(items)) - 1)]
            drain()
            for other in others:
                if not other.cancel():
                    other.result()
        finally:
            self._busy = False
        return results


def _take(waiting: list[int]) -> int | None:
    try:
        return waiting.pop()
    except IndexError:
        return None


def spans(start: int, stop: int, most: int) -> list[slice]:
    """Cut a range into nearly equal slices of at most `most`."""
    length = stop - start
    count = -(-length // most)
    return [slice(start + length * i // count, start + length * (i + 1) // count) for i in range(count)]


class _SingleThreadedBlas:
    """Holds BLAS to one thread while any training runs, as its own splitting changes the last bits."""

    def __init__(self) -> None:
        self._controller = ThreadpoolController()
        self._lock = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = self._controller.limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


_single_threaded_blas = cache(_SingleThreadedBlas)


@contextmanager
def working_threads(most: int | None) -> Iterator[Threads]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = min(most or cores, cores)
    with _single_threaded_blas(), ThreadPoolExecutor(count) as pool:
        yield Threads(pool, count)
