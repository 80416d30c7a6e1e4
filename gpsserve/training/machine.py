"""How much more memory this process can really take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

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
    """Give the least of what the machine has free, what its container allows, and what `ulimit -v` does."""
    import psutil

    swap = psutil.swap_memory().free if with_swap else 0
    room = [free + swap for free in (psutil.virtual_memory().available, *room_in_groups(Path("/")))]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            room.append(limit - process.memory_info().vms)
    return max(0, min(room))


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
