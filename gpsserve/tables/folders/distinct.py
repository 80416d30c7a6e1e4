"""The kind of a column that lies in several files, from its distinct values."""

from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa

from gpsserve.model.missing_codes import MissingCodes
from gpsserve.tables import arrow
from gpsserve.tables.arrow_tables import ArrowTable
from gpsserve.tables.table import Kind
from gpsserve.tables.text_columns import text_kind


def kind_of_distinct(
    name: str, counts: Mapping[str, int], codes: MissingCodes, locate: Callable[[str], str]
) -> Kind:
    """`counts` gives each text's rows, and `locate` the place of its first, for a message."""
    texts = list(counts)

    class Distinct(ArrowTable):
        def place(self, row: int) -> str:
            return locate(texts[row])

    table = Distinct(pa.Table.from_arrays([arrow.strings(texts)], [name]), "the files").parsing(codes)
    return text_kind(table, 0, np.array(list(counts.values())))
