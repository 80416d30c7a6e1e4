"""Giving memory back after a burst of large requests. Left alone, glibc keeps its peak for every thread."""

import ctypes
import platform
from typing import Any

_GLIBC: Any = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
# The parameters of mallopt(3).
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def use_one_heap() -> None:
    """Call this before threads start. They take turns at the interpreter, so they seldom compete for it."""
    if _GLIBC:
        _GLIBC.mallopt(_ARENA_MAX, 1)
        # Between releases, buffers are used again rather than mapped afresh for each call.
        _GLIBC.mallopt(_MMAP_THRESHOLD, 4 << 20)
        _GLIBC.mallopt(_TRIM_THRESHOLD, 32 << 20)


def release_free_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
