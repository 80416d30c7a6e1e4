"""Random choices that depend only on a unit's number, so that each shard can make its own."""

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.training.preparation.narrowing import shard_quantiles
from gpsserve.training.shards import LocalShards

# Wichmann and Hill's three generators as (multiplier, modulus, start), with SPM's starts.
_GENERATORS = ((171, 30269, 13579), (172, 30307, 12345), (170, 30323, 131))
_UNITS_A_SHUFFLE = 1 << 16
_DRAWS_AT_A_TIME = 1 << 22


def wichmann_hill(count: int, seed: int, skipped: int = 0) -> Floats:
    total = np.zeros(count)
    for multiplier, modulus, start in _GENERATORS:
        first = (1 + (start * (seed + 1) - 1) % (modulus - 1)) * pow(multiplier, skipped + 1, modulus)
        states = np.array([first % modulus])
        while len(states) < count:
            states = np.concatenate([states, states * pow(multiplier, len(states), modulus) % modulus])
        total += states[:count] / modulus
    return total % 1.0


def ranked_draw(rank: int, count: int, seed: int) -> float:
    """Give the one of `count` draws that has `rank` others below it."""

    def pick(first: int, _: Ints) -> tuple[Floats, Floats]:
        draws = wichmann_hill(min(_DRAWS_AT_A_TIME, count - first), seed, first)
        return draws[np.newaxis], np.ones(len(draws))

    runs = LocalShards([range(0, count, _DRAWS_AT_A_TIME)])
    return float(shard_quantiles(runs, pick, np.arange(1), [(rank + 0.5) / count], count)[0, 0])


def shuffled(places: range, count: int, seed: int, skipped: int) -> Ints:
    """Give some of the places 0 to `count` their new ones. Long runs of them are shuffled each by itself."""
    before = places.start % _UNITS_A_SHUFFLE
    runs = [
        first + wichmann_hill(min(_UNITS_A_SHUFFLE, count - first), seed, skipped + first).argsort().argsort()
        for first in range(places.start - before, places.stop, _UNITS_A_SHUFFLE)
    ]
    return np.concatenate([np.arange(0), *runs])[before : before + len(places)]
