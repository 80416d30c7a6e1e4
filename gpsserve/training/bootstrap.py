"""Bounds on coefficients: each resample is a vector of weights, and they walk in lockstep."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.grove.paths import Bootstrap, Coefficients
from gpsserve.training.preparation.marks import in_order_of_appearance
from gpsserve.training.matrices.standardizing import spreads_from
from gpsserve.training.partition import Partition
from gpsserve.training.problem import CYCLES_AT_A_TIME, Problem
from gpsserve.training.threads import spans

# A term outside the model is listed if this share of the resamples chose it.
_LISTED_FROM = 0.1
# Past this, a Gram matrix for each resample costs more than passes over the rows with one shared Hessian.
_MOST_GRAM_PRODUCTS = 500_000_000


def resampled_fits(
    problem: Problem,
    groups: Ints | None,
    cycles: int,
    seed: int,
    walk: Callable[[Problem, float], list[Coefficients]],
) -> list[Coefficients]:
    """`walk` gives each fit's points, and is told the share done. `groups` follow the sorted rows."""
    rows = problem.partition.learn_rows
    units = np.arange(rows.stop) if groups is None else in_order_of_appearance(groups[rows])
    random = np.random.default_rng(seed)
    fits = []
    for batch in spans(0, cycles, CYCLES_AT_A_TIME):
        # The first fit is the sample itself, whose Hessian the others may share.
        repeats = np.ones((batch.stop - batch.start + 1, rows.stop), problem.matrix.dtype)
        for counts in repeats[1:]:
            counts[:] = _draw(random, units, problem.observed[rows], problem.weights[rows])
        fits += walk(_with_repeats(problem, repeats), batch.start / cycles)[1:]
    return fits


def _draw(random: np.random.Generator, units: Ints, observed: Floats, weights: Floats) -> Floats:
    """Count each row's draws, scaled to keep the total weight. A constant target is drawn again."""
    count = int(units.max()) + 1
    while True:
        draws = np.bincount(random.integers(count, size=count), minlength=count)[units]
        if np.ptp(observed[draws > 0]):
            return draws * (weights.sum() / (weights @ draws))


def _with_repeats(problem: Problem, repeats: Floats) -> Problem:
    rows = problem.partition.learn_rows
    shares = repeats * problem.weights[rows]
    shares /= shares.sum(axis=1, keepdims=True)
    observed = problem.observed[rows].astype(np.float64)
    target = problem.target_scaling._replace(means=shares @ observed, spreads=np.ones(len(shares)))
    if problem.family.quadratic:
        target = target._replace(
            spreads=spreads_from(target.means, shares @ observed**2, problem.has_intercept)
        )
    spreads = spreads_from(*problem.matrix.means_and_squares(shares, rows), problem.has_intercept)
    return replace(
        problem,
        partition=Partition(np.zeros(rows.stop, np.intp), (None,) * len(repeats), 1),
        scaling=problem.scaling._replace(spreads=spreads),
        target_scaling=target,
        repeats=repeats,
        uses_gram=problem.uses_gram and rows.stop * problem.matrix.column_count**2 <= _MOST_GRAM_PRODUCTS,
    )


def bounds(resamples: Sequence[Coefficients], index: int, own_terms: Ints, confidence: float) -> Bootstrap:
    """Take percentile bounds at one point. A resample that did not choose a term counts as 0."""
    models = [resample.at(index) for resample in resamples]
    known, counts = np.unique(np.concatenate([terms for terms, _ in models]), return_counts=True)
    listed = np.union1d(own_terms, known[counts >= _LISTED_FROM * len(models)])
    values = np.zeros((len(models), len(listed)))
    for row, (terms, coefficients) in zip(values, models, strict=True):
        kept = np.isin(terms, listed)
        row[np.searchsorted(listed, terms[kept])] = coefficients[kept]
    tails = [(1 - confidence) / 2, (1 + confidence) / 2]
    # Weibull's positions are the ones that cover at the stated rate with few cycles.
    lows, highs = np.quantile(values, tails, axis=0, method="weibull")
    low, high = np.quantile([resample.constants[index] for resample in resamples], tails, method="weibull")
    return Bootstrap(listed, lows, highs, (values != 0).mean(axis=0), (float(low), float(high)))
