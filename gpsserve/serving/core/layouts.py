"""Finding a model's columns among a request's names. Clients repeat their names, so answers are kept."""

from collections import Counter
from typing import NamedTuple

from gpsserve.errors import DataError, quoted
from gpsserve.limits import MOST_COLUMNS_IN_A_CALL
from gpsserve.model.inputs import Target
from gpsserve.model.names import ColumnNames
from gpsserve.serving.core.faults import OverLimit

_MOST_KEPT = 16
_MOST_CHARACTERS_KEPT = 1 << 18


class Layout(NamedTuple):
    """The model's numbers, categories and offsets, then the target and any trials if those are there."""

    positions: list[int]
    names: list[str]  # as the request spells them


class Layouts:
    def __init__(self, inputs: list[str], target: Target) -> None:
        self._inputs, self._target = inputs, target
        self._kept: dict[tuple[str, tuple[str, ...]], Layout | str] = {}

    def find(self, names: tuple[str, ...], source: str) -> Layout:
        found = self._kept.get((source, names))
        if found is None:
            found = self._match(names, source)
            if len(names) + sum(map(len, names)) <= _MOST_CHARACTERS_KEPT:
                if len(self._kept) >= _MOST_KEPT:
                    self._kept.clear()
                self._kept[source, names] = found
        if isinstance(found, str):
            raise DataError(found)
        return found

    def _match(self, names: tuple[str, ...], source: str) -> Layout | str:
        """Give the layout, or the reason that there is none."""
        check_column_count(len(names), source)
        if len(set(names)) < len(names):
            repeated = Counter(names).most_common(1)[0][0]
            return f"There are two columns named {quoted(repeated)} in {source}. Send only one."
        columns = ColumnNames(names, source)
        try:
            positions = columns.require(self._inputs)
            positions += [_offset(columns, *named, source) for named in self._target.offsets.items()]
            target = columns.find(self._target.name)
            trials = [] if self._target.trials is None else [columns.find(self._target.trials)]
        except DataError as error:
            return str(error)
        if target is not None and target not in positions and None not in trials:
            positions += [position for position in (target, *trials) if position is not None]
        return Layout(positions, [names[position] for position in positions])


def _offset(columns: ColumnNames, role: str, name: str, source: str) -> int:
    if (position := columns.find(name)) is None:
        raise DataError(
            f"The model needs the {role} of each record, and there is no column {quoted(name)} in {source}."
        )
    return position


def check_column_count(count: int, source: str) -> None:
    if count > MOST_COLUMNS_IN_A_CALL:
        raise OverLimit(
            f"There are {count:,} columns in {source}, and the limit is {MOST_COLUMNS_IN_A_CALL:,}. "
            "Send only the model's inputs."
        )
