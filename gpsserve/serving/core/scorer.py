"""One selected model, ready for requests. A bad record gets its own error, and the rest are scored."""

import math
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.errors import DataError
from gpsserve.limits import MOST_REASON_BYTES_IN_A_CALL, MOST_RECORDS_IN_A_CALL
from gpsserve.model.inputs import MISSING
from gpsserve.model.model import Model
from gpsserve.model.records import Records
from gpsserve.model.sparse import Numbers, SparseNumbers, missing_counts
from gpsserve.model.sums import Overflow
from gpsserve.model.values import Value
from gpsserve.serving.core.counts import Counts
from gpsserve.serving.core.faults import OverLimit
from gpsserve.serving.core.layouts import Layouts
from gpsserve.serving.core.roles import RoleReader
from gpsserve.serving.core.scored import Scored, note_error, note_late_errors, spread, without
from gpsserve.serving.core.values import (
    DOUBLES,
    Column,
    Reader,
    as_column,
    level_reader,
    number_reader,
    read_column,
    read_numbers,
    target_reader,
)

Row = TypeVar("Row", bound=Iterable[str])

_REASON_BYTES = 16  # in a reply, apart from any name


class Scorer:
    def __init__(self, grove: str, model: Model, counts: Counts, predictors: Sequence[str] = ()) -> None:
        self.grove = grove
        self.model = model
        self.predictors = predictors  # all that training was offered
        self.fingerprint = model.fingerprint
        # For the protocols: what they work out once for each model.
        self.kept: dict[str, Any] = {}
        self._counts = counts
        self._layouts = Layouts(
            [item.name for item in model.numbers] + [item.name for item in model.categories],
            model.target,
        )
        self.number_readers = [number_reader(item.name, model.missing_codes) for item in model.numbers]
        self.level_readers = [level_reader(item.levels, model.missing_codes) for item in model.categories]
        self.target_reader = target_reader(model.target, model.missing_codes)
        self.role_reader = RoleReader(model) if model.target.roles else None
        self.offset_count = len(model.target.offsets)
        self._filled_numbers = np.array([item.fill is not None for item in model.numbers], bool)
        self._filled_levels = np.array([item.fill is not None for item in model.categories], bool)

    def check_reasons(self, count: int, explain: int, named: bool) -> None:
        """Refuse, before any work, a reply too large. Where `named`, each reason repeats its input's name."""
        inputs = self.model.inputs
        longest = max((len(item.name.encode()) for item in inputs), default=0) if named else 0
        record_bytes = min(explain, len(inputs)) * (_REASON_BYTES + longest)
        if count * record_bytes > MOST_REASON_BYTES_IN_A_CALL:
            raise OverLimit(
                f"The reasons for {count:,} records could pass the limit of "
                f"{MOST_REASON_BYTES_IN_A_CALL >> 20} MiB. Ask for fewer, or send at most "
                f"{MOST_REASON_BYTES_IN_A_CALL // record_bytes:,} records in a call."
            )

    def score_rows(
        self, rows: Iterable[Row], pick: Callable[[Row, list[str]], list[Any]], explain: int = 0
    ) -> Scored:
        """Score the good records only. A row yields its names, and `pick` gives the values of some."""
        number_count, input_count = len(self.number_readers), len(self.model.inputs)
        numbers, levels = (
            array("d"),
            array("i"),
        )  # packed as they come, as many small objects fragment the heap
        observed: list[float] = []
        errors: dict[int, str] = {}
        has_target = has_gaps = False
        role_reader, target = self.role_reader, input_count + self.offset_count
        roles: list[list[float]] = []
        for record, row in enumerate(rows):
            try:
                values = pick(row, self._layouts.find(tuple(row), "this record").names)
                own_numbers = values[:number_count]
                if not _all_finite(own_numbers):
                    has_gaps = True
                    own_numbers = _read_each(self.number_readers, own_numbers)
                own_observed = self.target_reader(values[target]) if len(values) > target else math.nan
                if role_reader:
                    roles.append(role_reader.of_row(values[input_count:]))
            except DataError as error:
                note_error(errors, record, error)
                continue
            observed.append(own_observed)
            has_target |= len(values) > target
            numbers.fromlist(own_numbers)
            if self.level_readers:
                levels.fromlist(_read_each(self.level_readers, values[number_count:input_count]))
        count = len(observed)
        records = Records(
            np.ndarray((number_count, count), np.float64, numbers, order="F"),
            np.ndarray((input_count - number_count, count), np.intc, levels, order="F"),
            np.array(observed, np.float64) if has_target else None,
            role_reader.of_rows(roles) if role_reader else {},
        )
        return self.score_good(records, errors, has_gaps, explain)

    def score_columns(
        self, names: tuple[str, ...], count: int, column_at: Callable[[int], Column | bytes], explain: int = 0
    ) -> Scored:
        """Score every record, a bad one as NaN.

        `column_at` is asked only for the columns in use. It may give one as the bytes of its DOUBLES.
        """
        check_record_count(count)
        columns = [column_at(position) for position in self._layouts.find(names, "the request").positions]
        number_count = len(self.number_readers)
        errors: dict[int, str] = {}
        rows = [
            column if isinstance(column, bytes) else _packed(column, read, errors)
            for read, column in zip(self.number_readers, columns, strict=False)
        ]
        # Joined as bytes: NumPy would let go of the interpreter for each row, and other threads would wake.
        numbers = np.frombuffer(bytearray().join(rows), DOUBLES).reshape(number_count, count)
        has_gaps = int(np.count_nonzero(np.isfinite(numbers))) < numbers.size
        if has_gaps:
            for row in np.flatnonzero(np.isinf(numbers).any(axis=1)).tolist():
                numbers[row] = read_column(Column(numbers[row]), self.number_readers[row], errors)
        return self.score_all(
            self.with_others(numbers, columns[number_count:], errors), errors, has_gaps, explain
        )

    def with_others(self, numbers: Numbers, columns: list[Column | bytes], errors: dict[int, str]) -> Records:
        """Read the categories, and what follows them in a layout."""
        levels = np.empty((len(self.level_readers), numbers.shape[1]), np.int32)
        for row, read in enumerate(self.level_readers):
            levels[row] = read_column(as_column(columns[row]), read, errors)
        target = len(levels) + self.offset_count
        observed = self._read_target(as_column(columns[target]), errors) if len(columns) > target else None
        roles = self.role_reader.of_columns(columns[len(levels) :], errors) if self.role_reader else {}
        return Records(numbers, levels, observed, roles)

    def _read_target(self, column: Column, errors: dict[int, str]) -> Floats:
        if self.model.target.classes:
            return read_column(column, self.target_reader, errors)
        return read_numbers(column, self.target_reader, self.model.missing_codes, errors)

    def score_all(self, records: Records, errors: dict[int, str], has_gaps: bool, explain: int) -> Scored:
        """Take and give an entry for every record, also for those in `errors`."""
        count = records.numbers.shape[1]
        scored = self.score_good(
            without(records, list(errors)) if errors else records, errors, has_gaps, explain
        )
        return spread(scored, count) if scored.errors else scored

    def score_good(self, records: Records, errors: dict[int, str], has_gaps: bool, explain: int) -> Scored:
        """Take and give entries only for the records that are not in `errors`, which can grow."""
        if (codes := self.model.missing_codes).numbers:  # finite numbers have skipped their readers
            if isinstance(numbers := records.numbers, SparseNumbers):
                records = records._replace(
                    numbers=replace(numbers, values=codes.blanked_numbers(numbers.values))
                )
            else:
                records = records._replace(numbers=codes.blanked_numbers(numbers))
            has_gaps = True
        if self.role_reader:
            records = self.role_reader.checked(records, errors)
        try:
            scores = self.model.score(records)
        except Overflow as overflow:
            late = {at: overflow.message(at, "this record") for at in overflow.culprits}
            note_late_errors(errors, late, records.numbers.shape[1])
            records = without(records, list(overflow.culprits))
            scores = self.model.score(records)
        add, grove = self._counts.add, self.grove
        add(("records", grove), len(scores.response))
        if errors:
            add(("record_errors", grove), len(errors))
        if has_gaps:
            add(("filled", grove), int(missing_counts(records.numbers)[self._filled_numbers].sum()))
        if scores.unseen is not None and records.levels.min(initial=0) < 0:
            add(("filled", grove), int(np.count_nonzero(records.levels[self._filled_levels] == MISSING)))
            add(("unseen", grove), int(scores.unseen.sum()))
        return Scored(scores, records.observed, errors, self.model.explain(records, scores, explain))


def check_record_count(count: int) -> None:
    if count > MOST_RECORDS_IN_A_CALL:
        raise OverLimit(
            f"The request has {count:,} records, and the limit is {MOST_RECORDS_IN_A_CALL:,}. Split it."
        )


def _packed(column: Column, read: Reader, errors: dict[int, str]) -> bytes:
    values = column.values
    if column.codes is not None or not isinstance(values, np.ndarray):
        values = read_column(column, read, errors)
    return values.astype(DOUBLES, copy=False).tobytes()


def _all_finite(values: list[Any]) -> bool:
    try:
        return math.isfinite(sum(values))
    except TypeError:
        return False


def _read_each(readers: list[Reader], values: list[Value]) -> list[Any]:
    return [read(value) for read, value in zip(readers, values, strict=True)]
