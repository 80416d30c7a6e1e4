"""Matching column names, whatever their order and letter case."""

import csv
import difflib
import io
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, overload

import numpy as np

from gpsserve.arrays import Ints, Positions
from gpsserve.errors import DataError, listed, quoted
from gpsserve.model.runs import runs

_MOST_SUGGESTIONS = 5
_MOST_ABSENT_LISTED = 1000
# X3 is a matrix's third column, and F3 is the index 3 of an svmlight file, wherever its indices start.
MATRIX_PREFIX, INDEX_PREFIX = "X", "F"
_NUMBERED = re.compile(r"([A-Z])(0|[1-9][0-9]{0,9})")


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().casefold())


class NumberedNames(Sequence[str]):
    """X1, X2 and onwards without a string for each, and then a few `others` that are spelt out.

    `span` holds the numbers of the whole matrix, and `numbers` those of them that are listed, each once.
    """

    def __init__(
        self, prefix: str, span: range, numbers: Ints | None = None, others: Iterable[str] = ()
    ) -> None:
        self.prefix, self.span, self.others = prefix, span, tuple(others)
        self.numbers: Positions = span if numbers is None else numbers

    @cached_property
    def _positions(self) -> Positions:
        """By place in the span, with -1 for a number that is not listed."""
        if self.numbers is self.span:
            return range(len(self.span))
        positions = np.full(len(self.span), -1, np.int32)
        positions[as_array(self.numbers) - self.span.start] = np.arange(len(self.numbers))
        return positions

    def find(self, name: object) -> int | None:
        number = number_in(name, self.prefix) if isinstance(name, str) else None
        if number is not None and number in self.span:
            position = int(self._positions[number - self.span.start])
            return position if position >= 0 else None
        return len(self.numbers) + self.others.index(name) if name in self.others else None

    def find_all(self, names: Sequence[str]) -> Ints | None:
        """Give the names' positions without spelling them, or None unless all are numbered here."""
        if not isinstance(names, NumberedNames) or names.prefix != self.prefix or names.others:
            return None
        places = as_array(names.numbers) - self.span.start
        if ((places < 0) | (places >= len(self.span))).any():
            return None
        positions = places if self.numbers is self.span else as_array(self._positions)[places]
        return None if (positions < 0).any() else positions

    def runs(self) -> tuple[Ints, Ints]:
        """Give the first number and the length of each stretch of consecutive numbers."""
        numbers = as_array(self.numbers)
        starts = np.flatnonzero(np.diff(numbers, prepend=-2) != 1)
        return numbers[starts], np.diff(starts, append=len(numbers))

    @classmethod
    def from_runs(
        cls, prefix: str, span: range, firsts: Ints, lengths: Ints, others: Iterable[str]
    ) -> "NumberedNames":
        """Raise ValueError unless the runs lie in the span and no name comes twice."""
        if len(firsts) != len(lengths):
            raise ValueError("the runs lack a length or a start")
        firsts, lengths = firsts.astype(np.int64), lengths.astype(np.int64)
        order = np.argsort(firsts)
        bounds = np.column_stack([firsts, firsts + lengths])[order].ravel()
        if (np.diff(bounds, prepend=span.start, append=span.stop) < 0).any():
            raise ValueError("the runs overlap or leave the span")
        if len(firsts) == 1 and lengths[0] == len(span):
            return cls(prefix, span, None, others)
        return cls(prefix, span, runs(firsts, lengths), others)

    def index(self, name: Any, start: int = 0, stop: int | None = None) -> int:
        position = self.find(name)
        if position is None or position not in range(len(self))[start:stop]:
            raise ValueError(f"{name!r} is not among the names")
        return position

    def __contains__(self, name: object) -> bool:
        return self.find(name) is not None

    def __len__(self) -> int:
        return len(self.numbers) + len(self.others)

    @overload
    def __getitem__(self, position: int) -> str: ...
    @overload
    def __getitem__(self, position: slice) -> Sequence[str]: ...
    def __getitem__(self, position: int | slice) -> str | Sequence[str]:
        at = range(len(self))[position]
        if isinstance(at, range):
            return names_at(self, at)
        count = len(self.numbers)
        return f"{self.prefix}{self.numbers[at]}" if at < count else self.others[at - count]

    def __iter__(self) -> Iterator[str]:
        return itertools.chain((f"{self.prefix}{number}" for number in self.numbers), self.others)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, NumberedNames) and (self.prefix, self.others) == (other.prefix, other.others):
            return np.array_equal(as_array(self.numbers), as_array(other.numbers))
        return isinstance(other, list | tuple) and len(self) == len(other) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<NumberedNames {listed(self)}>"


def number_in(name: str, prefix: str) -> int | None:
    match = _NUMBERED.fullmatch(name)
    return int(match[2]) if match and match[1] == prefix else None


