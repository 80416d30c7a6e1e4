"""A cap on memory, for code that a test runs in a process of its own."""

import resource
import sys
from pathlib import Path

import pytest

needs_caps = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")


def cap_memory(spare_bytes):
    """Let this process map that much more than it has now."""
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + spare_bytes,) * 2)
