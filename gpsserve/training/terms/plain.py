"""The plain terms of prepared inputs: a number's value, its missing flag, and a category's dummies."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.errors import OptionError, listed, quoted
from gpsserve.model.inputs import MISSING, CategoryInput, Input, Level, Levels, NumberInput
from gpsserve.model.terms import Comparison, LevelIn, NumberValue, Term
from gpsserve.training.options import Options
from gpsserve.training.preparation.columns import Column
from gpsserve.training.preparation.predictors import Predictors
from gpsserve.training.preparation.quantiles import quantiles

_FLAG_FROM_ROWS = 20
_MISSING_LEVEL = Level("(missing)", ())


class Plain(NamedTuple):
    """A prepared predictor: its position in the table, its input and its terms."""

    position: int
    input: Input
    terms: list[Term]
    filled_values: int = 0


def plain_number(
    position: int, name: str, values: Floats, learn: Ints, weights: Floats, options: Options
) -> Plain | None:
    """`values` cover the kept rows, and `weights` the `learn` rows among them. An empty column gives None."""
    missing = np.isnan(values)
    if missing[learn].all():
        return None
    tail = (options.cap or 50) / 100
    median, low, high = (
        float(q[0]) for q in quantiles(values[np.newaxis, learn], weights, [0.5, tail, 1 - tail])
    )
    # Caps that meet would erase a column such as a rare indicator.
    caps = (low, high) if options.cap and low < high else (None, None)
    terms: list[Term] = [(NumberValue(name),)]
    if options.missing == "flag" and missing[learn].sum() >= _FLAG_FROM_ROWS:
        terms.append((Comparison(name, "missing"),))
    number = NumberInput(name, None if options.missing == "drop" else median, *caps)
    return Plain(position, number, terms, int(missing.sum()))


def plain_category(
    column: Column, levels: Levels, codes: Ints, weights: Floats, reference: str | None, options: Options
) -> Plain:
    """`codes` and `weights` cover the learn rows."""
    category = _category(column.name, levels, codes, weights, options)
    return Plain(column.position, category, list(_dummies(category, reference, options)))


def _category(name: str, levels: Levels, codes: Ints, weights: Floats, options: Options) -> CategoryInput:
    count = len(levels.items)
    totals = np.bincount(np.where(codes == MISSING, count, codes), weights)
    most_frequent = int(np.argmax(totals >= totals.max() * (1 - 1e-12)))
    if len(totals) > count:
        return CategoryInput(
            name, Levels((*levels.items, _MISSING_LEVEL), levels.numeric), most_frequent, count
        )
    return CategoryInput(name, levels, most_frequent, None if options.missing == "drop" else most_frequent)


def _dummies(category: CategoryInput, reference: str | None, options: Options) -> Iterator[Term]:
    names = [level.name for level in category.levels.items]
    omitted = 0 if len(names) <= 2 and not options.no_intercept else None
    if reference is not None:
        omitted = names.index(reference) if reference in names else category.levels.code(reference)
        if omitted < 0:
            raise OptionError(
                f"--reference {quoted(reference)} is no level of {quoted(category.name)}: {listed(names)}."
            )
    return ((LevelIn(category.name, (code,)),) for code in range(len(names)) if code != omitted)


def reference_levels(predictors: Predictors, options: Options) -> dict[str, str]:
    references = {
        name: level for column, level in options.reference for name in predictors.lists.names([column])
    }
    for name in references:
        if name not in predictors.categories:
            raise OptionError(
                f"--reference needs a category, and {quoted(name)} is not one. Add it to --categorical."
            )
    return references
