"""Lowering for `--sparse`: a table with a row for each input, which a record's stored values look up."""

import math
from contextlib import suppress
from typing import NamedTuple

from gpsserve.errors import GpsserveError, TranslationError, quoted
from gpsserve.model.model import Model
from gpsserve.model.names import INDEX_PREFIX, NumberedNames
from gpsserve.model.terms import Comparison, NumberValue
from gpsserve.translate.plan import Plan, lower

_WAY_OUT = "Translate without --sparse."
_MANY_INPUTS = 1000


class Row(NamedTuple):
    """A value adds `coefficient * (its capped value - zero)` to the sum."""

    number: int  # the index that records give
    coefficient: float
    low: float
    high: float
    zero: float  # 0 once it is capped
    missing: float  # what a missing value adds; NaN leaves the record with no score


class Lookup(NamedTuple):
    constant: float  # the sum for a record with no stored value
    rows: list[Row]  # by rising index
    capped: bool
    as_in_file: bool  # indices are an svmlight file's own, and not a matrix's columns from 0


def indices(model: Model) -> dict[str, int]:
    """Give each input's index, or refuse a model that has no sparse form."""
    names = model.number_names
    if model.categories:
        raise TranslationError(
            f"--sparse is for numbers, and {quoted(model.categories[0].name)} is a category. {_WAY_OUT}"
        )
    if not isinstance(names, NumberedNames):
        if not names:
            return {}
        raise TranslationError(f"--sparse is for a model trained on a matrix or an svmlight file. {_WAY_OUT}")
    model.missing_codes.check_sparse("the records of --sparse")
    shift = 0 if names.prefix == INDEX_PREFIX else 1
    return {name: int(number) - shift for name, number in zip(names, names.numbers, strict=True)}


def lower_sparse(plan: Plan) -> Lookup:
    model, index_of = plan.model, indices(plan.model)
    slopes, flags = dict.fromkeys(index_of, 0.0), dict.fromkeys(index_of, 0.0)
    for name, term, coefficient in zip(model.term_names, model.terms, model.coefficients, strict=True):
        match term:
            case (NumberValue(column, 0.0),):
                slopes[column] += coefficient
            case (Comparison(column, "missing"),):
                flags[column] += coefficient
            case _:
                raise TranslationError(f"--sparse is for plain terms, and not {quoted(name)}. {_WAY_OUT}")
    rows = []
    for item in plan.numbers:
        low, high = -math.inf if item.low is None else item.low, math.inf if item.high is None else item.high
        slope, zero = slopes[item.column], min(max(0.0, low), high)
        missing = math.nan if item.fill is None else slope * (item.fill - zero) + flags[item.column] + 0.0
        rows.append(Row(index_of[item.column], slope, low, high, zero, missing))
    return Lookup(
        constant=math.fsum([model.constant, *(row.coefficient * row.zero for row in rows)]),
        rows=sorted(rows),
        capped=any(item.capped for item in plan.numbers),
        as_in_file=any(name.startswith(INDEX_PREFIX) for name in index_of),
    )


def is_better_sparse(model: Model) -> bool:
    """Say whether the model has a sparse form, and so many inputs that a user will want it."""
    if len(model.inputs) > _MANY_INPUTS:
        with suppress(GpsserveError):
            return bool(lower_sparse(lower(model)))
    return False


def cells(lookup: Lookup, row: Row) -> tuple[float, ...]:
    """Give the numbers that follow the index in generated code."""
    return row[1:] if lookup.capped else (row.coefficient, row.missing)
