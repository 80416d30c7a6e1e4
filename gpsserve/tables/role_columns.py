"""Reading a model's offset, exposure and trials: from the table, or from what a caller gives beside it."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.errors import DataError, OptionError, quoted
from gpsserve.model.inputs import Target
from gpsserve.model.model import Model
from gpsserve.model.records import Records
from gpsserve.model.roles import ROLES, faults, shares
from gpsserve.model.values import spell_number
from gpsserve.tables.coded import without_codes
from gpsserve.tables.sources import aligned_vector
from gpsserve.tables.table import Table

# By role: another column's name, a vector, or one number for every record.
Given = Mapping[str, Any]


class Place(NamedTuple):
    table: Table
    position: int


def take_given(options: dict[str, Any], target: Target) -> dict[str, Any]:
    """Take the roles out of a caller's `options`."""
    taken = {role: options.pop(role, None) for role in ROLES}
    given = {role: value for role, value in taken.items() if value is not None}
    for role in given.keys() - target.roles.keys():
        raise OptionError(f"This model was trained with no {role}. Leave {role}= out.")
    return given


def with_roles(records: Records, table: Table, model: Model, observed: Place | None, given: Given) -> Records:
    """Add the roles to records from `table`. With trials, the successes at `observed` become shares."""
    needed = model.target.offsets if observed is None else model.target.roles
    places = {role: _place(table, role, given.get(role, column)) for role, column in needed.items()}
    roles: dict[str, Floats] = {
        role: without_codes(source, model.missing_codes).numbers([position])[0].astype(np.float64)
        for role, (source, position) in places.items()
    }
    for role, row, reason in faults(roles, records.observed):
        place, values = (observed, records.observed) if role is None else (places[role], roles[role])
        assert place is not None and values is not None
        advice = f"{reason}. Correct it, or leave it empty if it is missing."
        raise place.table.fault(place.position, row, spell_number(values.item(row)), advice)
    if records.observed is not None and "trials" in roles:
        records = records._replace(observed=shares(records.observed, roles["trials"]))
    return records._replace(roles=roles)


def _place(table: Table, role: str, source: Any) -> Place:
    if isinstance(source, str):
        if (position := table.columns.find(source)) is None:
            raise DataError(
                f"The model needs the {role} of each record, and there is no column {quoted(source)} in "
                f"{table.source}. Add it, or in Python give {role}= a vector or another column's name."
            )
        return Place(table, position)
    values = np.full(table.row_count, source) if isinstance(source, Real) else source
    return Place(aligned_vector(values, role, table), 0)
