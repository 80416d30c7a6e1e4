"""Finding the target, the weights and the columns that mark rows, each given by name or as a vector."""

from typing import Any

import numpy as np

from gpsserve.errors import OptionError, quoted
from gpsserve.model.values import level_text
from gpsserve.tables.sources import aligned_vector
from gpsserve.tables.table import Table
from gpsserve.training.options import Options
from gpsserve.training.preparation.columns import Column
from gpsserve.training.preparation.stacked import StackedTable
from gpsserve.training.sources import Sources


def role_columns(sources: Sources, target: Any, options: Options) -> tuple[dict[str, Column], list[int]]:
    """Also give the position of the column, if any, from which a target vector was computed."""
    table, is_whole = sources.table, sources.is_whole
    if target is None:
        raise OptionError("The target must be a column's name or a vector, not None.")
    given = {
        "target": target,
        "weight": options.weight,
        "offset": options.offset,
        "exposure": options.exposure,
        "trials": options.trials,
        "group": options.group,
        "fold-column": options.fold_column,
        "partition-column": options.partition_column,
    }
    columns, leaks = {}, []
    for role, value in given.items():
        if value is None:
            continue
        if np.isscalar(value):
            columns[role] = Column(table, *table.columns.require([str(value)]))
            continue
        if not is_whole:
            raise OptionError(
                f"With a folder, a Dask frame or a scheduler, --{role} must be a column's name, and not a "
                "vector. Add it to the data as a column."
            )
        vector = columns[role] = _vector(table, value, role)
        # pandas keeps a Series' name through arithmetic, so np.log(frame.price) is still called price.
        if (position := table.columns.find(vector.name)) is not None:
            namesake = Column(table, position)
            is_same = _texts(namesake) == _texts(vector)
            columns[role] = namesake if is_same else _vector(table, _unnamed(value), role)
            leaks += [position] if role == "target" and not is_same else []
    for role, column in columns.items():
        if role != "target" and column == columns["target"]:
            raise OptionError(f"{quoted(column.name)} cannot be both --target and --{role}.")
    return columns, leaks


def _vector(table: Table, values: Any, role: str) -> Column:
    if isinstance(table, StackedTable):
        raise OptionError(f"With --test-file, --{role} must be a column's name, and not a vector.")
    name = role
    while table.columns.find(name) is not None:
        name += "_"
    return Column(aligned_vector(values, name, table), 0)


def _texts(column: Column) -> list[str]:
    return np.array([level_text(value) for value in column.labels.values], object)[
        column.labels.codes
    ].tolist()


def _unnamed(values: Any) -> Any:
    return (values.iloc[:, 0] if values.ndim == 2 else values).rename(None)
