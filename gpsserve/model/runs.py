"""Runs of consecutive numbers, spelt out with no loop."""

import numpy as np

from gpsserve.arrays import Ints


def runs(firsts: Ints, counts: Ints) -> Ints:
    """Give `counts[0]` positions from `firsts[0]`, then those of the next run, and so on."""
    return np.repeat(firsts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
