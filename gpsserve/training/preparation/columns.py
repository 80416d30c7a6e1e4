"""One column of a table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.model.values import level_text
from gpsserve.tables.table import Labels, Table
from gpsserve.training.preparation.tallies import Spellings


@dataclass(frozen=True)
class Column:
    table: Table
    position: int

    @property
    def name(self) -> str:
        return self.table.names[self.position]

    @cached_property
    def labels(self) -> Labels:
        return self.table.labels(self.position)

    def text(self, row: int) -> str:
        return level_text(self.labels.values[self.labels.codes[row]])

    def spellings(self) -> Spellings:
        return Spellings(self.labels, self.table.number_labels(self.position).values)

    def numbers(self) -> Floats:
        return self.table.numbers([self.position])[0].astype(np.float64)


def name_order(name: str) -> tuple[int, str]:
    """Order the training columns by name, so that a tie between two does not depend on their order in a file.

    X1, X2 and onwards keep their order.
    """
    return len(name), name.casefold()
