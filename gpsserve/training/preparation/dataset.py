"""Giving a table's columns their roles, and keeping the rows that can be used."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.errors import DataError
from gpsserve.families.family import Family
from gpsserve.model.inputs import Target
from gpsserve.model.missing_codes import MissingCodes, missing_codes
from gpsserve.tables.coded import without_codes
from gpsserve.tables.conditions import matching_rows
from gpsserve.tables.hidden_rows import hiding
from gpsserve.tables.table import Table
from gpsserve.training.option_checks import check_against_family
from gpsserve.training.options import Options
from gpsserve.training.preparation.columns import Column
from gpsserve.training.preparation.marks import LEARN, TEST, Marks, read_marks
from gpsserve.training.preparation.predictors import Predictors, read_predictors
from gpsserve.training.preparation.roles import role_columns
from gpsserve.training.preparation.stacked import StackedTable
from gpsserve.training.preparation.target import read_outcome, read_weights


@dataclass(frozen=True)
class Dataset:
    """`predictors` holds every row of the table; the other arrays only the kept `rows`."""

    target: Target
    family: Family
    role_names: dict[str, str]  # from option to column
    rows: Ints
    observed: Floats
    weights: Floats
    marks: Marks
    predictors: Predictors
    dropped_rows: dict[str, int]  # by reason
    gaps: dict[str, int]  # under `--missing drop`, the rows that miss each predictor
    missing_codes: MissingCodes


def read_dataset(table: Table, test_table: Table | None, target: Any, options: Options) -> Dataset:
    if not table.row_count:
        raise DataError(f"There are no records in {table.source}, only column names.")
    roles = np.full(table.row_count, LEARN)
    if test_table is not None:
        table, roles = StackedTable(table, test_table), np.append(roles, np.full(test_table.row_count, TEST))
    columns, leaks = role_columns(table, target, options)
    codes = missing_codes(options.missing_code, keep_case=options.case == "keep")
    table = without_codes(table, codes)
    chosen = matching_rows(table, options.where, keep_case=options.case == "keep")
    table = hiding(table, ~chosen)
    # The columns that mark rows are read as they are: customer 999 is a group like any other.
    for role in columns.keys() & {"target", "weight"}:
        columns[role] = Column(
            hiding(without_codes(columns[role].table, codes), ~chosen), columns[role].position
        )
    weights = read_weights(columns["weight"], chosen) if "weight" in columns else chosen.astype(np.float64)
    marks = read_marks(columns, roles, weights > 0)
    # What test and holdout rows hold must settle nothing, not even a column's kind or the event.
    deciding = (weights > 0) & (marks.roles == LEARN)
    weights /= weights[deciding].max(initial=0.0) or 1.0
    outcome = read_outcome(columns["target"], weights, deciding, options)
    check_against_family(options, outcome.family, outcome.target)
    usable = (weights > 0) & ~np.isnan(outcome.observed)
    predictors = read_predictors(table, columns, leaks, weights * usable, marks.roles == LEARN, options)

    reasons = {
        "outside --where": ~chosen,
        "with no target": np.isnan(outcome.observed),
        "of weight 0": weights == 0,
    }
    gaps = {}
    if options.missing == "drop":
        incomplete = np.zeros(table.row_count, bool)
        for name, missing in predictors.gaps(np.flatnonzero(usable & deciding), options.case):
            gaps[name] = int(np.count_nonzero(missing & usable))
            incomplete |= missing
        reasons["with a missing predictor"] = incomplete
    rows, dropped_rows = _keep_rows(reasons)
    return Dataset(
        target=outcome.target,
        family=outcome.family,
        role_names={role: column.name for role, column in columns.items()},
        rows=rows,
        observed=outcome.observed[rows],
        weights=weights[rows],
        marks=marks.of(rows),
        predictors=predictors,
        dropped_rows=dropped_rows,
        gaps={name: count for name, count in gaps.items() if count},
        missing_codes=codes,
    )


def _keep_rows(reasons: dict[str, Bools]) -> tuple[Ints, dict[str, int]]:
    dropped: Any = False
    counts = {}
    for reason, marked in reasons.items():
        if count := int(np.count_nonzero(marked & np.logical_not(dropped))):
            counts[reason] = count
        dropped = dropped | marked
    rows = np.flatnonzero(~dropped)
    if len(rows) < 2:
        causes = ", ".join(f"{count:,} {reason}" for reason, count in counts.items())
        raise DataError(
            f"Fewer than two rows are left to learn from, after dropping {causes}. "
            "Leave out --missing drop, or --exclude the columns with many missing values."
        )
    return rows, counts
