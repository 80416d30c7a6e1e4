"""Putting records into a few groups, and the weighted means in each."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from gpsserve.arrays import Floats, Ints
from gpsserve.model.inputs import MISSING, UNSEEN, CategoryInput

_MOST_LEVELS = 12
_FEWEST_FOR_A_SPREAD = 4  # fewer records give an interval so wide that it would flatten the figure
_UPPER = 0.975
_Z = ndtri(_UPPER)


class Groups(NamedTuple):
    codes: Ints  # a record's group; no group is empty
    labels: list[str]  # short, for an axis
    details: list[str]
    ordered: int = 0  # so many of the first groups lie along a scale


class Means(NamedTuple):
    """An entry for each group. The bounds are a 95% interval of the observed mean."""

    records: Ints
    shares: Floats  # of the weight
    predicted: Floats
    observed: Floats
    lows: Floats
    highs: Floats


def quantiles(values: Floats, weights: Floats, shares: Floats | list[float]) -> Floats:
    """Give the first value at which each share of the weight is reached."""
    even = weights.min() == weights.max()  # NumPy then need not sort
    return np.quantile(values, shares, method="inverted_cdf", weights=None if even else weights)


def by_value(values: Floats, weights: Floats, count: int = 10) -> Groups:
    """Make groups of about equal weight. Equal values stay together, and missing ones come last."""
    known = ~np.isnan(values)
    present, codes = values[known] + 0.0, np.zeros(len(values), np.intp)  # the sum turns -0 into 0
    labels, details = [], []
    if len(present):
        edges = np.unique(present[:10_000])  # which mostly shows that there are many, and saves a sort
        if len(edges) > count or len(edges := np.unique(present)) > count:
            edges = _edges(present, weights[known], count)
        places = np.searchsorted(edges, present)
        places = (np.cumsum(np.bincount(places) > 0) - 1)[places]
        lows, highs = np.full(places.max() + 1, np.inf), np.full(places.max() + 1, -np.inf)
        np.minimum.at(lows, places, present)
        np.maximum.at(highs, places, present)
        codes[known] = places
        labels, details = _ranges(lows, highs, 3), _ranges(lows, highs, 7, " to ")
    codes[~known] = ordered = len(labels)
    missing = [] if known.all() else ["missing"]
    return Groups(codes, labels + missing, details + missing, ordered)


def _edges(values: Floats, weights: Floats, count: int) -> Floats:
    """A value that fills several groups, such as the 0 of an amount, gets one to itself."""
    edges, repeats = np.unique(quantiles(values, weights, np.arange(1, count) / count), return_counts=True)
    return np.union1d(edges, np.nextafter(edges[repeats > 1], -np.inf))


def _ranges(lows: Floats, highs: Floats, digits: int, between: str = "\N{EN DASH}") -> list[str]:
    """Use as many digits as it takes to tell the groups apart, and never round a year."""
    while digits < 17 and len({_short(low, digits) for low in lows}) < len(lows):
        digits += 1
    between = " to " if lows[0] < 0 else between
    ends = [(_short(low, digits), _short(high, digits)) for low, high in zip(lows, highs, strict=True)]
    return [low if low == high else f"{low}{between}{high}" for low, high in ends]


def _short(value: float, digits: int) -> str:
    if digits < 5 and 1e4 <= abs(value) < 1e9:
        return f"{value / 1e6:.{digits}g}M" if abs(value) >= 999_500 else f"{value / 1e3:.{digits}g}k"
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:.{digits}g}"


def by_level(item: CategoryInput, codes: Ints, weights: Floats) -> Groups:
    """Keep the heaviest levels in their own order, and pool the others."""
    if item.fill is not None and not item.levels.items[item.fill].matches:  # the level of missing values
        codes = np.where(codes == item.fill, MISSING, codes)
    totals = np.bincount(codes[codes >= 0], weights[codes >= 0], len(item.levels.items))
    present = np.flatnonzero(totals)
    room = len(present) if len(present) <= _MOST_LEVELS else _MOST_LEVELS - 1
    kept = np.sort(np.argsort(-totals, kind="stable")[:room])
    names = [item.levels.items[code].name for code in kept.tolist()]
    names += [f"{len(present) - room:,} others", "missing", "unseen"]
    lookup = np.full(len(totals) + 2, room)  # MISSING and UNSEEN index the last two
    lookup[kept], lookup[MISSING], lookup[UNSEEN] = np.arange(room), room + 1, room + 2
    used = np.bincount(lookup[codes], minlength=len(names)) > 0
    labels = [name for name, is_used in zip(names, used, strict=True) if is_used]
    return Groups((np.cumsum(used) - 1)[lookup[codes]], labels, labels)


def means(groups: Groups, predicted: Floats, observed: Floats, weights: Floats, *, is_share: bool) -> Means:
    """Intervals are Wilson's for a share, else Student's from the residuals, on Kish's effective count."""
    codes = groups.codes
    totals = np.bincount(codes, weights)
    count = totals**2 / np.bincount(codes, weights**2)
    mean = np.bincount(codes, weights * observed) / totals
    expected = np.bincount(codes, weights * predicted) / totals
    if is_share:
        centre = (mean + _Z**2 / (2 * count)) / (1 + _Z**2 / count)
        reach = _Z * np.sqrt(mean * (1 - mean) / count + (_Z / (2 * count)) ** 2) / (1 + _Z**2 / count)
    else:
        # Squared weights, so that the wild rate of a brief exposure counts as little as it does in the mean.
        errors = weights * (observed - predicted - (mean - expected)[codes])
        variance = np.bincount(codes, errors**2) / np.bincount(codes, weights**2)
        freedom = np.where(count > _FEWEST_FOR_A_SPREAD - 0.5, count - 1, np.nan)
        centre, reach = mean, stdtrit(freedom, _UPPER) * np.sqrt(variance / freedom)
    return Means(np.bincount(codes), totals / totals.sum(), expected, mean, centre - reach, centre + reach)
