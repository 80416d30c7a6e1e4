"""Matching column names, whatever their order and letter case."""

import csv
import difflib
import io
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property

from gpsserve.errors import DataError, listed, quoted

_MOST_SUGGESTIONS = 5


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().casefold())


class ColumnNames:
    """The names that `source` offers. An exact match wins over one that differs in case or outer spaces."""

    def __init__(self, names: Sequence[str], source: str) -> None:
        self._names = names
        self._source = source
        self._exact = {name: position for position, name in enumerate(names)}

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self._names):
            positions.setdefault(folded(name), []).append(position)
        return positions

    def find(self, name: str) -> int | None:
        if name in self._exact:
            return self._exact[name]
        positions = self._loose.get(folded(name), [])
        if len(positions) > 1:
            twins = listed(self._names[position] for position in positions)
            raise DataError(f"In {self._source}, {quoted(name)} could be any of {twins}. Rename one of them.")
        return positions[0] if positions else None

    def require(self, names: Sequence[str]) -> list[int]:
        """Give each name's position, or an error that lists all the absent ones."""
        found = [self.find(name) for name in names]
        # A column that is one name exactly cannot also stand in for that name in another letter case.
        claimed = {self._exact[name] for name in names if name in self._exact}
        absent = [
            name
            for name, position in zip(names, found, strict=True)
            if position is None or (name not in self._exact and position in claimed)
        ]
        if absent:
            raise DataError(self._describe_absent(absent, set(found)))
        return [position for position in found if position is not None]

    def _describe_absent(self, absent: Sequence[str], taken: set[int | None]) -> str:
        spare = [name for position, name in enumerate(self._names) if position not in taken]
        guesses = [guess for name in absent[:_MOST_SUGGESTIONS] if (guess := nearest(name, spare))]
        hint = (
            f"Did you mean {listed(dict.fromkeys(guesses))}?" if guesses else f"It has {listed(self._names)}."
        )
        noun = "is no column" if len(absent) == 1 else "are no columns"
        message = f"There {noun} {listed(absent, most=None)} in {self._source}."
        return f"{message} {hint}" if self._names else message


def nearest(name: str, candidates: Iterable[str]) -> str | None:
    by_folded = {folded(candidate): candidate for candidate in candidates}
    matches = difflib.get_close_matches(folded(name), by_folded, n=1, cutoff=0.5)
    return by_folded[matches[0]] if matches else None


def as_list(names: Iterable[str]) -> str:
    """Write names as a list option takes them: separated by commas, and quoted where need be."""
    line = io.StringIO()
    csv.writer(line).writerow(names)
    return line.getvalue().removesuffix("\r\n")


def made_distinct(names: Iterable[str]) -> list[str]:
    """Number the repeats of a name: `a`, `a (2)`."""
    distinct: dict[str, None] = {}
    for name in names:
        candidate, repeat = name, 1
        while candidate in distinct:
            repeat += 1
            candidate = f"{name} ({repeat})"
        distinct[candidate] = None
    return list(distinct)
