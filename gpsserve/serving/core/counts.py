"""What a server has done, as plain sums that can be added up over workers."""

import threading
from bisect import bisect_left
from collections import Counter

# A measure's name, then its labels.
Key = tuple[str, ...]

# These say how things stand now, so they end with the worker that reports them.
GAUGES = ("workers", "grove")
LATENCY_BOUNDS = (
    0.0001,
    0.00025,
    0.0005,
    0.001,
    0.0025,
    0.005,
    0.01,
    0.025,
    0.05,
    0.1,
    0.25,
    0.5,
    1,
    2.5,
    10,
)
LATENCY_LABELS = (*map(str, LATENCY_BOUNDS), "+Inf")


class Counts:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sums: dict[Key, float] = {}

    def add(self, key: Key, amount: float = 1) -> None:
        with self._lock:
            self._sums[key] = self._sums.get(key, 0) + amount

    def add_call(self, grove: str, method: str, code: str, seconds: float) -> None:
        call = ("calls", grove, method, code, LATENCY_LABELS[bisect_left(LATENCY_BOUNDS, seconds)])
        time = ("seconds", grove)
        sums = self._sums
        with self._lock:
            sums[call] = sums.get(call, 0) + 1
            sums[time] = sums.get(time, 0) + seconds

    def read(self) -> Counter[Key]:
        with self._lock:
            return Counter(self._sums)
