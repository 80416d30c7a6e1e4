"""Reading the columns that a model needs. The model says what each holds, so nothing is inferred."""

import math
from collections.abc import Iterable

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.errors import DataError, quoted
from gpsserve.model.inputs import MISSING, UNSEEN, Levels, Target
from gpsserve.model.model import Model
from gpsserve.model.records import Records, Scores
from gpsserve.model.sparse import Numbers, SparseNumbers
from gpsserve.model.sums import Overflow
from gpsserve.model.values import level_number, level_text
from gpsserve.tables.coded import without_codes
from gpsserve.tables.role_columns import Given, Place, with_roles
from gpsserve.tables.table import Labels, Table


def read_records(
    table: Table, model: Model, target: str | Table | None = None, given: Given | None = None
) -> Records:
    """`target` names the column of observed values, or is a table of only those. Without it none are read."""
    table = without_codes(table, model.missing_codes)
    names = model.number_names
    positions = table.columns.require(
        [*names, *(item.name for item in model.categories)] if model.categories else names
    )
    levels = np.empty((len(model.categories), table.row_count), np.int32)
    numbers = _read_numbers(table, positions[: len(names)])
    for row, item in enumerate(model.categories):
        levels[row] = read_levels(table, positions[len(names) + row], item.levels)
    observed = None
    if isinstance(target, Table):
        observed = Place(without_codes(target, model.missing_codes), 0)
    elif target is not None:
        observed = Place(table, *table.columns.require([target]))
    values = observed and read_observed(observed.table, model.target, observed.table.names[observed.position])
    records = Records(numbers, levels, values)
    return with_roles(records, table, model, observed, given or {}) if model.target.roles else records


def _read_numbers(table: Table, positions: list[int]) -> Numbers:
    matrix = table.sparse_numbers(positions)
    if matrix is None:
        return table.numbers(positions).astype(np.float64, copy=False)
    values = matrix.data.astype(np.float64, copy=False)
    return SparseNumbers(matrix.indptr.astype(np.intp), matrix.indices, values, len(positions))


def score_records(table: Table, model: Model, records: Records) -> Scores:
    """Score the records that were read from `table`, which names any that is too large."""
    try:
        return model.score(records)
    except Overflow as overflow:
        row = next(iter(overflow.culprits))
        raise DataError(overflow.message(row, table.place(row))) from None


def read_levels(table: Table, position: int, levels: Levels) -> Ints:
    labels = _labels(table, position, levels)
    return _level_codes(labels, levels)[labels.codes]


def observed_column(table: Table, target: Target, inputs: Iterable[str] = ()) -> str | None:
    """Name the table's column for the target, if it has one that is not among the model's `inputs`."""
    position = table.columns.find(target.name)
    return None if position is None or table.names[position] in inputs else table.names[position]


def scorable_target(table: Table, model: Model, given: Given | None = None) -> str | None:
    """Name the target's column, if the table has all that an observed value needs."""
    trials = model.target.trials
    if trials is not None and "trials" not in (given or {}) and table.columns.find(trials) is None:
        return None
    return observed_column(table, model.target, model.columns)


def read_observed(table: Table, target: Target, column: str | None = None) -> Floats | None:
    """Read `column`, which must exist, or else the target's own column if the table has it."""
    name = observed_column(table, target) if column is None else column
    if name is None:
        return None
    (position,) = table.columns.require([name])
    if target.classes is None:
        return table.numbers([position])[0].astype(np.float64)
    labels = _labels(table, position, target.classes)
    codes = _level_codes(labels, target.classes)
    for code in np.flatnonzero(codes == UNSEEN).tolist():
        number = level_number(labels.values[code])
        if number is not None and math.isnan(number):  # such as NA, which is not a class here
            codes[code] = MISSING
    if (codes == UNSEEN).any():
        row = int(np.argmax(codes[labels.codes] == UNSEEN))
        first, second = (quoted(level.name) for level in target.classes.items)
        advice = f"which is neither {first} nor {second}. Correct it, or leave it empty if it is unknown."
        raise table.fault(position, row, level_text(labels.values[labels.codes[row]]), advice)
    return np.where(codes == MISSING, np.nan, codes)[labels.codes]


def _labels(table: Table, position: int, levels: Levels) -> Labels:
    return table.number_labels(position) if levels.numeric else table.labels(position)


def _level_codes(labels: Labels, levels: Levels) -> Ints:
    return np.array([levels.code(value) for value in labels.values], np.int32)
