"""What every engine that runs generated code has in common."""

import importlib.util
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from gpsserve.model.model import Model
from gpsserve.translate.running.comparison import Outputs
from gpsserve.translate.running.records import Columns


class UnavailableError(Exception):
    """The engine is not on this machine. The message says how to get it."""


class RunError(Exception):
    """The engine rejected the code, or failed while running it."""


class Runner(ABC):
    """Making one raises UnavailableError where its engine is absent."""

    language: str
    sparse = False  # it runs the code of `--sparse`

    @property
    def gives_residual(self) -> bool:
        return not (self.sparse and self.language == "sql")

    def options(self, model: Model, columns: Columns) -> dict[str, Any]:
        """Give the options of `translate` that `run` expects its code to have."""
        return {"sparse": True} if self.sparse else {}

    @abstractmethod
    def run(self, model: Model, code: str, columns: Columns) -> Outputs:
        """Score the records with `code`. RESIDUAL is among the outputs if the target is among the columns."""

    def close(self) -> None:  # noqa: B027 (most engines hold nothing)
        """Release the engine."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def find_program(names: Sequence[str], advice: str) -> str:
    for name in names:
        if path := shutil.which(name):
            return path
    raise UnavailableError(advice)


def need_module(name: str, package: str) -> None:
    if importlib.util.find_spec(name) is None:
        raise UnavailableError(f"pip install {package}")


def run_program(command: Sequence[str], folder: Path, given: str = "") -> str:
    done = subprocess.run(
        command, cwd=folder, input=given, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        raise RunError(f"{Path(command[0]).name} ended with status {done.returncode}: {done.stderr.strip()}")
    return done.stdout
