"""A pandas frame as a table. Each column reads as it would from the CSV file that pandas writes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gpsserve.arrays import Floats, Positions
from gpsserve.errors import quoted
from gpsserve.model.values import Value
from gpsserve.tables.matrices import as_slice, finite_numbers, numeric_labels
from gpsserve.tables.table import Kind, Labels, Table, check_names
from gpsserve.tables.text_columns import labels_as_numbers, text_kind, text_numbers


class FrameTable(Table):
    def __init__(self, frame: pd.DataFrame, source: str) -> None:
        self._frame = frame
        self.source = source
        self.names = [str(name).strip() for name in frame.columns.tolist()]
        check_names(self.names, source)
        self.row_count = len(frame)
        self.index = frame.index
        self._dtypes: list[Any] = frame.dtypes.tolist()
        self._labels: dict[int, Labels] = {}

    def kinds(self, positions: Positions) -> list[Kind]:
        return [_declared_kind(self._dtypes[position]) or text_kind(self, position) for position in positions]

    def numbers(self, positions: Sequence[int]) -> Floats:
        wanted = np.asarray(positions, np.intp)
        dtypes = [self._dtypes[position] for position in positions]
        native = np.array([isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in dtypes], bool)
        together = self._frame.iloc[:, as_slice(wanted[native].tolist())].to_numpy().T
        if native.all():
            return finite_numbers(self, positions, together)
        numbers = np.empty((len(positions), self.row_count))
        numbers[native] = together
        for place in np.flatnonzero(~native).tolist():
            if _declared_kind(dtypes[place]) == "number":
                numbers[place] = self._frame.iloc[:, positions[place]].to_numpy(np.float64, na_value=np.nan)
            else:
                numbers[place] = text_numbers(self, positions[place])
        return finite_numbers(self, positions, numbers)

    def labels(self, position: int) -> Labels:
        if position not in self._labels:
            self._labels[position] = self._read_labels(position)
        return self._labels[position]

    def _read_labels(self, position: int) -> Labels:
        column = self._frame.iloc[:, position]
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu":
            return numeric_labels(column.to_numpy())
        if _declared_kind(column.dtype) is None and pd.api.types.infer_dtype(column) != "string":
            # Spelt first: True and 1 would count as one value, and a list cannot be hashed.
            column = pd.Series([_label(value) for value in column], dtype=object).mask(
                column.isna().to_numpy()
            )
        codes, distinct = column.array.factorize()
        spelt = (
            pd.Index(distinct).astype(str) if _declared_kind(column.dtype) == "date" else np.asarray(distinct)
        )
        values: list[Value] = [_label(value) for value in spelt]
        if (codes < 0).any():
            return Labels([*values, None], np.where(codes < 0, len(values), codes))
        return Labels(values, codes)

    def number_labels(self, position: int) -> Labels:
        return labels_as_numbers(self, position)

    def place(self, row: int) -> str:
        return f"row {row + 1} of {self.source} (index {quoted(self.index[row])})"


def _declared_kind(dtype: Any) -> Kind | None:
    """Give the kind that a dtype settles, or None where the values must be read."""
    if dtype.kind in ("f", "i", "u"):
        return "number"
    if dtype.kind in ("m", "M") or isinstance(dtype, pd.PeriodDtype):
        return "date"
    if dtype.kind == "b" or isinstance(dtype, pd.CategoricalDtype):
        return "text"
    return "text" if isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "index_type") else None


def _label(value: object) -> Value:
    if isinstance(value, float | np.floating):
        return float(str(value))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
