"""The numbers that the engine works on: columns, target and weights, with rows sorted by part."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.errors import DataError, quoted
from gpsserve.families.family import Family
from gpsserve.training.dataset import Dataset
from gpsserve.training.design import Design, too_large
from gpsserve.training.matrices.dense import DenseMatrix
from gpsserve.training.matrices.standardizing import Scaling, Standardizer
from gpsserve.training.partition import Partition
from gpsserve.training.threads import Threads

_MOST_GRAM_COLUMNS = 512
_MOST_GRAM_VALUES = 1 << 25
_SINGLE_PRECISION_FROM_VALUES = 1 << 21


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


def pose_problem(data: Dataset, partition: Partition, design: Design, threads: Threads) -> Problem:
    """The precision and the use of Gram matrices follow from the data's shape alone."""
    columns, rows = design.column_count, len(data.rows)
    gram_values = len(partition.held_out) * columns**2
    uses_gram = data.family.quadratic and columns <= _MOST_GRAM_COLUMNS and gram_values <= _MOST_GRAM_VALUES
    dtype = np.float32 if not uses_gram and columns * rows >= _SINGLE_PRECISION_FROM_VALUES else np.float64
    standardizer = Standardizer(partition, data.weights)
    observed, target_scaling = _working_target(data, partition, standardizer)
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
    )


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
