"""The groups of `--group` across shards. This is the one list that grows with the data: an entry a group."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpsserve.arrays import Ints

Keys = NDArray[np.uint64]


class Groups(NamedTuple):
    """In order of first appearance, each with the least and the greatest mark among its rows."""

    keys: Keys
    lows: NDArray[Any]
    highs: NDArray[Any]

    def places(self, keys: Keys) -> Ints:
        order = self.keys.argsort()
        return order[np.searchsorted(self.keys, keys, sorter=order)]


def groups_of(keys: Keys, marks: NDArray[Any]) -> Groups:
    return _united(Groups(keys, marks, marks))


def merged_groups(first: Groups, second: Groups) -> Groups:
    return _united(Groups(*map(np.concatenate, zip(first, second, strict=True))))


def _united(rows: Groups) -> Groups:
    if not len(rows.keys):
        return rows
    order = rows.keys.argsort(kind="stable")
    keys = rows.keys[order]
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    lows, highs = (
        np.minimum.reduceat(rows.lows[order], starts),
        np.maximum.reduceat(rows.highs[order], starts),
    )
    appearance = order[starts].argsort()
    return Groups(keys[starts][appearance], lows[appearance], highs[appearance])
