"""Reading a request's offset, exposure and trials. A model with none never comes here."""

import math
from collections.abc import Sequence

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.errors import quoted
from gpsserve.model.model import Model
from gpsserve.model.records import Records
from gpsserve.model.roles import faults, shares
from gpsserve.model.values import Value, spell_number
from gpsserve.serving.core.scored import note_late_errors, without
from gpsserve.serving.core.values import Column, as_column, number_reader, read_numbers


class RoleReader:
    """It takes what follows the inputs in a `Layout`: the offsets, and then any target and trials."""

    def __init__(self, model: Model) -> None:
        self._target, self._codes = model.target, model.missing_codes
        self._columns = model.target.roles
        self._readers = [number_reader(column, self._codes) for column in self._columns.values()]
        self.offset_count = len(model.target.offsets)

    def of_row(self, values: Sequence[Value]) -> list[float]:
        """Give a number for each role."""
        own = [*values[: self.offset_count], *values[self.offset_count + 1 :]]
        numbers = [read(value) for read, value in zip(self._readers, own, strict=False)]
        return numbers + [math.nan] * (len(self._readers) - len(numbers))

    def of_rows(self, rows: list[list[float]]) -> dict[str, Floats]:
        return dict(zip(self._columns, np.array(rows).reshape(-1, len(self._columns)).T, strict=True))

    def of_columns(self, columns: Sequence[Column | bytes], errors: dict[int, str]) -> dict[str, Floats]:
        own = [*columns[: self.offset_count], *columns[self.offset_count + 1 :]]
        return {
            role: read_numbers(as_column(column), read, self._codes, errors)
            for role, read, column in zip(self._columns, self._readers, own, strict=False)
        }

    def checked(self, records: Records, errors: dict[int, str]) -> Records:
        """Move the records with impossible values to `errors`, and turn successes into shares."""
        found: dict[int, str] = {}
        for role, at, reason in faults(records.roles, records.observed):
            values = records.observed if role is None else records.roles[role]
            assert values is not None
            column = self._target.name if role is None else self._columns[role]
            found.setdefault(
                at,
                f"{quoted(column)} has {quoted(spell_number(values.item(at)))}, {reason}. "
                "Correct it, or send a missing value.",
            )
        if found:
            note_late_errors(errors, found, records.numbers.shape[1])
            records = without(records, list(found))
        if records.observed is None or "trials" not in records.roles:
            return records
        return records._replace(observed=shares(records.observed, records.roles["trials"]))
