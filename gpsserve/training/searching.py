"""A binary search for kernels to call."""

import numpy as np

from gpsserve.arrays import Ints
from gpsserve.training.kernels import kernel


@kernel
def first_from(values: Ints, low: int, high: int, value: int | np.intp) -> int:
    """Give the first place from `low` up to `high` that holds `value` or more. The values must rise."""
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if values[middle] < value else (low, middle)
    return low
