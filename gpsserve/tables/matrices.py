"""A NumPy matrix of numbers as a table. Neither pandas nor pyarrow is loaded for it."""

from collections.abc import Collection, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from gpsserve.arrays import Floats, Positions
from gpsserve.errors import DataError, listed
from gpsserve.model.names import MATRIX_PREFIX, NumberedNames, as_array
from gpsserve.model.values import Value
from gpsserve.tables.table import INFINITE, Kind, Labels, Table, check_names

_SLAB_VALUES = 1 << 18
Names = TypeVar("Names", Sequence[str], Sequence[str] | None)


class MatrixTable(Table):
    def __init__(self, matrix: NDArray[Any], names: Sequence[str], source: str) -> None:
        self._columns = matrix.T
        self.names = names
        self.source = source
        self.row_count = len(matrix)

    def kinds(self, positions: Positions) -> list[Kind]:
        return ["number"] * len(positions)

    def numbers(self, positions: Sequence[int]) -> Floats:
        return finite_numbers(self, positions, self._columns[as_slice(positions)])

    def labels(self, position: int) -> Labels:
        return numeric_labels(self._columns[position])

    def place(self, row: int) -> str:
        return f"row {row + 1} of {self.source}"


def matrix_columns(width: int, trained: Sequence[str] | None, source: str) -> Sequence[str]:
    """Name a bare matrix's columns: as the predictors, or as the whole matrix that those were chosen from."""
    if trained is None:
        names = NumberedNames(MATRIX_PREFIX, range(1, width + 1))
        check_names(names, source)
        return names
    if len(trained) == width:
        return trained
    if isinstance(trained, NumberedNames) and len(trained.span) == width:
        return NumberedNames(trained.prefix, trained.span)
    raise DataError(
        f"There are {width:,} columns in {source}, and the model was trained on {len(trained):,}: "
        f"{listed(trained)}. Give them all in that order, or give a frame with named columns."
    )


def with_others(names: Sequence[str], others: Sequence[str], source: str) -> Sequence[str]:
    """Follow a matrix's names with those of the columns that its file holds beside it."""
    if isinstance(names, NumberedNames):
        numbers = None if names.numbers is names.span else as_array(names.numbers)
        names = NumberedNames(names.prefix, names.span, numbers, (*names.others, *others))
    else:
        names = [*names, *others]
    check_names(names, source)
    return names


def without_others(trained: Names, others: Collection[str]) -> Names:
    """Give those of training's columns that were in its matrix, and not beside it."""
    if isinstance(trained, NumberedNames):
        return trained[: len(trained.numbers)]
    return trained and [name for name in trained if name not in others]


def as_slice(positions: Sequence[int]) -> Any:
    """Index by a slice where the positions are a run, since that copies nothing."""
    wanted = np.asarray(positions, np.intp)
    if len(wanted) and (np.diff(wanted) == 1).all():
        return slice(int(wanted[0]), int(wanted[-1]) + 1)
    return wanted


def finite_numbers(table: Table, positions: Sequence[int], columns: NDArray[Any]) -> Floats:
    """Give the table's `columns` as floats, or an error that names the first infinity."""
    numbers = columns if columns.dtype in (np.float32, np.float64) else columns.astype(np.float64)
    if columns.dtype.kind == "f" and _has_infinity(numbers):
        row, column = np.argwhere(np.isinf(numbers.T))[0].tolist()
        raise table.fault(positions[column], row, numbers[column, row], INFINITE)
    return numbers


def numeric_labels(column: NDArray[Any]) -> Labels:
    distinct, codes = np.unique(column, return_inverse=True)
    if column.dtype.kind in "iu":  # as text, since a float would merge long codes
        return Labels([str(value) for value in distinct.tolist()], codes)
    # Through its shortest spelling, a single-precision 0.1 is the level 0.1.
    short = distinct.astype(str) if column.dtype.kind == "f" and column.itemsize < 8 else distinct
    values: list[Value] = short.astype(np.float64).tolist()
    return Labels(values, codes)


def _has_infinity(numbers: Floats) -> bool:
    """Look in slabs, along the memory order, so that no mask as large as the matrix is made."""
    lines = numbers if abs(numbers.strides[0]) >= abs(numbers.strides[1]) else numbers.T
    step = max(1, _SLAB_VALUES // max(1, lines.shape[1]))
    return any(np.isinf(lines[start : start + step]).any() for start in range(0, len(lines), step))
