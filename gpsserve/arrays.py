"""Names for the kinds of array that cross modules."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Positions = Sequence[int] | Ints  # of columns: a million of them come as a range or an array
