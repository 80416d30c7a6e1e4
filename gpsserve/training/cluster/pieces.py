"""Cutting files or a Dask frame into pieces, and placing those on a cluster or in this process."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gpsserve.errors import OptionError
from gpsserve.files import is_standard_stream
from gpsserve.tables.folders.aligned import AlignedTable, heading
from gpsserve.tables.folders.pieces import Reading, Survey, survey
from gpsserve.tables.sources import open_table
from gpsserve.training.cluster.connecting import is_dask_frame
from gpsserve.training.shards import LocalShards, Shards

_FILES_A_TASK = 16


class FramePiece(NamedTuple):
    frame: Any
    source: str

    def read(self, names: Sequence[str]) -> AlignedTable:
        table = open_table(self.frame)
        table.source = self.source
        return AlignedTable(table, names, {})


def opened_pieces(data: Any, reading: Reading, client: Any) -> Survey:
    """Every piece has a method `read`, which takes the names of the columns. A frame's are delayed."""
    if is_dask_frame(data):
        import dask

        pieces: list[Any] = [
            dask.delayed(FramePiece)(partition, f"partition {number} of the frame")
            for number, partition in enumerate(data.to_delayed())
        ]
        names = [str(name).strip() for name in data.columns]
        return Survey(heading(names, "the frame"), [[piece] for piece in pieces])
    if not isinstance(data, str | os.PathLike) or is_standard_stream(data):
        raise OptionError(
            "With a scheduler or a folder, the data and any test file must each be a file, a folder or a "
            "Dask frame. Save data that is in memory as Parquet, or give it to dask.dataframe.from_pandas."
        )
    if client is None:
        return survey(data, reading)

    def on_workers(work: Callable[[Any], Any], files: Sequence[Any]) -> list[Any]:
        length = min(_FILES_A_TASK, 1 + len(files) // _FILES_A_TASK**2)
        return placed([files[at : at + length] for at in range(0, len(files), length)], client).map(work)

    return survey(Path(data).absolute(), reading, on_workers)


def placed(bundles: Sequence[Sequence[Any]], client: Any, are_delayed: bool = False) -> Shards[Any]:
    if client is None:
        return LocalShards(bundles)
    from gpsserve.training.cluster.dask_shards import computed, spread

    return (computed if are_delayed else spread)(client, bundles)
