"""A column's distinct values with their rows and weights, in a bounded form that shards can merge."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.limits import MOST_LEVELS
from gpsserve.model.inputs import Levels
from gpsserve.model.values import Value, level_text
from gpsserve.tables.table import Labels

_MOST_ENTRIES = 2 * MOST_LEVELS

Entries = dict[tuple[str, Value], tuple[int, float]]


class Tally(NamedTuple):
    """From a value's text, and the number that its table reads there, to its rows and its weight.

    Of very many values it lists a `share`, which are chosen by their hashes and so are alike in every shard.
    """

    entries: Entries
    share: float = 1.0

    @property
    def distinct(self) -> int:
        return round(len(self.entries) / self.share)

    def code_weights(self, levels: Levels) -> dict[int, float]:
        totals: dict[int, float] = {}
        for (text, number), (_, weight) in self.entries.items():
            code = levels.code(number if levels.numeric else text)
            totals[code] = totals.get(code, 0.0) + weight
        return totals


class Spellings(NamedTuple):
    """A column of a shard. `numbers` follows the labels, with those that spell a number read as one."""

    labels: Labels
    numbers: Sequence[Value]

    def tally(self, rows: Ints, weights: Floats | None = None) -> Tally:
        values, codes = self.labels.values, self.labels.codes[rows]
        counts, totals = np.bincount(codes).tolist(), np.bincount(codes, weights).tolist()
        entries: Entries = {}
        for value, number, count, total in zip(values, self.numbers, counts, totals, strict=False):
            if count:
                key = level_text(value), number if number == number else None  # NaN would equal no other
                before = entries.get(key)
                entries[key] = (before[0] + count, before[1] + total) if before else (count, total)
        return _bounded(entries, 1.0) if len(entries) > _MOST_ENTRIES else Tally(entries)

    def codes(self, levels: Levels, rows: Ints | slice = slice(None)) -> Ints:
        values = self.numbers if levels.numeric else self.labels.values
        return np.array(list(map(levels.code, values)), np.int32)[self.labels.codes[rows]]


def merged_tallies(firsts: Sequence[Tally], seconds: Sequence[Tally]) -> list[Tally]:
    """Merge two shards' tallies of the same columns."""
    tallies = []
    for first, second in zip(firsts, seconds, strict=True):
        entries = dict(first.entries)
        for key, (rows, weight) in second.entries.items():
            before = entries.get(key, (0, 0.0))
            entries[key] = before[0] + rows, before[1] + weight
        tallies.append(_bounded(entries, min(first.share, second.share)))
    return tallies


def _bounded(entries: Entries, share: float) -> Tally:
    if share == 1 and len(entries) <= _MOST_ENTRIES:
        return Tally(entries)
    places = np.array([zlib.crc32(text.encode(errors="replace")) for text, _ in entries]) / 2**32
    while np.count_nonzero(places < share) > _MOST_ENTRIES:
        share /= 2
    return Tally(
        {key: entries[key] for key, kept in zip(entries, places < share, strict=True) if kept}, share
    )
