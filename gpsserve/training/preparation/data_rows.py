"""A shard whose predictors have been read, and the counts that settle how each is prepared."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.training.preparation.marks import Marks
from gpsserve.training.preparation.observations import Observations
from gpsserve.training.preparation.sparse_numbers import SparseNumbers
from gpsserve.training.preparation.tallies import Spellings, Tally, merged_tallies


class NumberColumns(NamedTuple):
    """The columns of numbers that are held whole, and after them the sparse ones that need preparing."""

    positions: Ints
    has_gaps: Bools
    dense_count: int
    plain_sparse: Ints | None  # the positions of the other sparse ones


@dataclass(frozen=True)
class DataRows:
    """A shard. Its predictors cover every row of its table; the other arrays only the kept `rows`."""

    number: int
    numbers: Floats
    sparse: SparseNumbers | None
    columns: NumberColumns
    categories: dict[str, Spellings]
    rows: Ints
    observations: Observations
    weights: Floats
    marks: Marks
    dropped_rows: Counter[str]  # by reason
    gaps: Counter[int | str]  # under `--missing drop`, the rows that miss each number and category

    def values(self, column: int) -> Floats:
        """Give one of the `NumberColumns`, for every row of the table."""
        beyond = column - len(self.numbers)
        return self.sparse.prepared_column(beyond) if self.sparse and beyond >= 0 else self.numbers[column]


class Census(NamedTuple):
    """Of some columns of numbers, and of every category."""

    learn_rows: int
    gaps: Ints  # two array rows: among the learn rows, and among all kept rows
    tallies: list[Tally]  # of the learn rows


def census(numbers: Sequence[int], shard: DataRows, is_learn: Bools) -> Census:
    gaps = np.zeros((2, len(numbers)), np.intp)
    for place, column in enumerate(numbers):
        missing = np.isnan(shard.values(column))[shard.rows]
        gaps[:, place] = np.count_nonzero(missing & is_learn), np.count_nonzero(missing)
    rows, weights = shard.rows[is_learn], shard.weights[is_learn]
    return Census(len(rows), gaps, [column.tally(rows, weights) for column in shard.categories.values()])


def merged_census(first: Census, second: Census) -> Census:
    tallies = merged_tallies(first.tallies, second.tallies)
    return Census(first.learn_rows + second.learn_rows, first.gaps + second.gaps, tallies)
