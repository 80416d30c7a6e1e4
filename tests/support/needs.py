"""What a test may need from the machine. Its absence skips the test, except in CI, where it fails."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def lacking(what):
    if os.environ.get("CI"):
        pytest.fail(f"CI lacks {what}")
    pytest.skip(f"needs {what}")


def need_program(name):
    return shutil.which(name) or lacking(f"the program {name}")


def need_data(name):
    """Find a reference file that cannot be shipped with the project."""
    path = Path(os.environ.get("GPSSERVE_TEST_DATA", ROOT.parent / "shared" / "data")) / name
    return path if path.exists() else lacking(f"{name} in the folder that GPSSERVE_TEST_DATA names")
