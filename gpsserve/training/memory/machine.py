"""How much more memory this process can really take."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gpsserve.errors import DataError

NEGLIGIBLE_BYTES = 32 << 20  # not worth the time that it takes to look

# For each version of control groups: its folder, and the names of the limit, the use and the file cache.
_GROUP_FILES = {
    "": ("", "memory.max", "memory.current", ("active_file", "inactive_file", "slab_reclaimable")),
    "memory": (
        "memory",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def available_memory(with_swap: bool = False) -> int:
    """Give the lesser of what the machine has free and what its container allows."""
    import psutil

    swap = psutil.swap_memory().free if with_swap else 0
    return max(0, min([psutil.virtual_memory().available, *room_in_groups(Path("/"))])) + swap


def address_room() -> int:
    """Give what `ulimit -v` leaves."""
    import psutil

    process = psutil.Process()
    limit = process.rlimit(psutil.RLIMIT_AS)[0] if hasattr(psutil, "RLIMIT_AS") else -1
    return sys.maxsize if limit < 0 else max(0, limit - process.memory_info().vms)


def refusal(subject: str, needed: float, room: int, purpose: str | None, advice: list[str]) -> DataError:
    mostly = f", most of all for {purpose}" if purpose else ""
    ways = "; or ".join(advice) or "fewer rows or predictors, or a larger machine"
    return DataError(
        f"{subject} needs at least {_amount(needed)} more memory{mostly}, and {_amount(room)} is "
        f"available. Try {ways}."
    )


def _amount(count: float) -> str:
    return f"{count / 2**30:,.1f} GiB" if count >= 2**30 else f"{count / 2**20:,.0f} MiB"


def room_in_groups(root: Path) -> Iterator[int]:
    """Give the room in each Linux control group that holds this process. Cached files make way."""
    lines = []
    with suppress(OSError):
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    for _, controller, path in (line.split(":", 2) for line in lines):
        if controller not in _GROUP_FILES:
            continue
        mount, limit, used, cached = _GROUP_FILES[controller]
        own = Path(path.lstrip("/"))
        for group in (root / "sys/fs/cgroup" / mount / place for place in (own, *own.parents)):
            with suppress(OSError, ValueError):  # no such group is mounted, or its limit is "max"
                room = int((group / limit).read_text()) - int((group / used).read_text())
                figures = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                yield room + sum(int(figures.get(name, 0)) for name in cached)
