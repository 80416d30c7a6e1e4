"""The groves in service, by name. A request takes one model and keeps it, whatever is reloaded meanwhile."""

from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any

from gpsserve.errors import SelectionError, listed, quoted
from gpsserve.grove.grove import Grove
from gpsserve.grove.selection import Selector, select
from gpsserve.limits import MOST_CACHED_POINTS
from gpsserve.serving.core.counts import Counts
from gpsserve.serving.core.faults import NotFound, OtherFingerprint
from gpsserve.serving.core.scorer import Scorer

# A selector's fields as pairs of name and value: cheaper to make and to hash than a Selector.
Choice = tuple[tuple[str, Any], ...]


class ServedGrove:
    def __init__(self, name: str, grove: Grove, counts: Counts) -> None:
        self.name = name
        self.grove = grove
        # The cache does not refer back to this object, so a replaced grove is freed at once.
        self._select = lru_cache(MOST_CACHED_POINTS)(partial(_select, name, grove, counts))
        try:
            self.fingerprint = self._select(()).fingerprint
        except SelectionError:  # no point is optimal, but others can still be asked for
            self.fingerprint = ""

    def scorer(self, choice: Choice = (), pinned: str = "") -> Scorer:
        scorer = self._select(choice)
        if pinned and pinned != scorer.fingerprint:
            raise OtherFingerprint(
                f"The selected model of {quoted(self.name)} has the fingerprint {scorer.fingerprint}, "
                f"not {quoted(pinned)}. Check the selector, and whether the grove was replaced."
            )
        return scorer


def _select(name: str, grove: Grove, counts: Counts, choice: Choice) -> Scorer:
    return Scorer(name, select(grove, Selector(**dict(choice))).model(), counts, grove.preparation.predictors)


class Registry:
    def __init__(self, counts: Counts) -> None:
        self._counts = counts
        self.groves: Mapping[str, ServedGrove] = {}

    def replace(self, groves: Mapping[str, Grove]) -> None:
        """Make the new groves ready, then swap them all in at once."""
        kept = {name: served for name, served in self.groves.items() if served.grove is groves.get(name)}
        self.groves = {
            name: kept.get(name) or ServedGrove(name, groves[name], self._counts) for name in sorted(groves)
        }

    def find(self, name: str) -> ServedGrove:
        groves = self.groves
        if name not in groves:
            raise NotFound(f"There is no grove {quoted(name)}. This server has {listed(groves) or 'none'}.")
        return groves[name]
