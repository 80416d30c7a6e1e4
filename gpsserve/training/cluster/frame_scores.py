"""Scores in Python for data in pieces: lazily for a Dask frame, and otherwise gathered here."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gpsserve.arrays import Floats
from gpsserve.errors import OptionError
from gpsserve.model.model import Model
from gpsserve.tables.folders.pieces import Reading
from gpsserve.tables.frames import FrameTable
from gpsserve.tables.records import read_records, score_records
from gpsserve.tables.role_columns import Given
from gpsserve.tables.scores import score_table
from gpsserve.tables.table import Table
from gpsserve.training.cluster.connecting import connected, is_dask_frame
from gpsserve.training.cluster.scoring import for_each_table

_Scorer = Callable[[Table], pd.DataFrame]


def predict_pieces(model: Model, data: Any, scheduler: Any, reading: Reading, given: Given) -> Any:
    _refuse_vectors(given)
    if scheduler is None and is_dask_frame(data):
        return _lazily(partial(_response_frame, model, given), data)["RESPONSE"]
    with connected(scheduler) as client:
        return np.concatenate(for_each_table(partial(_response, model, given), data, reading, client))


def score_pieces(
    model: Model, data: Any, scheduler: Any, reading: Reading, given: Given, target: str | None, explain: int
) -> Any:
    _refuse_vectors(given)
    scorer = partial(score_table, model=model, target=target, explain=explain, given=given)
    if scheduler is None and is_dask_frame(data):
        scores = _lazily(scorer, data)
        return scores.assign(CASEID=scores["CASEID"].clip(upper=1).cumsum())
    with connected(scheduler) as client:
        frames = for_each_table(scorer, data, reading, client)
    filled = [frame for frame in frames if len(frame)] or frames[:1]
    scores = pd.concat(filled, ignore_index=not is_dask_frame(data))
    return scores.assign(CASEID=np.arange(1, len(scores) + 1))


def _refuse_vectors(given: Given) -> None:
    for role in (role for role, value in given.items() if not np.isscalar(value)):
        raise OptionError(
            f"With a folder, a Dask frame or a scheduler, {role}= must be a column's name or one number."
        )


def _response(model: Model, given: Given, table: Table) -> Floats:
    return score_records(table, model, read_records(table, model, None, given)).response


def _response_frame(model: Model, given: Given, table: Table) -> pd.DataFrame:
    return pd.DataFrame({"RESPONSE": _response(model, given, table)}, table.index)


def _lazily(scorer: _Scorer, frame: Any) -> Any:
    """Scoring no rows finds an absent column at once. The types must suit any partition, gaps and all."""
    from dask.dataframe.dispatch import make_meta

    empty = scorer(FrameTable(make_meta(frame), "the frame"))
    types = {name: {"O": "string", "i": "Int64"}.get(kind.kind, kind) for name, kind in empty.dtypes.items()}
    types |= {name: np.int64 for name in ("CASEID", "UNSEEN") if name in types}
    return frame.map_partitions(_Partitions(scorer, types), meta=empty.astype(types))


class _Partitions:
    def __init__(self, scorer: _Scorer, types: dict[Any, Any]) -> None:
        self._scorer, self._types = scorer, types

    def __call__(self, partition: pd.DataFrame, partition_info: Any = None) -> pd.DataFrame:
        source = f"partition {partition_info['number']} of the frame" if partition_info else "the frame"
        return self._scorer(FrameTable(partition, source)).astype(self._types)
