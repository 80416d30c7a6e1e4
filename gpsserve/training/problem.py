"""The numbers that the engine works on: columns, target and weights, with rows sorted by part."""

import os
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.errors import DataError, OptionError, quoted
from gpsserve.families.family import Family
from gpsserve.training.preparation.dataset import Dataset
from gpsserve.training.preparation.design import Design, too_large
from gpsserve.training.matrices.dense import DenseMatrix
from gpsserve.training.matrices.standardizing import Scaling, Standardizer
from gpsserve.training.options import Options
from gpsserve.training.partition import Partition
from gpsserve.training.threads import Threads

EXACT_COLUMNS = 512  # squared error on this many columns steps on all of them at once
_MOST_GRAM_VALUES = 1 << 25
_MOST_ASKED_GRAM_VALUES = 1 << 27
_SINGLE_PRECISION_FROM_VALUES = 1 << 21
CYCLES_AT_A_TIME = 50  # resamples that walk together


class TargetScaling(NamedTuple):
    """A working value is (raw - centre) / scale. Only squared error allows other than 0 and 1."""

    centre: float
    scale: float
    means: Floats  # of the working values, on each fit's learn rows
    spreads: Floats  # the unit of each fit's standardized coefficients


@dataclass(frozen=True)
class Problem:
    family: Family
    partition: Partition
    matrix: DenseMatrix
    scaling: Scaling
    observed: Floats  # working values, in the matrix's precision
    target_scaling: TargetScaling
    raw_observed: Floats
    weights: Floats
    uses_gram: bool
    has_intercept: bool
    repeats: Floats | None = (
        None  # for resamples: a row for each fit, which multiplies the learn rows' weights
    )


def pose_problem(
    data: Dataset, partition: Partition, design: Design, options: Options, threads: Threads
) -> Problem:
    """The precision and the use of Gram matrices follow from the data's shape alone."""
    columns, rows = design.column_count, len(data.rows)
    uses_gram = data.family.quadratic and _uses_gram(columns, len(partition.held_out), options)
    is_exact = uses_gram or options.speed == 1 or (data.family.quadratic and columns <= EXACT_COLUMNS)
    is_large = columns * partition.learn_rows.stop >= _SINGLE_PRECISION_FROM_VALUES
    dtype = np.float32 if is_large and not is_exact else np.float64
    standardizer = Standardizer(partition, data.weights, centred=not options.no_intercept)
    observed, target_scaling = _working_target(data, partition, standardizer)
    _check_memory(data, design, columns * rows * np.dtype(dtype).itemsize)
    values = np.empty((columns, rows), dtype)
    scaling = design.lay_out(standardizer, values)
    return Problem(
        family=data.family,
        partition=partition,
        matrix=DenseMatrix(values, threads),
        scaling=scaling,
        observed=observed.astype(dtype),
        target_scaling=target_scaling,
        raw_observed=data.observed[partition.order],
        weights=data.weights[partition.order],
        uses_gram=uses_gram,
        has_intercept=not options.no_intercept,
    )


def _check_memory(data: Dataset, design: Design, needed: int) -> None:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else np.inf
    if needed < memory:
        return
    counts = Counter(design.term(column)[0].input for column in range(design.column_count))
    [(name, count)] = counts.most_common(1)
    advice = f"{quoted(name)} alone has {count:,} dummies: group its levels, or --exclude it"
    raise DataError(
        f"{len(data.rows):,} rows of {design.column_count:,} terms need {needed / 2**30:,.0f} GiB, and this "
        f"machine has {memory / 2**30:,.0f}. {advice if count > 2 else 'Use fewer rows or predictors'}."
    )


def _uses_gram(columns: int, fits: int, options: Options) -> bool:
    if options.algorithm == "auto":
        return columns <= EXACT_COLUMNS and fits * columns**2 <= _MOST_GRAM_VALUES
    fits = max(fits, min(options.bootstrap or 0, CYCLES_AT_A_TIME))
    if options.algorithm == "covariance" and fits * columns**2 > _MOST_ASKED_GRAM_VALUES:
        raise OptionError(
            f"--algorithm covariance needs {fits:,} matrices of {columns:,} by {columns:,}, and the limit is "
            f"{_MOST_ASKED_GRAM_VALUES:,} values in all. Use --algorithm auto."
        )
    return options.algorithm == "covariance"


def _working_target(
    data: Dataset, partition: Partition, standardizer: Standardizer
) -> tuple[Floats, TargetScaling]:
    working = np.empty((1, len(data.rows)))
    scaling = standardizer.lay_out(
        data.observed[np.newaxis], np.arange(1), np.arange(len(data.rows)), working
    )
    spreads = scaling.spreads[:, 0]
    if not np.isfinite(spreads).all():
        raise too_large(data.target.name)
    if data.target.classes:
        shares = standardizer.fit_means(data.observed[partition.order])
        spreads = np.minimum(shares, standardizer.fit_means(1 - data.observed[partition.order]))
    if not spreads[0] or (data.target.classes and not spreads.all()):
        raise DataError(
            f"The target {quoted(data.target.name)} has only one value in the learn rows"
            f"{' of a fold' if spreads[0] else ''}. Add rows with another value, or train with --no-test."
        )
    if data.family.quadratic:
        observed, centre, scale = working[0], float(scaling.centres[0]), float(scaling.scales[0])
    else:
        observed, centre, scale, spreads = data.observed[partition.order], 0.0, 1.0, np.ones(len(spreads))
    return observed, TargetScaling(centre, scale, standardizer.fit_means(observed), spreads)