def compacted(names: Sequence[str]) -> Sequence[str]:
    """Give distinct names as numbered ones, if they all are."""
    prefix = names[0][:1] if names else ""
    numbers = [number for name in names if (number := number_in(name, prefix)) is not None]
    if prefix not in (MATRIX_PREFIX, INDEX_PREFIX) or len(numbers) < len(names):
        return names
    return NumberedNames(prefix, range(min(numbers), max(numbers) + 1), np.array(numbers))


def as_array(positions: Positions) -> Ints:
    if isinstance(positions, range):
        return np.arange(positions.start, positions.stop, positions.step)
    return np.asarray(positions, np.intp)


def names_at(names: Sequence[str], positions: Positions) -> Sequence[str]:
    """Give the names at distinct positions. Numbered ones stay so, unless another name comes between them."""
    wanted = as_array(positions)
    if isinstance(names, NumberedNames):
        is_numbered = wanted < len(names.numbers)
        count = int(np.count_nonzero(is_numbered))
        if is_numbered[:count].all():
            numbers = as_array(names.numbers)[wanted[:count]]
            is_whole = np.array_equal(numbers, as_array(names.span))
            others = [names[position] for position in wanted[count:].tolist()]
            return NumberedNames(names.prefix, names.span, None if is_whole else numbers, others)
    return [names[position] for position in wanted.tolist()]


class ColumnNames:
    """The names that `source` offers. An exact match wins over one that differs in case or outer spaces."""

    def __init__(self, names: Sequence[str], source: str, advice: str = "") -> None:
        self._names = names
        self._source, self._advice = source, advice
        self._numbered = names if isinstance(names, NumberedNames) else None
        self._spelt = self._numbered.others if self._numbered is not None else names
        self._exact = (
            {name: position for position, name in enumerate(names)}.get
            if self._numbered is None
            else self._numbered.find
        )

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self._spelt, len(self._names) - len(self._spelt)):
            positions.setdefault(folded(name), []).append(position)
        return positions

    def find(self, name: str) -> int | None:
        if (position := self._exact(name)) is not None:
            return position
        positions = self._loose.get(folded(name), [])
        if not positions and self._numbered is not None:
            return self._numbered.find(folded(name).upper())
        if len(positions) > 1:
            twins = listed(self._names[position] for position in positions)
            raise DataError(f"In {self._source}, {quoted(name)} could be any of {twins}. Rename one of them.")
        return positions[0] if positions else None

    def require(self, names: Sequence[str]) -> list[int]:
        """Give each name's position, or an error that lists all the absent ones."""
        if self._numbered is not None and (positions := self._numbered.find_all(names)) is not None:
            return positions.tolist()
        exact = list(map(self._exact, names))
        found = [
            self.find(name) if position is None else position
            for name, position in zip(names, exact, strict=True)
        ]
        # A column that is one name exactly cannot also stand in for that name in another letter case.
        claimed = set(exact)
        absent = [
            name
            for name, position, own in zip(names, found, exact, strict=True)
            if position is None or (own is None and position in claimed)
        ]
        if absent:
            raise DataError(self._describe_absent(absent, set(found)))
        return [position for position in found if position is not None]

    def _describe_absent(self, absent: Sequence[str], taken: set[int | None]) -> str:
        first = len(self._names) - len(self._spelt)
        spare = [name for position, name in enumerate(self._spelt, first) if position not in taken]
        guesses = [guess for name in absent[:_MOST_SUGGESTIONS] if (guess := nearest(name, spare))]
        hint = (
            f"Did you mean {listed(dict.fromkeys(guesses))}?" if guesses else f"It has {listed(self._names)}."
        )
        noun = "is no column" if len(absent) == 1 else "are no columns"
        message = f"There {noun} {listed(absent, _MOST_ABSENT_LISTED)} in {self._source}."
        return f"{message} {hint} {self._advice}".rstrip() if self._names else message


def nearest(name: str, candidates: Iterable[str]) -> str | None:
    by_folded = {folded(candidate): candidate for candidate in candidates}
    matches = difflib.get_close_matches(folded(name), by_folded, n=1, cutoff=0.5)
    return by_folded[matches[0]] if matches else None


def as_list(names: Iterable[str]) -> str:
    """Write names as a list option takes them: separated by commas, and quoted where need be."""
    line = io.StringIO()
    csv.writer(line).writerow(names)
    return line.getvalue().removesuffix("\r\n")


def from_list(text: str, keep_blanks: bool = False) -> list[str]:
    """Read what `as_list` writes: names between commas, in double quotes if they hold one."""
    rows = csv.reader(text.splitlines(keepends=True), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if keep_blanks or name.strip()]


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
