"""A file of `scipy.sparse.save_npz`. Any further arrays in it, such as a target, are columns too."""

import zipfile
import zlib
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from gpsserve.errors import DataError, quoted
from gpsserve.files import FilePath
from gpsserve.tables import arrow
from gpsserve.tables.arrow_tables import ArrowTable
from gpsserve.tables.formats import NPZ, damaged, opened, source_name
from gpsserve.tables.matrices import matrix_columns, with_others, without_others
from gpsserve.tables.sparse import SparseTable, canonical

_MATRIX_KEYS = {
    "format",
    "shape",
    "data",
    "indices",
    "indptr",
    "row",
    "col",
    "coords",
    "offsets",
    "_is_array",
}
_FAULTS = (
    ValueError,
    TypeError,
    KeyError,
    EOFError,
    OverflowError,
    NotImplementedError,
    RuntimeError,
    AttributeError,
)
_ADVICE = "To add a column such as the target: numpy.savez('both.npz', **numpy.load('matrix.npz'), y=y)."


def read_npz(path: FilePath, trained: Sequence[str] | None) -> SparseTable:
    source = source_name(path)
    try:
        with opened(path) as stream:
            arrays = _further_arrays(stream, source)
            stream.seek(0)
            matrix = sparse.load_npz(stream)  # it never unpickles
            _check_indices(matrix)
        names = matrix_columns(matrix.shape[-1], without_others(trained, arrays), source)
        matrix = canonical(matrix, source)
    except DataError:
        raise
    except MemoryError:
        raise DataError(f"The matrix in {source} is too large for this machine's memory. Split it.") from None
    except (*_FAULTS, zipfile.BadZipFile, zlib.error):
        raise damaged(path, NPZ) from None
    columns = {name: _column(name, values, matrix.shape[0], source) for name, values in arrays.items()}
    beside = ArrowTable(pa.table(columns), source)
    table = SparseTable(matrix, with_others(names, beside.names, source), source, beside if columns else None)
    table.advice = _ADVICE
    return table


def _further_arrays(stream: BinaryIO, source: str) -> dict[str, NDArray[Any]]:
    arrays = {}
    with np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
        if "format" not in archive:
            raise DataError(f"There is no sparse matrix in {source}. Save one with scipy.sparse.save_npz.")
        for name in (name for name in archive if name not in _MATRIX_KEYS):
            try:
                arrays[name] = np.asarray(archive[name])
            except ValueError:
                raise DataError(
                    f"The array {quoted(name)} in {source} is damaged or holds Python objects, which are "
                    "never loaded. Save it as numbers, or as text with astype(str)."
                ) from None
    return arrays


def _check_indices(matrix: Any) -> None:
    """SciPy's compiled code trusts them, and loading does not look at them all."""
    if hasattr(matrix, "indptr"):
        if (np.diff(matrix.indptr) < 0).any():
            raise ValueError("the rows overlap")
        matrix.check_format(full_check=True)


def _column(name: str, values: NDArray[Any], rows: int, source: str) -> arrow.Column:
    if values.shape not in ((rows,), (rows, 1)) or values.dtype.kind not in "fiubU":
        raise DataError(
            f"The array {quoted(name)} in {source} has the shape {values.shape} and the type "
            f"{quoted(values.dtype)}. Give it a number or a text for each of the {rows:,} rows, or remove it."
        )
    is_odd_float = values.dtype.kind == "f" and values.itemsize not in (4, 8)
    return arrow.column(values.ravel().astype(np.float64 if is_odd_float else values.dtype.newbyteorder("=")))
