"""Records that hold only their values that are not 0. A number that is absent is 0, and never missing."""

from array import array
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.errors import DataError, listed, quoted
from gpsserve.model.names import INDEX_PREFIX, ColumnNames, NumberedNames, folded, number_in
from gpsserve.model.records import Records
from gpsserve.model.sparse import SparseNumbers
from gpsserve.serving.core.layouts import Layouts, check_column_count
from gpsserve.serving.core.scored import Scored, note_error
from gpsserve.serving.core.scorer import Row, Scorer, check_record_count
from gpsserve.serving.core.values import Column, read_column

_UNUSED = -1
_SOURCE = "the request"


class SparseValues(NamedTuple):
    """`counts` splits the values among the records, and `columns` has each one's position in `names`."""

    names: list[str]
    counts: Ints
    columns: Ints
    values: Floats


class SparseScorer:
    """Each name has a slot: the model's numbers, then its categories, then the target."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer, self._model = scorer, (model := scorer.model)
        model.missing_codes.check_sparse(_SOURCE)
        self._names = [item.name for item in model.numbers] + [item.name for item in model.categories]
        self._slots = {model.target.name: len(self._names)} | {n: at for at, n in enumerate(self._names)}
        self._number_count = len(model.numbers)
        self._layouts = Layouts([item.name for item in model.categories], model.target)
        self._role_layouts = Layouts([], model.target)
        self._role_names = set(map(folded, model.target.roles.values()))

    def score_rows(
        self, rows: Iterable[Row], pick: Callable[[Row, list[str]], list[Any]], explain: int = 0
    ) -> Scored:
        """Take and give what `Scorer.score_rows` does."""
        starts, inputs, numbers, levels = array("q", [0]), array("q"), array("d"), array("i")
        scorer, number_count, target = self._scorer, self._number_count, len(self._names)
        observed: list[float] = []
        errors: dict[int, str] = {}
        has_target = False
        roles: list[list[float]] = []
        for record, row in enumerate(rows):
            try:
                given = self._used(list(row))
                values = dict(zip(given, pick(row, list(given.values())), strict=True))
                own = {at: scorer.number_readers[at](x) for at, x in values.items() if at < number_count}
                own_levels = self._levels(values)
                own_observed, has_own = scorer.target_reader(values.get(target)), target in values
                if scorer.role_reader:  # an absent exposure is an error, and never 0
                    beside = pick(row, self._role_layouts.find(tuple(row), "this record").names)
                    roles.append(scorer.role_reader.of_row(beside))
                    has_own = len(beside) > scorer.offset_count
            except DataError as error:
                note_error(errors, record, error)
                continue
            observed.append(own_observed)
            has_target |= has_own
            inputs.extend(own)
            numbers.extend(own.values())
            starts.append(len(inputs))
            levels.extend(own_levels)
        records = Records(
            SparseNumbers(np.array(starts), np.array(inputs), np.array(numbers), number_count),
            np.array(levels).reshape(len(observed), target - number_count).T,
            np.array(observed, np.float64) if has_target else None,
            scorer.role_reader.of_rows(roles) if scorer.role_reader else {},
        )
        return scorer.score_good(records, errors, True, explain)

    def score_columns(
        self,
        sparse: SparseValues,
        names: tuple[str, ...],
        column_at: Callable[[int], Column | bytes],
        explain: int = 0,
    ) -> Scored:
        """All but the numbers that predict are in columns, as in `Scorer.score_columns`."""
        count, number_count = len(sparse.counts), self._number_count
        check_record_count(count)
        used = self._used(sparse.names)
        if misplaced := [name for slot, name in used.items() if slot >= number_count]:
            raise DataError(
                f"Send {listed(misplaced)} in `columns`. Only numbers that predict can be sparse."
            )
        dense = [name for name in names if folded(name) not in self._role_names]
        if misplaced := [name for name in dense if 0 <= self._known_slot(name) < number_count]:
            raise DataError(f"Send {listed(misplaced)} in `sparse`, with the other numbers.")
        slot_of = {name: slot for slot, name in used.items()}
        slots = np.array([slot_of.get(name, _UNUSED) for name in sparse.names], np.intp)[sparse.columns]
        kept = slots != _UNUSED
        records, inputs = np.repeat(np.arange(count), sparse.counts)[kept], slots[kept]
        starts = np.searchsorted(records, np.arange(count + 1))
        numbers = SparseNumbers(starts, inputs, sparse.values[kept], number_count)

        errors = self._faults(numbers)
        columns = [column_at(position) for position in self._layouts.find(names, _SOURCE).positions]
        return self._scorer.score_all(
            self._scorer.with_others(numbers, columns, errors), errors, True, explain
        )

    def _faults(self, numbers: SparseNumbers) -> dict[int, str]:
        errors: dict[int, str] = {}
        for at in np.flatnonzero(np.isinf(numbers.values)).tolist():
            if (record := numbers.records.item(at)) not in errors:
                found: dict[int, str] = {}
                reader = self._scorer.number_readers[numbers.inputs[at]]
                read_column(Column(numbers.values[at : at + 1]), reader, found)
                errors[record] = found[0]
        cells = np.sort(numbers.records * self._number_count + numbers.inputs, kind="stable")
        repeats = np.unique(cells[1:][cells[1:] == cells[:-1]])
        for record, slot in (divmod(cell, self._number_count) for cell in repeats.tolist()):
            if record not in errors:
                errors[record] = f"{quoted(self._names[slot])} has two values in this record. Send only one."
        return errors

    def _levels(self, values: dict[int, Any]) -> list[Any]:
        """A category of numbers can be a sparse matrix's column, so it too is 0 where it is absent."""
        slots = list(enumerate(self._model.categories, self._number_count))
        if absent := [item.name for slot, item in slots if slot not in values and not item.levels.numeric]:
            raise DataError(f"This record lacks {listed(absent)}. Only a number can be left out for 0.")
        readers = self._scorer.level_readers
        return [read(values.get(slot, 0.0)) for read, (slot, _) in zip(readers, slots, strict=True)]

    def _used(self, names: list[str]) -> dict[int, str]:
        """Give the names that the model reads, by slot."""
        check_column_count(len(names), _SOURCE)
        used: dict[int, str] = {}
        for name in names:
            if (slot := self._known_slot(name)) == _UNUSED:
                self._check_offered(name)
            elif slot in used:
                raise DataError(f"{listed([used[slot], name])} name one column. Send only one.")
            else:
                used[slot] = name
        return used

    def _known_slot(self, name: str) -> int:
        if name in self._slots:
            return self._slots[name]
        position = self._offered.find(name)
        if position is not None:
            return self._slots.get(self._scorer.predictors[position], _UNUSED)
        return len(self._names) if folded(name) == folded(self._model.target.name) else _UNUSED

    def _check_offered(self, name: str) -> None:
        """A misspelt name would be scored as a 0, with nothing to show it."""
        predictors = self._scorer.predictors
        if isinstance(predictors, NumberedNames):
            number = number_in(folded(name).upper(), predictors.prefix)
            if number is not None and (number in predictors.span or predictors.prefix == INDEX_PREFIX):
                return
        if self._offered.find(name) is None and folded(name) not in self._role_names:
            raise DataError(
                f"Training had no predictor {quoted(name)}, and a sparse record may name no other. "
                f"It had {listed(predictors, 3)}."
            )

    @cached_property
    def _offered(self) -> ColumnNames:
        return ColumnNames(self._scorer.predictors, "the training data")
