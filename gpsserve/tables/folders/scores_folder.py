"""A folder of score files, written whole or not at all."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gpsserve.errors import OptionError, quoted

_PART = re.compile(r"scores-[0-9]+\.(csv|parquet)")


def part_name(number: int, count: int, suffix: str) -> str:
    """The names sort in the order of the rows."""
    return f"scores-{number:0{max(5, len(str(count)))}}{suffix}"


def check_folder_output(folder: Path, *inputs: Path) -> None:
    """Only an earlier run's scores may be replaced."""
    problem, resolved = None, folder.resolve()
    if any(resolved.is_relative_to(path.resolve()) or resolved in path.resolve().parents for path in inputs):
        problem = "it is an input, holds one or lies in one"
    elif not resolved.parent.is_dir():
        problem = f"there is no folder {quoted(folder.parent, 200)}"
    elif not os.access(resolved.parent, os.W_OK):
        problem = "permission is denied"
    elif folder.exists() and not folder.is_dir():
        problem = "it is a file"
    elif folder.exists() and not all(
        _PART.fullmatch(item.name) and item.is_file() for item in folder.iterdir()
    ):
        problem = "it holds other files than scores"
    if problem:
        raise OptionError(f"Cannot write the folder {quoted(folder, 200)}: {problem}. Name another.")


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """Give a hidden folder that workers can reach if they can reach `path`, and remove it afterwards."""
    scratch = path.resolve().with_name(f".gpsserve-{os.urandom(6).hex()}.partial")
    scratch.mkdir(0o700)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def put_in_place(parts: list[Path], folder: Path, scratch: Path) -> None:
    """The parts lie in `scratch`, perhaps beside what a worker left half written as it died."""
    new, folder = scratch / "new", folder.resolve()
    new.mkdir()
    for part in parts:
        part.rename(new / part.name)
    if folder.exists():
        check_folder_output(folder)
        shutil.copymode(folder, new)
        folder.rename(scratch / "old")
    new.rename(folder)
