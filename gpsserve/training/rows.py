"""One shard of the rows: as preparation hands it over, and as the engine lays it out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.families.family import Targets
from gpsserve.training.matrices.matrix import Matrix
from gpsserve.training.matrices.sparse import SparseColumns


@dataclass(frozen=True)
class Ordering:
    """The engine keeps a shard's rows sorted by part, so that a part is a slice."""

    parts: Ints  # for each row, in the data's order
    part_count: int

    @cached_property
    def order(self) -> Ints:
        return np.argsort(self.parts.astype(np.min_scalar_type(self.part_count)), kind="stable")

    @cached_property
    def places(self) -> Ints:
        places = np.empty_like(self.order)
        places[self.order] = np.arange(len(places))
        return places

    @cached_property
    def bounds(self) -> Ints:
        return np.concatenate([[0], np.cumsum(np.bincount(self.parts, minlength=self.part_count))])


@dataclass(frozen=True)
class RawRows:
    """`numbers` covers every row of the shard's table; the other arrays only the `kept` rows, in order."""

    numbers: Floats  # an array row for each column, which may be a view of the user's data
    kept: Ints
    levels: Ints  # an array row for each category
    sparse: SparseColumns | None  # the design's sparse columns, whose rows are already sorted by part
    observed: Floats
    weights: Floats
    ordering: Ordering
    units: Ints  # a learn row's group, or else its number among all shards' learn rows
    offsets: Floats | None  # with the log of any exposure
    trials: Floats | None
    first_row: int = 0  # the table rows in the shards before this one


@dataclass(frozen=True)
class Rows:
    """Every array is sorted by part."""

    matrix: Matrix
    bounds: Ints
    observed: Floats  # working values, in the matrix's precision
    raw_observed: Floats
    weights: Floats
    units: Ints
    table_rows: Ints
    offsets: Floats | None  # working values, to add to the linear predictor
    removed: Floats | None  # working offsets that were taken off the target instead, under an identity link
    trials: Floats | None
    repeats: Floats | None = None  # for resamples: a row for each fit, to multiply the learn rows' weights

    def targets(self, rows: slice) -> Targets:
        return Targets(self.observed[rows], None if self.trials is None else self.trials[rows])

    def with_offsets(self, linear: Floats, rows: slice) -> Floats:
        """Add them in place."""
        return linear if self.offsets is None else np.add(linear, self.offsets[rows], out=linear)

    def slices(self, parts: Bools) -> list[slice]:
        """Give the rows of the marked parts, in as few slices as there can be."""
        marked = np.zeros(len(parts) + 2, bool)
        marked[1:-1] = parts
        edges = self.bounds[marked[1:] != marked[:-1]].tolist()
        return [slice(*pair) for pair in zip(edges[::2], edges[1::2], strict=True) if pair[0] < pair[1]]

    def parts(self, rows: slice) -> Ints:
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds.clip(rows.start, rows.stop)))
