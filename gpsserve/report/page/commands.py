"""The commands that the page offers to copy, quoted for a POSIX shell."""

import os
import shlex
from collections.abc import Iterable

from gpsserve.grove.grove import Point
from gpsserve.report.checks.scored import Data


def shell_line(words: Iterable[str]) -> str:
    return " ".join(map(_shell_word, words))


def _shell_word(word: str) -> str:
    """Spell out a character that cannot be seen, so that what is copied is what is shown."""
    if word.isprintable():
        return shlex.quote(word)
    plain = (
        c if c.isprintable() and c not in "\\'" else "".join(f"\\{byte:03o}" for byte in os.fsencode(c))
        for c in word
    )
    return f"$'{''.join(plain)}'"


def selector_words(point: Point) -> str:
    return shell_line(["--path", point.path.name, "--point", str(point.number)])


def commands(grove_file: str | None, data: Data | None) -> dict[str, tuple[str, str]]:
    """Give what comes before and after the selector. A word in capitals stands for an unknown file."""
    grove, records, options = _file(grove_file or "GROVE"), "DATA", []
    if data and data.file not in (None, "-"):
        records = _file(data.file)
    if data and data.file:
        given = [("target", data.target), ("weight", data.weight), *data.reading.items()]
        given += [("where", condition) for condition in data.where]
        options = [
            word
            for name, value in given
            if isinstance(value, str | int)
            for word in (f"--{name.replace('_', '-')}", str(value))
        ]
    words = {
        "translate": ([grove], ["--to"]),
        "score": ([grove, records], [*options, "-o", "scores.csv"]),
        "show": ([grove], []),
        "report": ([grove], ["--data", records, *options, "-o", "report.html"]),
    }
    return {
        name: (shell_line(["gpsserve", name, *before]), shell_line(after))
        for name, (before, after) in words.items()
    }


def _file(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path
