"""A model as scikit-learn's linear models show theirs: a slope for each column, and an intercept."""

from collections.abc import Sequence

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.model.model import Model
from gpsserve.model.names import ColumnNames
from gpsserve.model.terms import Comparison, NumberValue


def linear_form(model: Model, names: Sequence[str]) -> tuple[Floats, float]:
    """A column that the model uses, but not through one slope, gets NaN: 0 would say that it is unused."""
    used = [item.name for item in model.inputs]
    positions = dict(zip(used, ColumnNames(names, "X").require(used), strict=True))
    slopes, intercept = np.zeros(len(names)), model.constant
    for term, coefficient in zip(model.terms, model.coefficients, strict=True):
        match term:
            case (NumberValue(input=name, centre=centre),):
                slopes[positions[name]] += coefficient
                intercept -= coefficient * centre
            case (Comparison(test="missing"),):
                pass  # it is 0 wherever the column has a value
            case _:
                slopes[[positions[factor.input] for factor in term]] = np.nan
    return slopes, intercept
