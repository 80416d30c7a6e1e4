"""The plain terms of prepared inputs: a number's value, its missing flag, and a category's dummies."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.errors import OptionError, listed, quoted
from gpsserve.model.inputs import MISSING, CategoryInput, Input, Level, Levels, NumberInput
from gpsserve.model.terms import Comparison, LevelIn, NumberValue, Term
from gpsserve.training.preparation.columns import name_order
from gpsserve.training.preparation.dataset import Dataset
from gpsserve.training.preparation.levels import learn_levels
from gpsserve.training.options import Options
from gpsserve.training.preparation.quantiles import quantiles

_FLAG_FROM_ROWS = 20
_MISSING_LEVEL = Level("(missing)", ())


@dataclass
class PlainTerms:
    """The terms of every predictor that needs preparing, with its raw values on the kept rows."""

    inputs: list[Input] = field(default_factory=list)
    terms: list[Term] = field(default_factory=list)
    numbers: list[Floats] = field(default_factory=list)
    levels: list[Ints] = field(default_factory=list)
    empty: list[str] = field(default_factory=list)  # predictors with no value in any learn row
    filled_values: int = 0


def propose_plain_terms(data: Dataset, numbers: Ints, learn: Ints, options: Options) -> PlainTerms:
    """`numbers` are the columns to prepare, and `learn` the learn rows' positions among the kept rows."""
    proposal = PlainTerms()
    for column in numbers.tolist():
        values = data.predictors.numbers[column, data.rows].astype(np.float64)
        _add_number(
            proposal, data.predictors.number_names[column], values, learn, data.weights[learn], options
        )
    references = _references(data, options)
    for name in sorted(data.predictors.categories, key=name_order):
        levels, codes = learn_levels(
            data.predictors.categories[name], data.rows[learn], data.weights[learn], options.case
        )
        if not levels.items:
            proposal.empty.append(name)
            continue
        codes = codes[data.rows]
        category = _category(name, levels, codes[learn], data.weights[learn], options)
        proposal.inputs.append(category)
        proposal.levels.append(codes)
        proposal.terms.extend(_dummies(category, references.get(name), options))
    return proposal


def _add_number(
    proposal: PlainTerms, name: str, values: Floats, learn: Ints, weights: Floats, options: Options
) -> None:
    missing = np.isnan(values)
    if missing[learn].all():
        proposal.empty.append(name)
        return
    tail = (options.cap or 50) / 100
    median, low, high = (
        float(q[0]) for q in quantiles(values[np.newaxis, learn], weights, [0.5, tail, 1 - tail])
    )
    # Caps that meet would erase a column such as a rare indicator.
    caps = (low, high) if options.cap and low < high else (None, None)
    proposal.inputs.append(NumberInput(name, None if options.missing == "drop" else median, *caps))
    proposal.numbers.append(values)
    proposal.filled_values += int(missing.sum())
    proposal.terms.append((NumberValue(name),))
    if options.missing == "flag" and missing[learn].sum() >= _FLAG_FROM_ROWS:
        proposal.terms.append((Comparison(name, "missing"),))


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


def _references(data: Dataset, options: Options) -> dict[str, str]:
    predictors = data.predictors
    references = {
        name: level for column, level in options.reference for name in predictors.lists.names([column])
    }
    for name in references:
        if name not in predictors.categories:
            raise OptionError(
                f"--reference needs a category, and {quoted(name)} is not one. Add it to --categorical."
            )
    return references
