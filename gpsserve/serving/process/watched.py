"""A value that is read from files, and read again when they change. A bad change leaves the old value."""

import time
from collections.abc import Callable
from pathlib import Path
from stat import S_ISREG
from typing import Generic, TypeVar

from gpsserve.errors import GpsserveError, OptionError, quoted

T = TypeVar("T")

# A fault can pass with no change to the file, as on a network disk.
_RETRY_SECONDS = 5.0


class Watched(Generic[T]):
    """`settles` is for files with no checksum: a change counts only once two looks agree on it."""

    def __init__(self, load: Callable[..., T], *, settles: bool = False) -> None:
        self.value: T | None = None
        self.problem: str | None = None
        self._load = load
        self._settles = settles
        self._seen: object = None
        self._loaded: object = None
        self._retry_at = 0.0

    def start(self, *paths: Path) -> None:
        """Read the files, and let a fault be raised."""
        self._seen = self._loaded = _state(paths)
        self.value = self._read(paths)

    def refresh(self, *paths: Path) -> bool:
        """Say whether there is a new value. `problem` is set once a fault has lasted for two looks."""
        state, before = _state(paths), self._seen
        self._seen, is_steady = state, state == before
        if not is_steady:
            self._retry_at = 0.0
        if state == self._loaded or (self._settles and not is_steady) or time.monotonic() < self._retry_at:
            return False
        self._loaded = None
        try:
            value = self._read(paths)
        except GpsserveError as error:
            if is_steady:
                self.problem, self._retry_at = str(error), time.monotonic() + _RETRY_SECONDS
            else:
                self.problem = None
            return False
        if self._settles and _state(paths) != state:
            return False
        self.value, self.problem, self._loaded = value, None, state
        return True

    def _read(self, paths: tuple[Path, ...]) -> T:
        for path in paths:
            try:
                is_special = not S_ISREG(path.stat().st_mode)
            except OSError:  # `load` words this one
                continue
            if is_special:  # reading a pipe could wait for ever
                raise OptionError(f"{quoted(path, 200)} is not a regular file.")
        return self._load(*paths)


def _state(paths: tuple[Path, ...]) -> list[object]:
    """Follow links, and notice a change even where the size and the time of writing were kept."""
    states: list[object] = []
    for path in paths:
        try:
            found = path.stat()
            states.append(
                (path, found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
            )
        except OSError as error:
            states.append((path, error.errno))
    return states
