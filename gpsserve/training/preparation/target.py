"""Reading the target and the weights, and settling the family and the event."""

from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.errors import DataError, OptionError, listed, quoted
from gpsserve.families import FAMILIES
from gpsserve.families.family import Family
from gpsserve.model.inputs import MISSING, UNSEEN, Level, Levels, Target
from gpsserve.model.values import spell_number
from gpsserve.tables.hidden_rows import hiding
from gpsserve.training.options import Options
from gpsserve.training.preparation.columns import Column
from gpsserve.training.preparation.levels import learn_levels

_USUAL_CLASSES = {("0", "1"), ("n", "y"), ("f", "t")}  # the event comes second


class Outcome(NamedTuple):
    target: Target
    family: Family
    observed: Floats  # for every row of the table; NaN where missing


def read_weights(column: Column, chosen: Bools) -> Floats:
    """Give the weights of the `chosen` rows, and 0 for the others."""
    weights = np.where(chosen, column.numbers(), 0.0)
    if not (weights >= 0).all():
        row = int(np.argmin(weights >= 0))
        value = "missing" if np.isnan(weights[row]) else spell_number(weights[row])
        raise DataError(
            f"The weight {quoted(column.name)} is {value} at {column.table.place(row)}. "
            "Every row needs a weight of 0 or more."
        )
    return weights


def read_outcome(column: Column, weights: Floats, deciding: Bools, options: Options) -> Outcome:
    """Only the `deciding` rows settle the family, the classes and the event."""
    name, rows = column.name, np.flatnonzero(deciding)
    if not len(rows):
        raise DataError(
            f"No row of {column.table.source} is left to learn from. Check --where, weights and marks."
        )
    [kind] = hiding(column.table, ~deciding).kinds([column.position])
    if kind == "date":
        raise DataError(f"The target {quoted(name)} holds dates. It must hold numbers, or two classes.")
    if kind == "text" and options.family != "normal":
        classes, codes = learn_levels(column, rows, weights[rows], options.case)
        names = [level.name for level in classes.items]
        _require_variation(name, names)
        if len(names) > 2:
            raise _not_two_values(name, names, "A text target")
        return _binary_outcome(column, classes, codes, weights, rows, options)
    observed = column.numbers()
    values = observed[deciding & ~np.isnan(observed)]
    ends = sorted({values.min(), values.max()}) if len(values) else []
    _require_variation(name, [spell_number(end) for end in ends])
    if options.family != "normal" and np.isin(values, ends).all():
        classes = Levels(tuple(Level(spell_number(end), (float(end) + 0.0,)) for end in ends), numeric=True)
        codes = np.select(
            [observed == ends[0], observed == ends[1], np.isnan(observed)], [0, 1, MISSING], UNSEEN
        )
        return _binary_outcome(column, classes, codes, weights, rows, options)
    if options.family == "binomial":
        raise _not_two_values(name, [spell_number(value) for value in np.unique(values)], "--family binomial")
    if options.event is not None:
        raise OptionError(
            f"--event is for a binary target, and {quoted(name)} is fitted as a number. Leave it out."
        )
    return Outcome(Target(name), FAMILIES["normal"], observed)


def _require_variation(name: str, values: list[str]) -> None:
    if len(values) < 2:
        state = f"is {quoted(values[0])} in every row" if values else "has no value in any row"
        raise DataError(f"The target {quoted(name)} {state} that is used, so there is nothing to learn.")


def _not_two_values(name: str, values: list[str], subject: str) -> DataError:
    return DataError(
        f"{subject} needs exactly two values, and {quoted(name)} has {len(values):,}: {listed(values)}. "
        "Recode it as two classes, with missing values left empty, or choose another target."
    )


def _binary_outcome(
    column: Column, classes: Levels, codes: Ints, weights: Floats, rows: Ints, options: Options
) -> Outcome:
    for row in np.flatnonzero((codes == UNSEEN) & (weights > 0))[:1].tolist():
        advice = (
            f"which is not one of its classes, {listed(level.name for level in classes.items)}. Correct it."
        )
        raise column.table.fault(column.position, row, column.text(row), advice)
    observed = np.where(codes < 0, np.nan, codes)
    if _event(column.name, classes, codes[rows], weights[rows], options.event) == 0:
        classes, observed = Levels(classes.items[::-1], classes.numeric), 1 - observed
    return Outcome(Target(column.name, classes), FAMILIES["binomial"], observed)


def _event(name: str, classes: Levels, codes: Ints, weights: Floats, asked: str | None) -> int:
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
