"""What a column holds in all the shards, where one may have seen words and another numbers or nothing."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from gpsserve.arrays import Bools, Positions
from gpsserve.errors import DataError
from gpsserve.model.missing_codes import MissingCodes
from gpsserve.model.values import level_text
from gpsserve.tables.hidden_rows import hiding
from gpsserve.tables.table import Kind, Table
from gpsserve.training.preparation.tallies import Spellings, Tally, merged_tallies
from gpsserve.training.shards import Shards

Piece = TypeVar("Piece")
# For each column, a bit for each verdict that some shard has reached.
Verdicts = NDArray[np.uint8]
# Gives a shard's table, and marks the rows that have a say.
View = Callable[[Piece], tuple[Table, Bools]]

_BITS: dict[Kind, int] = {"number": 1, "text": 2, "date": 4}
_KINDS = {bit: kind for kind, bit in _BITS.items()}
_FAULT = 8


def verdicts(table: Table, shown: Bools, positions: Sequence[int], is_alone: bool) -> Verdicts:
    """A few words are a fault only if the other shards do not have many more."""
    if not shown.any():
        return np.zeros(len(positions), np.uint8)
    try:
        return np.frombuffer(bytes(map(_BITS.__getitem__, hiding(table, ~shown).kinds(positions))), np.uint8)
    except DataError:
        if is_alone:
            raise
    if len(positions) == 1:
        return np.array([_FAULT], np.uint8)
    halves = positions[: len(positions) // 2], positions[len(positions) // 2 :]
    return np.concatenate([verdicts(table, shown, half, is_alone) for half in halves])


def merged_verdicts(first: Verdicts, second: Verdicts) -> Verdicts:
    return first | second


def other_kinds(
    shards: Shards[Piece],
    view: View[Piece],
    positions: Positions,
    found: Verdicts,
    names: Sequence[str],
    codes: MissingCodes,
) -> dict[int, Kind]:
    """Give the kinds of the columns that do not hold numbers."""
    masks = {int(positions[at]): int(found[at]) for at in np.flatnonzero(found > _BITS["number"]).tolist()}
    kinds = {position: _KINDS.get(mask) for position, mask in masks.items()}
    if disputed := [position for position, kind in kinds.items() if kind is None]:
        from gpsserve.tables.folders.distinct import kind_of_distinct

        tallies = shards.merged(partial(_tallies, view, disputed), merged_tallies)
        for position, tally in zip(disputed, tallies, strict=True):
            counts = {text: rows for (text, _), (rows, _) in tally.entries.items()}
            kind = kind_of_distinct(names[position], counts, codes, partial(_locate, shards, view, position))
            # With no word in it, a column can still be text or dates by its type in some file.
            typed = (own for own, bit in _BITS.items() if own != "number" and masks[position] & bit)
            kinds[position] = next(typed, kind) if kind == "number" else kind
    return {position: kind for position, kind in kinds.items() if kind and kind != "number"}


def text_tallies(table: Table, shown: Bools, positions: Sequence[int]) -> list[Tally]:
    rows, columns = np.flatnonzero(shown), (table.labels(position) for position in positions)
    return [Spellings(labels, [None] * len(labels.values)).tally(rows) for labels in columns]


def _tallies(view: View[Piece], positions: Sequence[int], piece: Piece) -> list[Tally]:
    return text_tallies(*view(piece), positions)


def _locate(shards: Shards[Piece], view: View[Piece], position: int, text: str) -> str:
    return next(filter(None, shards.map(partial(_first_place, view, position, text))))


def _first_place(view: View[Piece], position: int, text: str, piece: Piece) -> str | None:
    table, shown = view(piece)
    values, codes = table.labels(position)
    rows = np.flatnonzero(np.array([level_text(value) == text for value in values], bool)[codes] & shown)
    return table.place(int(rows[0])) if len(rows) else None
