"""Taking calls in, up to a limit."""

import threading
import time

from gpsserve.serving.core.faults import OverLimit

_SWEEP_EVERY_SECONDS = 0.25
_SWEEP_QUIET_SECONDS = 0.002
_LONGEST_SWEEP_SECONDS = 0.25
_DRAIN_QUIET_SECONDS = 0.1
_LONGEST_DRAIN_SECONDS = 2.0
_BUSY_SPELLS = 25


class Places:
    """A limit on calls in flight. One more is refused at once."""

    def __init__(self, count: int, refusal: str) -> None:
        self._count = count
        self._refusal = refusal
        self._taken = self._arrivals = 0
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        with self._lock:
            self._arrivals += 1
            if self._taken == self._count:
                raise OverLimit(self._refusal)
            self._taken += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._taken -= 1


class Intake(Places):
    """Places that also bring in the calls that wait inside gRPC.

    gRPC's thread takes calls in only as fast as the scoring threads leave it the interpreter. The rest wait
    where no limit sees them, and a shutdown cancels them. So scoring pauses until no more come: briefly
    and often while calls overlap, and once before a shutdown.
    """

    def __init__(self, count: int, refusal: str) -> None:
        super().__init__(count, refusal)
        self._pause = threading.Lock()
        self._next_sweep = 0.0

    def give_way(self) -> None:
        """Call this before scoring."""
        if self._pause.locked() or (self._taken > 2 and time.monotonic() > self._next_sweep):
            with self._pause:
                if time.monotonic() > self._next_sweep:
                    self._wait_for_quiet(_SWEEP_QUIET_SECONDS, _LONGEST_SWEEP_SECONDS)

    def drain(self) -> None:
        with self._pause:
            self._wait_for_quiet(_DRAIN_QUIET_SECONDS, _LONGEST_DRAIN_SECONDS)

    def _wait_for_quiet(self, quiet: float, longest: float) -> None:
        """A spell with no arrival proves little while calls that began earlier keep the process busy."""
        began = now = last_arrival = time.monotonic()
        while now < began + longest:
            arrivals, used, before = self._arrivals, time.process_time(), now
            time.sleep(quiet)
            now = time.monotonic()
            was_busy = time.process_time() - used > quiet / 4 or now - before > 2 * quiet
            if self._arrivals != arrivals:
                last_arrival = now
            elif not was_busy or now > last_arrival + _BUSY_SPELLS * quiet:
                break
        self._next_sweep = now + _SWEEP_EVERY_SECONDS
