"""Turning users' column names into identifiers."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from gpsserve.errors import OptionError, quoted

IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_]*"
_LONGEST = 48


class Namespace:
    """Hands out names that differ from each other and from the reserved ones, even if case is ignored."""

    def __init__(
        self, reserved: Iterable[str] = (), *, longest: int = 1 << 30, case_blind: bool = False
    ) -> None:
        self._key: Callable[[str], str] = str.casefold if case_blind else str
        self._taken = set(map(self._key, reserved))
        self._longest = longest
        self._repeats: dict[str, int] = {}

    def __contains__(self, name: str) -> bool:
        return self._key(name) in self._taken

    def claim(self, wanted: str) -> str:
        stem = name = wanted[: self._longest]
        while name in self:
            repeat = self._repeats[self._key(stem)] = self._repeats.get(self._key(stem), 1) + 1
            name = f"{stem[: self._longest - len(str(repeat)) - 1].rstrip('_')}_{repeat}"
        self._taken.add(self._key(name))
        return name

    def claim_all(self, columns: Iterable[str], spell: Callable[[str], str]) -> dict[str, str]:
        """Name each column. One that is an identifier already goes first, so that it keeps its own name."""
        wanted = {column: spell(column) for column in columns}
        order = sorted(
            wanted, key=lambda column: (wanted[column] != column, wanted[column] != column.lower())
        )
        names = {column: self.claim(wanted[column]) for column in order}
        return {column: names[column] for column in wanted}


def _words(text: str) -> list[str]:
    unaccented = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    words = re.findall(r"[A-Za-z0-9]+", unaccented[:_LONGEST]) or ["x"]
    return [f"x{words[0]}", *words[1:]] if words[0][0].isdigit() else words


def snake_case(text: str) -> str:
    return "_".join(_words(text)).lower()


def title_case(text: str) -> str:
    return "".join(word.title() if word.isupper() else word[0].upper() + word[1:] for word in _words(text))


def camel_case(text: str) -> str:
    title = title_case(text)
    return title[0].lower() + title[1:]


def checked_name(option: str, value: str, pattern: str, example: str) -> str:
    """Check an option that is written into the code as it is."""
    if not re.fullmatch(pattern, value, re.ASCII | re.IGNORECASE):
        raise OptionError(f"{option} cannot be {quoted(value)} in this language. Give one like {example}.")
    return value
