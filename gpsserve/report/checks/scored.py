"""Scoring the records that a model is checked on, keeping only what the checks need."""

import inspect
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpsserve.arrays import Floats, Ints
from gpsserve.errors import DataError, OptionError, quoted
from gpsserve.grove.grove import Point
from gpsserve.model.inputs import Input, NumberInput
from gpsserve.model.model import Model
from gpsserve.model.records import Records, Scores
from gpsserve.model.roles import ROLES
from gpsserve.model.sparse import SparseNumbers
from gpsserve.tables.coded import without_codes
from gpsserve.tables.conditions import matching_rows
from gpsserve.tables.data_files import open_blocks
from gpsserve.tables.records import read_records, score_records
from gpsserve.tables.role_columns import Given, take_given
from gpsserve.tables.score_file import Request, _observed, _tells_case_apart, _weights
from gpsserve.tables.sources import aligned_vector, open_table
from gpsserve.tables.table import FileTable, Table
from gpsserve.tables.tally import Tally

MOST_INPUTS = 12


@dataclass(frozen=True)
class Data:
    """A file, frame or matrix, with the options of `score`. Beside the last two, columns may be vectors."""

    source: Any
    target: Any = None
    weight: Any = None
    where: Sequence[str] = ()
    reading: Mapping[str, Any] = field(default_factory=dict)
    given: Given = field(default_factory=dict)

    @property
    def file(self) -> str | None:
        return os.fspath(self.source) if isinstance(self.source, str | os.PathLike) else None

    @property
    def name(self) -> str:
        return {None: "the given records", "-": "standard input"}.get(self.file) or Path(self.source).name


def described_data(
    source: Any,
    *,
    target: Any = None,
    weight: Any = None,
    where: str | Sequence[str] | None = None,
    **reading: Any,
) -> Data | None:
    given = {role: value for role in ROLES if (value := reading.pop(role, None)) is not None}
    for name in reading.keys() - inspect.signature(open_table).parameters.keys():
        raise OptionError(f"There is no option {quoted(name)}. docs/python.md lists the options.")
    if source is not None:
        return Data(
            source, target, weight, [where] if isinstance(where, str) else where or (), reading, given
        )
    for name, value in {
        "target": target,
        "weight": weight,
        "where": where or None,
        **reading,
        **given,
    }.items():
        if value is not None:
            raise OptionError(
                f"--{name.replace('_', '-')} describes the data to check the model on. "
                "Give --data too, or leave it out."
            )
    return None


@dataclass(frozen=True)
class Scored:
    """The records with a score, a positive weight and exposure and, unless none has one, a target."""

    model: Model
    tally: Tally
    case_ids: Ints
    response: Floats
    linear: Floats  # ranks records whose probabilities round to the same number
    observed: Floats  # all NaN where `has_target` is false
    weights: Floats
    sizes: Floats  # the exposures or the trials, or else 1
    inputs: list[tuple[Input, NDArray[Any]]]  # the main ones, with their raw numbers or level codes
    without_target: int
    without_weight: int
    without_exposure: int

    @property
    def unit(self) -> str:
        """Name what `per_unit` weights by."""
        target = self.model.target
        if target.exposure is not None:
            return "exposure"
        return "trials" if target.trials is not None and self.has_target else "records"

    @cached_property
    def per_unit(self) -> "Scored":
        """Give rates weighted by their exposure, or shares weighted by their trials."""
        if self.unit == "records":
            return self
        divisor = self.sizes if self.unit == "exposure" else 1.0
        weights = self.weights * (self.sizes / self.sizes.max())
        return replace(
            self, response=self.response / divisor, observed=self.observed / divisor, weights=weights
        )

    @property
    def has_target(self) -> bool:
        return not np.isnan(self.observed[0])

    @property
    def residuals(self) -> Floats:
        return self.response - self.observed


def main_inputs(point: Point, model: Model) -> list[Input]:
    """Rank inputs by the root of the sum of their terms' squared importances."""
    weight: Counter[str] = Counter()
    for term, importance in zip(model.terms, point.importances(), strict=True):
        weight.update(dict.fromkeys((factor.input for factor in term), importance**2))
    inputs = {item.name: item for item in model.inputs}
    return [inputs[name] for name, _ in weight.most_common(MOST_INPUTS)]


