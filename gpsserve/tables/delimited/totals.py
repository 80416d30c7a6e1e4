"""Telling a totals row or a footnote at either end of a file from a record."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa

from gpsserve.errors import DataError
from gpsserve.tables import arrow
from gpsserve.tables.arrow import Strings
from gpsserve.tables.delimited.blocks import Block
from gpsserve.tables.notation import read_numbers
from gpsserve.tables.table import Mark

# Only the ends of the file are looked at, so that a file of any length can be streamed.
_ROWS, _FIELDS = 200, 100
_FEWEST_AVERAGED = 4
_LABEL = r"(?i)\W*(?:(?:grand|sub)[ -]?)?(?:totals?|totale|totaal|sum|summe|gesamt|suma|all)\b.{0,20}"
_MEAN_LABEL = r"(?i)\W*(?:grand |overall )?(?:averages?|avg|means?|median|mittelwert|moyenne|promedio)\W*"


def without_totals(blocks: Iterable[Block], place: Callable[[int], str], mark: Mark) -> Iterator[Block]:
    """Pass the blocks on, but refuse a totals row at the top, and a totals row or a footnote at the end."""
    tail: list[Block] = []
    row_count = 0
    for block in blocks:
        if not row_count and _starts_with_totals(block, mark):
            raise _totals_fault(place(block.lines[0]))
        yield from tail[-1:]
        tail.append(block)
        row_count += len(block.lines)
        while sum(len(later.lines) for later in tail[1:]) >= _ROWS:
            del tail[0]
    if tail and (line := _footnote_line(tail)):
        raise DataError(
            f"There is a note below the table in {place(line)}, where a record should be. Delete it."
        )
    if tail and _ends_in_totals(tail, mark, whole=row_count <= _ROWS):
        raise _totals_fault(place(tail[-1].lines[-1]))
    if tail and _ends_in_averages(tail, mark):
        where = place(tail[-1].lines[-1])
        raise DataError(f"There is a row of averages in {where}, where a record should be. Delete it.")
    yield from tail[-1:]


def _totals_fault(place: str) -> DataError:
    return DataError(f"There is a totals row in {place}, where a record should be. Delete it.")


def _footnote_line(tail: list[Block]) -> int | None:
    """A footnote is set off by an empty row, and has only a phrase in each of its own rows."""
    width = min(tail[0].width, _FIELDS)
    lines = np.concatenate([block.lines[-_ROWS:] for block in tail])
    gaps = np.flatnonzero(np.diff(lines) > 1)
    if width < 2 or not len(gaps):
        return None
    cells = pa.concat_arrays([block.cells(range(width), slice(-_ROWS, None)) for block in tail])
    filled = ~arrow.matching(cells, r"\s*").reshape(-1, width)
    phrases = arrow.matching(cells, r"(?s).*\pL\S*\s+\S.*").reshape(-1, width)
    breaks = arrow.matching(cells, r"(?s).*\n.*").reshape(-1, width)
    lone = filled.sum(axis=1) == 1
    for gap in gaps[~breaks[gaps].any(axis=1)].tolist():
        if not lone[gap] and lone[gap + 1 :].all() and phrases[gap + 1 :].any():
            return int(lines[gap + 1])
    return None


def _starts_with_totals(block: Block, mark: Mark) -> bool:
    """It needs a label, since the first record of a table that is sorted by size can outweigh the rest."""
    width = min(block.width, _FIELDS)
    if not arrow.matching(block.cells(range(width), slice(1)), _LABEL).any():
        return False
    cells = block.cells(range(width), slice(_ROWS - 1, None, -1))
    return _last_is_totals(cells, width, mark, whole=len(block.lines) <= _ROWS)


def _last_rows(tail: list[Block]) -> tuple[Strings, int]:
    width = min(tail[0].width, _FIELDS)
    cells = pa.concat_arrays([block.cells(range(width), slice(-_ROWS, None)) for block in tail])
    return cells[-_ROWS * width :], width


def _ends_in_totals(tail: list[Block], mark: Mark, whole: bool) -> bool:
    return _last_is_totals(*_last_rows(tail), mark, whole)


def _ends_in_averages(tail: list[Block], mark: Mark) -> bool:
    """Average can be a real level, so the row must also be near the others' mean or median."""
    cells, width = _last_rows(tail)
    labels = arrow.matching(cells, _MEAN_LABEL).reshape(-1, width)
    if len(labels) < _FEWEST_AVERAGED or not (labels[-1] & ~labels[:-1].any(axis=0)).any():
        return False
    *_, last = numbers = read_numbers(cells, mark).values.reshape(-1, width)
    present = abs(numbers) < 1e150
    near = []
    for column in np.flatnonzero(present[-1] & present[:-1].any(axis=0)).tolist():
        above = numbers[:-1, column][present[:-1, column]]
        # With the whole file in hand the mean is known. Otherwise these rows give only a rough idea of it.
        slack = above.std() * (0.02 if len(labels) < _ROWS else 1.0)
        if slack:
            near.append(min(abs(last[column] - above.mean()), abs(last[column] - np.median(above))) <= slack)
    is_bare = arrow.matching(cells[-width:], r"\s*").sum() + present[-1].sum() == width - 1
    return bool(is_bare) and 2 * sum(near) > len(near)


def _last_is_totals(cells: Strings, width: int, mark: Mark, whole: bool) -> bool:
    """A label such as Total needs one column that adds up. With no label, most columns must."""
    numbers = read_numbers(cells, mark).values.reshape(-1, width)
    numbers[~(abs(numbers) < 1e300)] = 0.0
    above, last = numbers[:-1], numbers[-1]
    labels = arrow.matching(cells, _LABEL).reshape(-1, width)
    labelled = (labels[-1] & ~labels[:-1].any(axis=0)).any()
    if whole:
        adds_up, fewest_addends = np.isclose(last, above.sum(axis=0), 1e-3, 0), 2 if labelled else 5
    else:  # the rows in hand are a part, which a total outweighs
        adds_up, fewest_addends = abs(last) > abs(above).sum(axis=0), _ROWS // 2
    votes = adds_up[(last != 0) & (np.count_nonzero(above, axis=0) >= fewest_addends)]
    return bool(votes.any() if labelled else votes.sum() >= 2 and votes.mean() > 0.5)
