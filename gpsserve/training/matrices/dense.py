"""Training columns held whole, centred and scaled, an array row for each."""

from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.training.kernels import kernel
from gpsserve.training.threads import Threads, spans

_COLUMNS_A_PRODUCT = 2048
_COLUMNS_A_TILE, _ROWS_A_TILE = 128, 1024


class Moves(NamedTuple):
    """A run of linear models. Model k adds `amounts[i]` of `columns[i]`, for i from `starts[k]` up to
    `starts[k + 1]`, to the model before it, or to nothing where it `restarts`."""

    intercepts: Floats
    restarts: Bools
    starts: Ints
    columns: Ints
    amounts: Floats


class DenseMatrix:
    """X below has a row for each record. Every product is over a slice of those rows."""

    def __init__(self, values: Floats, threads: Threads) -> None:
        self._values = values
        self._threads = threads
        self._column_spans = spans(0, len(values), _COLUMNS_A_PRODUCT)
        self.column_count, self.row_count = values.shape
        self.dtype = values.dtype

    def times(self, coefficients: Floats, rows: slice) -> Floats:
        """Give X b for each array row b of `coefficients`."""

        def product(columns: slice) -> Floats:
            part, block = coefficients[:, columns], self._values[columns, rows]
            used = np.flatnonzero(part.any(axis=0))
            if 2 * len(used) < len(block):
                part, block = part[:, used], block[used]
            return part.astype(self.dtype) @ block

        total, *others = self._threads.map(product, self._column_spans)
        return sum(others, total)

    def transposed_times(self, vectors: Floats, rows: slice) -> Floats:
        """Give X'v for each array row v of `vectors`."""
        products = np.empty((len(vectors), self.column_count), self.dtype)

        def product(columns: slice) -> None:
            products[:, columns] = (self._values[columns, rows] @ vectors.T).T

        self._threads.map(product, self._column_spans)
        return products

    def moments(self, columns: Ints, extras: Floats, weights: Floats, rows: slice) -> Floats:
        """Give Z'WZ, where Z is the chosen columns of X followed by the array rows of `extras`."""
        roots = np.sqrt(weights)
        scaled = np.empty((len(columns) + len(extras), len(roots)), self.dtype)
        _gather_scaled(self._values, columns, rows.start, roots, scaled)
        np.multiply(extras, roots, out=scaled[len(columns) :])
        return scaled @ scaled.T

    def means_and_squares(self, shares: Floats, rows: slice) -> tuple[Floats, Floats]:
        """Give the mean of x and of x^2, in double precision, under each array row of `shares`."""
        means, squares = np.zeros((2, len(shares), self.column_count))

        def add(columns: slice) -> None:
            for block in spans(rows.start, rows.stop, _ROWS_A_TILE):
                tile, weights = self._values[columns, block].astype(np.float64), shares[:, block]
                means[:, columns] += weights @ tile.T
                squares[:, columns] += weights @ np.square(tile, out=tile).T

        self._threads.map(add, spans(0, self.column_count, _COLUMNS_A_TILE))
        return means, squares

    def predict(self, moves: Moves, models: slice, rows: slice) -> Floats:
        """Give the linear predictor of each model, of which the first must restart."""
        linear = np.empty((models.stop - models.start, rows.stop - rows.start), self.dtype)
        _accumulate(self._values, rows.start, *moves, models.start, linear)
        return linear


@kernel
def _gather_scaled(values: Floats, columns: Ints, first_row: int, scales: Floats, out: Floats) -> None:
    """out[k, i] = values[columns[k], first_row + i] * scales[i]."""
    for place in range(len(columns)):
        source, scaled = values[columns[place], first_row:], out[place]
        for row in range(len(scales)):
            scaled[row] = source[row] * scales[row]


@kernel
def _accumulate(
    values: Floats,
    first_row: int,
    intercepts: Floats,
    restarts: Bools,
    starts: Ints,
    columns: Ints,
    amounts: Floats,
    first_model: int,
    out: Floats,
) -> None:
    """out[k] = intercept + X b for model first_model + k, at the cost of only the coefficients that moved."""
    count = out.shape[1]
    running = np.zeros(count, out.dtype)
    for place in range(len(out)):
        model = first_model + place
        if restarts[model]:
            for row in range(count):
                running[row] = 0
        for move in range(starts[model], starts[model + 1]):
            source, amount = values[columns[move], first_row:], amounts[move]
            for row in range(count):
                running[row] += amount * source[row]
        linear, intercept = out[place], intercepts[model]
        for row in range(count):
            linear[row] = running[row] + intercept