def score_data(point: Point, data: Data) -> Scored:
    model, tally, parts = point.model(), Tally(), []
    main = main_inputs(point, model)
    for number, block in enumerate(_blocks(point, data)):
        if number == 0:
            tally.notes += block.notes
        rows, records, scores, weights = _score(block, model, data)
        observed = np.full(len(rows), np.nan) if records.observed is None else records.observed
        linear = scores.response if scores.link is None else scores.link
        case_ids = rows + tally.records + tally.passed_over + 1
        kept = [_raw_values(item, model, records) for item in main]
        sizes = records.roles.get("exposure", records.roles.get("trials", np.ones(len(rows))))
        parts.append([case_ids, scores.response, linear, observed, weights, sizes, *kept])
        tally.add(model, records, scores, weights)
        tally.passed_over += block.row_count - len(rows)
    return _usable(model, tally, main, parts, data)


def _raw_values(item: Input, model: Model, records: Records) -> NDArray[Any]:
    """Give a copy, as a view would keep the whole block in memory."""
    if isinstance(item, NumberInput):
        row = model.numbers.index(item)
        if isinstance(records.numbers, SparseNumbers):
            return records.numbers.dense(np.where(np.arange(len(model.numbers)) == row, 0, -1))[0].copy()
        return records.numbers[row].copy()
    return records.levels[model.categories.index(item)].copy()


def _blocks(point: Point, data: Data) -> Iterable[Table]:
    names = point.grove.preparation.predictors
    if data.file is None or any(map(_is_vector, [data.target, data.weight, *data.given.values()])):
        if data.where:
            raise OptionError("`where` is for a file with its own target and weight. Choose the rows first.")
        return [open_table(data.source, matrix_names=names, **data.reading)]
    return open_blocks(data.file, matrix_names=names, **data.reading)


def _is_vector(column: Any) -> bool:
    return not isinstance(column, str | None)


def _score(block: Table, model: Model, data: Data) -> tuple[Ints, Records, Scores, Floats]:
    """Give the rows that meet the conditions, with their records, scores and weights."""
    blanked = without_codes(block, model.missing_codes) if data.where else block
    rows = np.flatnonzero(matching_rows(blanked, data.where, keep_case=_tells_case_apart(model)))
    if len(rows) < block.row_count and isinstance(block, FileTable):
        block = block.only(rows)
    records, weights = _records(block, model, data)
    return rows, records, score_records(block, model, records), weights


def _records(table: Table, model: Model, data: Data) -> tuple[Records, Floats]:
    given = take_given(dict(data.given), model.target)
    if _is_vector(data.target):
        records = read_records(table, model, aligned_vector(data.target, "target", table), given)
    else:
        request = Request(target=data.target, weight=None if data.weight is None else "weight")
        records = read_records(table, model, _observed(table, model, request, given), given)
    if _is_vector(data.weight):
        vector = aligned_vector(data.weight, "weight", table)
        return records, _weights(vector, vector.names[0], model, records)
    return records, _weights(table, data.weight, model, records)


def _usable(
    model: Model, tally: Tally, inputs: Sequence[Input], parts: list[list[NDArray[Any]]], data: Data
) -> Scored:
    # A column at a time, so that the records are never held twice.
    columns = [np.concatenate([part.pop(0) for part in parts]) for _ in range(len(parts[0]))]
    scored, known = np.isfinite(columns[1]), ~np.isnan(columns[3])
    tally.unscored = int((~scored).sum())
    unexposed = scored & (columns[5] == 0) & (model.target.exposure is not None)
    scored &= ~unexposed
    if (scored & known).any():
        used = scored & known & (columns[4] > 0)
        without_target, without_weight = int((scored & ~known).sum()), int((scored & known & ~used).sum())
    else:
        used, without_target, without_weight = scored, 0, 0
        columns[4] = np.ones(len(used))
    if not used.any():
        raise _nothing_to_check(
            tally, data, "weight" if without_weight else "exposure" if unexposed.any() else None
        )
    for place in range(0 if used.all() else len(columns)):
        columns[place] = columns[place][used]
    case_ids, response, linear, observed, weights, sizes, *raw = columns
    kept = list(zip(inputs, raw, strict=True))
    weights = weights / weights.max()
    left_out = without_target, without_weight, int(unexposed.sum())
    return Scored(model, tally, case_ids, response, linear, observed, weights, sizes, kept, *left_out)


def _nothing_to_check(tally: Tally, data: Data, zero: str | None) -> Exception:
    name = quoted(data.name) if data.file else data.name
    if tally.passed_over and not tally.records:
        return OptionError(f"No record of {name} meets --where. Loosen it, or leave it out.")
    reason = "There is no record"
    if tally.records:
        reason = f"Every {zero} is 0" if zero else "Every record lacks an input that the model needs"
    return DataError(f"{reason} in {name}, so the model cannot be checked on it. Give other data, or none.")
