"""A SciPy sparse matrix as a table. A value that is not stored is 0, and a stored NaN is missing."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from gpsserve.arrays import Floats, Ints, Positions
from gpsserve.errors import DataError
from gpsserve.model.names import as_array
from gpsserve.tables.matrices import finite_numbers, numeric_labels
from gpsserve.tables.table import INFINITE, FileTable, Kind, Labels

Matrix = Any  # a scipy.sparse.csr_array with sorted indices and no duplicates


def canonical(matrix: Any, source: str) -> Matrix:
    """Sum duplicates and sort indices, in a copy if there is need. Stored zeros stay."""
    if matrix.dtype.kind not in "fiub":
        raise DataError(f"The values in {source} are {matrix.dtype.name}. Give real numbers.")
    if matrix.ndim != 2:
        raise DataError(f"The shape of {source} is {matrix.shape}. Give it a row for each record.")
    rows = sparse.csr_array(matrix)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


class SparseTable(FileTable):
    """`names` lists the matrix's columns, then those of the table `beside` it, such as a file's labels."""

    def __init__(
        self,
        matrix: Matrix,
        names: Sequence[str],
        source: str,
        beside: FileTable | None = None,
        lines: Ints | None = None,
    ) -> None:
        """`lines` says where each row is in a text file."""
        self._matrix, self._beside = matrix, beside
        self.row_count, self._width = matrix.shape
        self._unit = "row" if lines is None else "line"
        self._places = np.arange(1, self.row_count + 1) if lines is None else lines
        self.names, self.source = names, source
        self.not_predictors = range(self._width, len(names))

    def kinds(self, positions: Positions) -> list[Kind]:
        wanted = as_array(positions)
        kinds: list[Kind] = ["number"] * len(wanted)
        for at in np.flatnonzero(wanted >= self._width).tolist():
            kinds[at : at + 1] = self._other.kinds([wanted[at] - self._width])
        return kinds

    def numbers(self, positions: Sequence[int]) -> Floats:
        wanted = as_array(positions)
        inside = wanted < self._width
        if not inside.any() and len(wanted):
            return self._other.numbers((wanted - self._width).tolist())
        if inside.all():
            return finite_numbers(self, positions, self._columns(wanted).toarray().T)
        return self.sparse_numbers(wanted).toarray().T

    def sparse_numbers(self, positions: Positions) -> Matrix:
        wanted = as_array(positions)
        inside = wanted < self._width
        if not inside.all():
            others = sparse.csr_array(self.numbers(wanted[~inside].tolist()).T)
            both = sparse.hstack([self.sparse_numbers(wanted[inside]), others], "csr")
            return _taken(both, np.argsort(np.argsort(~inside, kind="stable")))
        matrix = self._columns(wanted)
        if matrix.dtype not in (np.float32, np.float64):
            with np.errstate(over="ignore"):
                values = matrix.data.astype(np.float64)
            matrix = sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
        for at in np.flatnonzero(np.isinf(matrix.data))[:1].tolist():
            row = int(np.searchsorted(matrix.indptr, at, "right")) - 1
            raise self.fault(wanted[matrix.indices[at]], row, matrix.data[at], INFINITE)
        return matrix

    def labels(self, position: int) -> Labels:
        if position >= self._width:
            return self._other.labels(position - self._width)
        return numeric_labels(self._column(position))

    def number_labels(self, position: int) -> Labels:
        if position >= self._width:
            return self._other.number_labels(position - self._width)
        return self.labels(position)

    def copied(self, position: int) -> Any:
        from gpsserve.tables import arrow

        if position >= self._width:
            return self._other.copied(position - self._width)
        column = self._column(position)
        return arrow.column(column.astype(np.float64) if column.itemsize > 8 else column)

    def only(self, rows: Ints) -> "SparseTable":
        table = copy.copy(self)
        table._matrix, table._places, table.row_count = self._matrix[rows], self._places[rows], len(rows)
        table._beside = self._beside and self._beside.only(rows)
        return table

    def place(self, row: int) -> str:
        return f"{self._unit} {self._places[row]} of {self.source}"

    @property
    def _other(self) -> FileTable:
        assert self._beside is not None
        return self._beside.parsing(self.missing_codes)

    def _columns(self, wanted: Ints) -> Matrix:
        return _taken(self._matrix, wanted)

    def _column(self, position: int) -> Any:
        return self._matrix[:, position : position + 1].toarray().ravel()


def _taken(matrix: Matrix, columns: Ints) -> Matrix:
    if len(columns) == matrix.shape[1] and (np.diff(columns) == 1).all():
        return matrix
    chosen = matrix[:, columns]
    chosen.sort_indices()
    return chosen
