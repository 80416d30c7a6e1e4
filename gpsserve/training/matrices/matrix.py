"""What the engine asks of the training columns, however they are stored."""

from typing import NamedTuple, Protocol

import numpy as np

from gpsserve.arrays import Bools, Floats, Ints


class Moves(NamedTuple):
    """A run of linear models. Model k adds `amounts[i]` of `columns[i]`, for i from `starts[k]` up to
    `starts[k + 1]`, to the model before it, or to nothing where it `restarts`."""

    intercepts: Floats
    restarts: Bools
    starts: Ints
    columns: Ints
    amounts: Floats


class Matrix(Protocol):
    """X below has a row for each record. Every product is over a slice of those rows."""

    column_count: int
    dtype: np.dtype[np.floating]
    fewest_rows: int  # a product over a shorter slice wastes much of its time

    def times(self, columns: Ints, coefficients: Floats, rows: slice) -> Floats:
        """Give X b for each array row b of `coefficients`, which belong to the rising `columns`."""

    def transposed_times(self, vectors: Floats, rows: slice) -> Floats:
        """Give X'v for each array row v of `vectors`."""

    def moments(self, columns: Ints, extras: Floats, weights: Floats, rows: slice) -> Floats:
        """Give Z'WZ for each array row of `columns` and of `weights`, in the weights' precision.

        Z is those columns of X, in rising order, followed by the array rows of `extras`.
        """

    def sums_and_squares(self, weights: Floats, rows: slice) -> tuple[Floats, Floats]:
        """Give the sums of w x and of w x^2, in double precision, for each array row w of `weights`."""

    def predict(self, moves: Moves, models: slice, rows: slice) -> Floats:
        """Give the linear predictor of each model, of which the first must restart."""
