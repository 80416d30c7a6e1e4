"""Scoring files piece by piece, on a cluster or in this process."""

import copy
import os
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from gpsserve.errors import OptionError, quoted
from gpsserve.model.model import Model
from gpsserve.tables.data_files import open_blocks
from gpsserve.tables.folders.listing import data_files
from gpsserve.tables.folders.pieces import Reading
from gpsserve.tables.folders.scores_folder import check_folder_output, part_name, put_in_place, scratch_beside
from gpsserve.tables.formats import PARQUET, extension, other_format
from gpsserve.tables.score_file import Request, write_scores
from gpsserve.tables.table import Table
from gpsserve.tables.tally import Tally
from gpsserve.tables.writing.output import check_table_output, table_writer
from gpsserve.training.cluster.connecting import connected, is_dask_frame
from gpsserve.training.cluster.pieces import opened_pieces, placed

Result = TypeVar("Result")

_DELIMITED = (".csv", ".tsv", ".tab", ".txt")


class _Part(NamedTuple):
    piece: Any
    first_row: int
    path: Path


def for_each_table(work: Callable[[Table], Result], data: Any, reading: Reading, client: Any) -> list[Result]:
    heading, bundles = opened_pieces(data, reading, client)
    return placed(bundles, client, is_dask_frame(data)).map(partial(_on_table, work, heading.names))


def score_in_parts(
    grove: Path,
    data: Path,
    reading: Reading,
    model: Model,
    request: Request,
    output: Path | None,
    scheduler: Any,
) -> Tally:
    """Write a folder with a file for each piece, or join those if `output` is named like one file."""
    if output is None:
        raise OptionError("With --scheduler the workers write the scores. Name a folder for them with -o.")
    is_parquet = other_format(output) == PARQUET
    is_file = not is_parquet and (other_format(output) or extension(output) in _DELIMITED)
    if is_file:
        check_table_output(output, grove, data, *(file.path for file in data_files(data)))
    else:
        check_folder_output(output, grove, data)
    suffix = ".parquet" if is_file or is_parquet else None
    with scratch_beside(output) as scratch:
        with connected(scheduler) as client:
            parts, tally = _write_parts(data, reading, client, model, request, scratch, suffix)
        if is_file:
            _join(parts, output)
        else:
            put_in_place(parts, output, scratch)
    return tally


def _join(parts: list[Path], output: Path) -> None:
    with table_writer(output) as writer:
        for block in (block for part in parts for block in open_blocks(part)):
            writer.write({name: block.copied(position) for position, name in enumerate(block.names)})


def _write_parts(
    data: Path,
    reading: Reading,
    client: Any,
    model: Model,
    request: Request,
    folder: Path,
    suffix: str | None,
) -> tuple[list[Path], Tally]:
    """Write a file of scores for each piece. With no `suffix`, they are Parquet if the first piece is."""
    heading, bundles = opened_pieces(data, reading, client)
    suffix = suffix or (".parquet" if other_format(bundles[0][0].file.path) == PARQUET else ".csv")
    counts = placed(bundles, client).map(partial(_row_count, heading.names))
    paths = [folder / part_name(number, len(counts), suffix) for number in range(len(counts))]
    places = zip(accumulate(counts, initial=0), paths, strict=False)
    parts = [[_Part(piece, *next(places)) for piece in bundle] for bundle in bundles]
    return paths, placed(parts, client).merged(partial(_write_part, heading.names, model, request), _merged)


def _on_table(work: Callable[[Table], Result], names: Sequence[str], piece: Any) -> Result:
    return work(piece.read(names))


def _row_count(names: Sequence[str], piece: Any) -> int:
    return piece.row_count or piece.read(names).row_count


def _write_part(names: Sequence[str], model: Model, request: Request, part: _Part) -> Tally:
    if not os.access(part.path.parent, os.W_OK):
        raise OptionError(
            f"A worker cannot write in {quoted(part.path.parent, 200)}. -o must lie on a file system "
            "that every worker has under the same path, and the workers must run as the same user."
        )
    with table_writer(part.path) as writer:
        return write_scores([part.piece.read(names)], model, writer, request, part.first_row)


def _merged(first: Tally, second: Tally) -> Tally:
    both = copy.deepcopy(first)
    both.take_in(second)
    return both
