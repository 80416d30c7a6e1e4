"""Opening whatever the user has as a table. Each reader is imported only when its kind of data comes."""

import os
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpsserve.errors import DataError, quoted
from gpsserve.tables.data_files import read_file
from gpsserve.tables.matrices import MatrixTable, matrix_columns
from gpsserve.tables.table import Table


def open_table(
    data: Any,
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    first_index: int | str | None = None,
    matrix_names: Sequence[str] | None = None,
) -> Table:
    """Open a file, a frame or a matrix. `encoding`, `decimal`, `sheet` and `first_index` describe a file.

    `matrix_names` are the columns of training, for data that does not name its own.
    """
    if isinstance(data, str | os.PathLike):
        return read_file(data, encoding, decimal, sheet, first_index, matrix_names)
    if _is_pandas(data, "DataFrame"):
        return _frame_table(data, "the frame")
    if _is_arrow(data) and hasattr(data, "schema"):
        return _arrow_table(data, "the frame")
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data):
        from gpsserve.tables.sparse import SparseTable, canonical

        names = matrix_columns(data.shape[-1], matrix_names, "the matrix") if data.ndim == 2 else ()
        return SparseTable(canonical(data, "the matrix"), names, "the matrix")
    if hasattr(type(data), "columns") or isinstance(data, dict):  # as a matrix, it would lose its names
        raise DataError(
            f"Cannot read a {type(data).__name__} of this kind. "
            "Give a pandas or Polars frame, or an Arrow table."
        )
    matrix = _as_array(data)
    if matrix.ndim != 2:
        found = f"an array of shape {matrix.shape}" if matrix.ndim else f"of type {type(data).__name__}"
        hint = " Use reshape(1, -1) for one record, or reshape(-1, 1) for one column." * (matrix.ndim == 1)
        raise DataError(f"The data must be a file's path, a frame or a 2-D matrix, but it is {found}.{hint}")
    return _array_table(matrix, matrix_columns(matrix.shape[1], matrix_names, "the matrix"), "the matrix")


def vector_table(values: Any, default_name: str) -> Table:
    """Make a table of one column from a target or a weight that is given as a vector."""
    if _is_pandas(values, "DataFrame") and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if _is_pandas(values, "Categorical") or _is_pandas(values, "Index"):
        values = sys.modules["pandas"].Series(values)
    if _is_pandas(values, "Series"):
        name = values.name if isinstance(values.name, str) and values.name.strip() else default_name
        return _frame_table(values.to_frame(name), "the vector")
    if _is_arrow(values) and len((table := _arrow_table(values, "the vector", default_name)).names) == 1:
        return table
    is_sparse_column = hasattr(values, "toarray") and values.shape[1:] in ((), (1,))
    vector = _as_array(values.toarray() if is_sparse_column else values)
    if vector.ndim == 0 or vector.shape[1:] not in ((), (1,)):
        raise DataError(
            f"{quoted(default_name)} must be a column's name or a vector with a value for each row, "
            f"but its shape is {vector.shape}."
        )
    column = vector.reshape(-1, 1)
    return _array_table(column.astype(str) if column.dtype == bool else column, [default_name], "the vector")


def aligned_vector(values: Any, name: str, table: Table) -> Table:
    """Make a table of a vector that has a value for each of `table`'s rows."""
    vector = vector_table(values, name)
    if vector.row_count != table.row_count:
        raise DataError(
            f"The {name} has {vector.row_count:,} values, and {table.source} has {table.row_count:,} rows. "
            "Give one for each row."
        )
    ours, theirs = table.index, vector.index
    if ours is not None and hasattr(values, "iloc") and not ours.equals(theirs) and set(ours) == set(theirs):
        raise DataError(
            f"The {name} has the index of {table.source} in another order. Match them with .loc[frame.index]."
        )
    return vector


def _is_arrow(data: Any) -> bool:
    """Polars, pyarrow and others hand over their columns through this interface."""
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")


def _arrow_table(data: Any, source: str, default_name: str = "") -> Table:
    import pyarrow as pa

    from gpsserve.tables.arrow_tables import ArrowTable

    if not hasattr(data, "schema"):
        column = pa.chunked_array(data if hasattr(data, "__arrow_c_stream__") else [data])
        data = pa.table({getattr(data, "name", "").strip() or default_name: column})
    return ArrowTable(pa.table(data), source)


def _is_pandas(data: Any, class_name: str) -> bool:
    return "pandas" in sys.modules and isinstance(data, getattr(sys.modules["pandas"], class_name))


def _as_array(data: Any) -> NDArray[Any]:
    if hasattr(data, "nnz"):
        raise DataError("Sparse data must be a SciPy matrix or array, and a sparse vector one column.")
    if hasattr(data, "recordmask"):  # a masked array, whose mask np.asarray would drop
        data = data.astype(np.float64 if data.dtype.kind in "fiub" else object).filled(np.nan)
    try:
        array = np.asarray(data)
    except ValueError:
        raise DataError(
            "The rows of the data differ in length. Give each a value for every column."
        ) from None
    if array.dtype.kind == "c":
        raise DataError("The data holds complex numbers. Give real ones.")
    # In a list that mixes text with numbers, NumPy would turn a missing number into the word "nan".
    return np.asarray(data, object) if array.dtype.kind == "U" else array


def _array_table(matrix: NDArray[Any], names: Sequence[str], source: str) -> Table:
    if matrix.dtype.kind in "fiub":
        return MatrixTable(matrix, names, source)
    import pandas as pd

    return _frame_table(pd.DataFrame(matrix, columns=list(names)).infer_objects(), source)


def _frame_table(frame: Any, source: str) -> Table:
    from gpsserve.tables.frames import FrameTable

    return FrameTable(frame, source)
