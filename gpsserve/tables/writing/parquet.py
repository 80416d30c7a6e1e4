"""Columns as a Parquet file, with their types."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from gpsserve.tables.arrow import Column

# Blocks are gathered into row groups of this size, since readers are slow on many small ones.
_GROUP_BYTES = 32 << 20


class ParquetWriter:
    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._file: Any = None
        self._batches: list[Any] = []
        self._gathered = 0

    def write(self, columns: Mapping[str, Column]) -> None:
        batch = pa.RecordBatch.from_arrays(list(columns.values()), list(columns))
        if self._file is None:
            self._file = pq.ParquetWriter(self._stream, batch.schema)
        self._batches.append(batch)
        self._gathered += batch.nbytes
        if self._gathered >= _GROUP_BYTES:
            self.finish()

    def finish(self) -> None:
        if self._batches:
            self._file.write_table(pa.Table.from_batches(self._batches))
        self._batches, self._gathered = [], 0

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
