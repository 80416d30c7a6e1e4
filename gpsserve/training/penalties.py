"""How hard each column is held back: its penalty factor, its sign, and whether it is standardized."""

from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.errors import OptionError, quoted
from gpsserve.training.preparation.design import Design
from gpsserve.training.methods.gps import UNPENALIZED
from gpsserve.training.options import Options
from gpsserve.training.problem import Problem

# A column with no penalty pulls this many times as hard as any other, which keeps it at its best value.
_FORCED_ATTRACTION = 100.0


class ColumnRules(NamedTuple):
    factors: Floats  # 0 forces a column in, and infinity bars it
    signs: Floats


class Penalties(NamedTuple):
    """One fit's columns. `rulers` standardize a gradient, and the others are as in `gps`."""

    units: Floats
    attractions: Floats
    rulers: Floats
    signs: Floats

    def barring(self, columns: Ints | Bools) -> "Penalties":
        attractions, rulers = self.attractions.copy(), self.rulers.copy()
        attractions[columns] = rulers[columns] = 0.0
        return self._replace(attractions=attractions, rulers=rulers)

    @property
    def forced(self) -> Ints:
        return np.flatnonzero((self.units == UNPENALIZED) & (self.rulers > 0))


def column_rules(design: Design, problem: Problem, options: Options) -> ColumnRules:
    factors, signs = np.ones(design.column_count), np.zeros(design.column_count)
    forced = design.columns_of(options.force, "--force")
    for pattern, factor in options.penalty_factor:
        columns = design.columns_of([pattern], "--penalty-factor")
        _refuse_overlap(design, columns, forced, "--penalty-factor and --force")
        factors[columns] = factor
    factors[forced] = 0.0
    unpenalized = np.flatnonzero((factors == 0) & (problem.scaling.scales > 0))
    for pattern, sign in options.sign:
        columns = design.columns_of([pattern], "--sign", with_flags=False)
        _refuse_overlap(design, columns, unpenalized, "--sign and --force (or a --penalty-factor of 0)")
        signs[columns] = 1.0 if sign == "+" else -1.0
    if options.max_predictors and len(unpenalized) > options.max_predictors:
        raise OptionError(
            f"--force puts {len(unpenalized):,} terms in every model, and --max-predictors allows "
            f"{options.max_predictors:,}."
        )
    return ColumnRules(factors, signs)


def _refuse_overlap(design: Design, columns: Ints, others: Ints, both: str) -> None:
    for column in np.intersect1d(columns, others).tolist():
        raise OptionError(
            f"{both} both name {quoted(design.term(column)[0].input)}. Give it only one of them."
        )


def fit_penalties(problem: Problem, rules: ColumnRules, fit: int, standardize: bool) -> Penalties:
    spreads, target_spread = problem.scaling.spreads[fit], problem.target_scaling.spreads[fit]
    usable = (spreads > 0) & (target_spread > 0) & np.isfinite(rules.factors)
    forced = rules.factors == 0
    with np.errstate(divide="ignore", invalid="ignore"):  # only in columns that are then masked
        sizes = spreads if standardize else 1 / problem.scaling.scales
        attractions = np.where(usable & ~forced, 1 / (sizes * rules.factors), 0.0)
        units = np.where(forced, UNPENALIZED, np.where(usable, sizes / target_spread, 0.0))
        rulers = np.where(usable, 1 / spreads, 0.0)
    attractions[usable & forced] = _FORCED_ATTRACTION * (attractions.max() or 1.0)
    return Penalties(units, attractions, rulers, rules.signs)
