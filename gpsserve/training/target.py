"""Reading the target and the weights, and settling the family and the event."""

from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.errors import DataError, OptionError, listed, quoted
from gpsserve.families import FAMILIES
from gpsserve.families.family import Family
from gpsserve.model.inputs import Level, Levels, Target
from gpsserve.model.values import spell_number
from gpsserve.training.columns import Column
from gpsserve.training.levels import learn_levels
from gpsserve.training.options import Options

_USUAL_CLASSES = {("0", "1"), ("n", "y"), ("f", "t")}  # the event comes second


class Outcome(NamedTuple):
    target: Target
    family: Family
    observed: Floats  # for every row of the table; NaN where missing


def read_weights(column: Column) -> Floats:
    weights = column.numbers()
    if not (weights >= 0).all():
        row = int(np.argmin(weights >= 0))
        value = "missing" if np.isnan(weights[row]) else spell_number(weights[row])
        raise DataError(
            f"The weight {quoted(column.name)} is {value} at {column.table.place(row)}. "
            "Every row needs a weight of 0 or more."
        )
    return weights / (weights.max(initial=0.0) or 1.0)


def read_outcome(column: Column, weights: Floats, options: Options) -> Outcome:
    name = column.name
    [kind] = column.table.kinds([column.position])
    if kind == "date":
        raise DataError(f"The target {quoted(name)} holds dates. It must hold numbers, or two classes.")
    if kind == "text" and options.family != "normal":
        return _text_outcome(column, weights, options)
    observed = column.numbers()
    values = observed[(weights > 0) & ~np.isnan(observed)]
    ends = sorted({values.min(), values.max()}) if len(values) else []
    _require_variation(name, [spell_number(end) for end in ends])
    if options.family != "normal" and np.isin(values, ends).all():
        classes = Levels(tuple(Level(spell_number(end), (float(end) + 0.0,)) for end in ends), numeric=True)
        return _binary_outcome(
            name, classes, np.where(np.isnan(observed), np.nan, observed == ends[1]), weights, options
        )
    if options.family == "binomial":
        raise _not_two_values(name, [spell_number(value) for value in np.unique(values)], "--family binomial")
    if options.event is not None:
        raise OptionError(
            f"--event is for a binary target, and {quoted(name)} is fitted as a number. Leave it out."
        )
    return Outcome(Target(name), FAMILIES["normal"], observed)


def _text_outcome(column: Column, weights: Floats, options: Options) -> Outcome:
    rows = np.flatnonzero(weights)
    classes, codes = learn_levels(column, rows, weights[rows], options.case)
    names = [level.name for level in classes.items]
    _require_variation(column.name, names)
    if len(names) > 2:
        raise _not_two_values(column.name, names, "A text target")
    return _binary_outcome(column.name, classes, np.where(codes < 0, np.nan, codes), weights, options)


def _require_variation(name: str, values: list[str]) -> None:
    if len(values) < 2:
        state = f"is {quoted(values[0])} in every row" if values else "has no value in any row"
        raise DataError(f"The target {quoted(name)} {state} that is used, so there is nothing to learn.")


def _not_two_values(name: str, values: list[str], subject: str) -> DataError:
    return DataError(
        f"{subject} needs exactly two values, and {quoted(name)} has {len(values):,}: {listed(values)}. "
        "Recode it as two classes, with missing values left empty, or choose another target."
    )


def _binary_outcome(name: str, classes: Levels, codes: Floats, weights: Floats, options: Options) -> Outcome:
    if _event(name, classes, codes, weights, options.event) == 0:
        classes, codes = Levels(classes.items[::-1], classes.numeric), 1 - codes
    return Outcome(Target(name, classes), FAMILIES["binomial"], codes)


def _event(name: str, classes: Levels, codes: Floats, weights: Floats, asked: str | None) -> int:
    names = [level.name for level in classes.items]
    if asked is not None:
        if classes.code(asked) < 0:
            raise OptionError(
                f"--event {quoted(asked)} is not a value of {quoted(name)}, which has {listed(names)}."
            )
        return classes.code(asked)
    words = [text.casefold() for text in names]
    for code, word in enumerate(words):
        if word in ("true", "yes") or (words[1 - code], word) in _USUAL_CLASSES:
            return code
    return int(weights[codes == 1].sum() <= weights[codes == 0].sum())
