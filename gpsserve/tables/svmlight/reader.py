"""An svmlight file as a sparse table.

A column is named after its index as written, so F7 is the same column in every file, whether its indices
start at 0 or at 1. Only a model that knows its columns by their order needs to know where they start.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from gpsserve.errors import DataError, listed
from gpsserve.files import FilePath
from gpsserve.model.names import INDEX_PREFIX, NumberedNames
from gpsserve.tables import arrow
from gpsserve.tables.arrow_tables import ArrowTable
from gpsserve.tables.formats import source_name
from gpsserve.tables.matrices import with_others, without_others
from gpsserve.tables.sparse import SparseTable
from gpsserve.tables.svmlight.blocks import Block, read_blocks

LABEL, QUERY = "label", "qid"


class _Layout(NamedTuple):
    names: Sequence[str]
    first: int  # the index of the first column
    as_written: bool  # the names go by index, so an index 0 before the first column is just another one


def read_whole(
    path: FilePath, encoding: str | None, first: int | None, trained: Sequence[str] | None
) -> SparseTable:
    block = _joined(list(read_blocks(path, encoding)))
    if trained is not None:
        return _table(block, _trained_layout(path, encoding, first, trained), source_name(path))
    first = min(1, int(block.indices.min(initial=1))) if first is None else first
    names = NumberedNames(INDEX_PREFIX, range(first, int(block.indices.max(initial=first - 1)) + 1))
    has_queries = len(arrow.joined_bytes(block.queries)) > 0 if len(block.lines) else False
    return _table(block, _Layout(names, first, False), source_name(path), has_queries)


def read_in_blocks(
    path: FilePath, encoding: str | None, first: int | None, trained: Sequence[str]
) -> Iterator[SparseTable]:
    layout = _trained_layout(path, encoding, first, trained)
    return (_table(block, layout, source_name(path)) for block in read_blocks(path, encoding))


def _joined(blocks: list[Block]) -> Block:
    lines, labels, queries, counts, indices, values, empty_rows, _ = zip(*blocks, strict=True)
    return Block(
        np.concatenate(lines),
        np.concatenate(labels),
        pa.concat_arrays(queries),
        np.concatenate(counts),
        np.concatenate(indices),
        np.concatenate(values),
        sum(empty_rows),
        1.0,
    )


def _trained_layout(
    path: FilePath, encoding: str | None, first: int | None, trained: Sequence[str]
) -> _Layout:
    names = without_others(trained, (LABEL, QUERY))
    if isinstance(names, NumberedNames) and not names.others:
        names = NumberedNames(names.prefix, names.span)
        if names.prefix == INDEX_PREFIX:
            start = names.span.start if first is None else first
            return _Layout(names, start, first is None)
    return _Layout(names, _shown_first(path, encoding, names) if first is None else first, False)


def _shown_first(path: FilePath, encoding: str | None, names: Sequence[str]) -> int:
    """Only an index 0 proves where the indices start, since a file can be wider than training was."""
    if Path(path).is_file() or not Path(path).exists():  # a pipe cannot be read twice
        with closing(read_blocks(path, encoding)) as blocks:
            if any((block.indices == 0).any() for block in blocks):
                return 0
    raise DataError(
        f"The model was not trained on an svmlight file, and {source_name(path)} does not show whether its "
        f"index 0 or 1 is the column {listed(names[:1])}. Give --first-index 0 (as scikit-learn writes) or "
        "--first-index 1 (as LIBSVM does)."
    )


def _table(block: Block, layout: _Layout, source: str, has_queries: bool = True) -> SparseTable:
    columns, values, width = block.indices - np.int32(layout.first), block.values, len(layout.names)
    starts = np.concatenate([[0], np.cumsum(block.counts)])
    outside = np.flatnonzero((columns < 0) | (columns >= width))
    notes = []
    for at in np.flatnonzero(columns < 0)[:1].tolist():
        place = f"line {block.lines[np.searchsorted(starts, at, 'right') - 1]} of {source}"
        if not layout.as_written:
            raise DataError(
                f"There is an index 0 in {place}, so its indices do not start at 1. Give --first-index 0."
            )
        notes.append(
            f"Passed over the index 0 in {source}, which training never saw. "
            "If it stands for training's index 1, give --first-index 0."
        )
    if len(outside):
        starts = starts - np.searchsorted(outside, starts)
        columns, values = np.delete(columns, outside), np.delete(values, outside)
    narrow = starts.astype(np.int32) if starts[-1] < 2**31 else starts
    matrix = sparse.csr_array((values, columns, narrow), (len(block.lines), width))
    others = {LABEL: arrow.column(block.labels)} | ({QUERY: block.queries} if has_queries else {})
    beside = ArrowTable(pa.table(others), source)
    table = SparseTable(matrix, with_others(layout.names, beside.names, source), source, beside, block.lines)
    table.empty_rows, table.share_read, table.notes = block.empty_rows, block.share_read, notes
    table.advice = f"A line's first value is the column '{LABEL}'."
    return table
