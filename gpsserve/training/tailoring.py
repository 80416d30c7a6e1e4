"""Suiting a family, and the precision, to the data of one run."""

from dataclasses import replace
from functools import partial

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.families.family import Family
from gpsserve.families.robust import for_tied_target
from gpsserve.training.laying_out import net_target
from gpsserve.training.log_gamma import log_gamma
from gpsserve.training.options import Options
from gpsserve.training.preparation.prepared import Prepared
from gpsserve.training.rows import RawRows

_SMOOTHING_A_ROW, _SMOOTHINGS = 0.0005, (0.002, 0.05)
_SAMPLE = 31
_MOST_ROWS = 0.45  # about half of the weight
_WILD = 1e3  # the mean distance from the middle, over that of most rows
_LEAST_SINGLE = 1e-6


def tailored(prepared: Prepared, options: Options) -> tuple[Family, bool]:
    """Also say whether single precision can hold the target."""
    # LAD's smoothing costs most in the rows that the fit passes through, of which each column makes one.
    rows_a_column = prepared.partition.learn_rows / (prepared.design.column_count + 1)
    smoothing = float(np.clip(_SMOOTHING_A_ROW * rows_a_column, *_SMOOTHINGS))
    family = replace(
        prepared.family,
        power=options.power or Family.power,
        smoothing=smoothing / 4 if options.method == "mle" else smoothing,
        log_gamma=log_gamma,
    )
    shards, parts = prepared.shards, prepared.partition.learn_parts
    if not (family.is_location and family.parameters):
        most = family.most_single
        return family, most == np.inf or _LEAST_SINGLE < max(shards.map(_reach)) <= most
    sample = next(found for found in shards.map(partial(_sample, parts)) if len(found))
    weight, distance, ties = shards.total(partial(_distances, parts, sample))
    if ties.max() >= _MOST_ROWS * weight:
        return for_tied_target(family), True
    return family, bool(distance / weight <= _WILD * np.median(abs(sample - np.median(sample))))


def _reach(raw: RawRows) -> float:
    """Give the largest target, or number of trials."""
    return float(abs(raw.observed if raw.trials is None else raw.trials).max(initial=0))


def _learn_targets(learn_parts: int, raw: RawRows) -> tuple[Floats, Floats]:
    is_learn = raw.ordering.parts < learn_parts
    return net_target(raw, removes_offsets=True)[is_learn], raw.weights[is_learn]


def _sample(learn_parts: int, raw: RawRows) -> Floats:
    targets = _learn_targets(learn_parts, raw)[0]
    return np.quantile(targets, np.linspace(0, 1, _SAMPLE), method="nearest") if len(targets) else targets


def _distances(learn_parts: int, sample: Floats, raw: RawRows) -> list[Floats]:
    """Sum the weights, the distances from the sample's median, and the weights at each of its values."""
    targets, weights = _learn_targets(learn_parts, raw)
    ties = np.array([weights @ (targets == value) for value in sample.tolist()])
    return [weights.sum(), weights @ abs(targets - np.median(sample)), ties]
