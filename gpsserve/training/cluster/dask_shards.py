"""Shards on Dask's workers.

Each bundle of pieces is the result of a task. So Dask spills it to disk when memory runs short, and if its
worker dies, runs the tasks that made it again, from the reading of the file onwards.
"""

import itertools
import pickle
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any, TypeVar

import cloudpickle
import dask
import pyarrow as pa

from gpsserve.training.cluster.parcels import Parcel
from gpsserve.training.cluster.waiting import KEY_PREFIX, gathered
from gpsserve.training.shards import BRANCHES, Piece, Result, Shards
from gpsserve.training.threads import working_threads

Item = TypeVar("Item")

# Later work comes first, so that a bundle is taken as far as it can go while it is in memory.
_priorities = itertools.count()


class DaskShards(Shards[Piece]):
    def __init__(self, client: Any, bundles: Sequence[Any], count: int, homes: Sequence[str] = ()) -> None:
        """`bundles` are futures of parcels, and `homes` the workers that are to make them."""
        self._client, self._bundles, self._count, self._homes = client, bundles, count, homes

    def __len__(self) -> int:
        return self._count

    def map(self, work: Callable[[Piece], Result]) -> list[Result]:
        found = self._gathered(self._for_each_bundle(_mapped, self._sent(work)))
        return [result for results in found for result in results]

    def merged(self, work: Callable[[Piece], Result], combine: Callable[[Result, Result], Result]) -> Result:
        level = self._for_each_bundle(_folded, self._sent((work, combine)))
        while len(level) > 1:
            branches = [level[at : at + BRANCHES] for at in range(0, len(level), BRANCHES)]
            level = self._client.map(_combined, branches, combine=combine, **_settings("combine"))
            del branches  # or the workers would have to keep these results
        return self._gathered(level)[0]

    def derive(self, work: Callable[[Piece], Result]) -> Shards[Result]:
        derived = self._for_each_bundle(_mapped, self._sent(work))
        return DaskShards(self._client, derived, self._count, self._homes)

    def _sent(self, work: Any) -> Any:
        """Each worker fetches it once. Unlike scattered data, a task's result outlives its worker."""
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            return self._client.submit(_opened, cloudpickle.dumps(work), **_settings("work"))

    def _for_each_bundle(self, task: Callable[..., Parcel], work: Any) -> list[Any]:
        """Left to itself, Dask would often take the rows to the worker that has the work."""
        holders = self._client.who_has(self._bundles)
        self._homes = [
            home if home in (found := holders.get(bundle.key) or [home]) else found[0]
            for bundle, home in itertools.zip_longest(self._bundles, self._homes)
        ]
        return _submitted(self._client, task, self._bundles, self._homes, work=work)

    def _gathered(self, futures: list[Any]) -> list[Any]:
        return [parcel.value for parcel in gathered(self._client, futures)]


def spread(client: Any, bundles: Sequence[Sequence[Item]]) -> DaskShards[Item]:
    """Deal small things, such as the names of files, out to the workers' threads in turn."""
    threads = sorted(client.nthreads().items())
    turns = [worker for turn in range(max(n for _, n in threads)) for worker, n in threads if turn < n]
    homes = list(itertools.islice(itertools.cycle(turns), len(bundles)))
    futures = _submitted(client, _opened, [pickle.dumps(list(bundle), 5) for bundle in bundles], homes)
    return DaskShards(client, futures, sum(map(len, bundles)), homes)


def computed(client: Any, bundles: Sequence[Sequence[Any]]) -> DaskShards[Any]:
    """The pieces may hold Dask's delayed values, which are then computed where Dask sees fit."""
    futures = client.compute([dask.delayed(Parcel)(list(bundle)) for bundle in bundles])
    return DaskShards(client, futures, sum(map(len, bundles)))


def _submitted(
    client: Any, task: Callable[..., Parcel], items: Sequence[Any], homes: Sequence[str | None], **shared: Any
) -> list[Any]:
    places: dict[str | None, list[int]] = {}
    for place, home in enumerate(homes):
        places.setdefault(home, []).append(place)
    futures: dict[int, Any] = {}
    priority = next(_priorities)
    for home, own in places.items():
        where = {"workers": [home], "allow_other_workers": True} if home else {}
        settings = _settings(task.__name__.strip("_")) | where | {"priority": priority}
        futures.update(
            zip(own, client.map(task, [items[at] for at in own], **shared, **settings), strict=True)
        )
    return [futures[place] for place in range(len(items))]


def _settings(name: str) -> dict[str, Any]:
    return {"key": f"{KEY_PREFIX}{name}-{uuid.uuid4().hex}", "pure": False, "priority": next(_priorities)}


@contextmanager
def _working() -> Iterator[None]:
    """Dask already runs a task on each of the worker's threads, so BLAS gets none of its own.

    Arrow's own allocator would keep the memory of spilled tables, and so pause the worker for good.
    """
    pa.set_memory_pool(pa.system_memory_pool())
    with working_threads(1):
        yield


def _opened(pickled: bytes) -> Parcel:
    return Parcel(pickle.loads(pickled))


def _mapped(bundle: Parcel, work: Parcel) -> Parcel:
    with _working():
        return Parcel(list(map(work.value, bundle.value)))


def _folded(bundle: Parcel, work: Parcel) -> Parcel:
    on_piece, combine = work.value
    with _working():
        return Parcel(reduce(combine, map(on_piece, bundle.value)))


def _combined(branches: Sequence[Parcel], combine: Callable[[Any, Any], Any]) -> Parcel:
    return Parcel(reduce(combine, (branch.value for branch in branches)))
