"""The passes that turn a shard's raw rows into the engine's: sorted by part, centred and scaled."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.training.matrices.dense import DenseMatrix
from gpsserve.training.matrices.matrix import Matrix
from gpsserve.training.matrices.source import Source
from gpsserve.training.matrices.sparse import SparseMatrix
from gpsserve.training.matrices.sparse_kernels import sum_parts
from gpsserve.training.preparation.design import Design
from gpsserve.training.rows import RawRows, Rows
from gpsserve.training.threads import share

_SHIFT_SAMPLE = 5


class Transform(NamedTuple):
    """A laid-out value is (raw - centre) * factor."""

    centres: Floats
    factors: Floats
    target_centre: float
    target_scale: float
    removes_offsets: bool  # from the target
    dtype: type


def net_target(raw: RawRows, removes_offsets: bool) -> Floats:
    return raw.observed - raw.offsets if removes_offsets and raw.offsets is not None else raw.observed


def _for_dense_sources(design: Design, raw: RawRows, work: Callable[[slice, Source], None]) -> None:
    """The first source may be large, and shares its own work out."""
    pieces = design.dense_spans(len(raw.kept))
    for batch in (pieces[:1], pieces[1:]):
        share(lambda span: work(span, design.source(raw, span)), batch)


def typical_values(design: Design, learn_parts: int, removes_offsets: bool, raw: RawRows) -> list[Floats]:
    """Give a value from the learn rows for each dense column and for the target, if the shard has any.

    Taking it off before squaring keeps the variance of a column near 1e9 exact.
    """
    learn = np.flatnonzero(raw.ordering.parts < learn_parts)
    if not len(learn):
        return []
    sample = learn[np.linspace(0, len(learn) - 1, _SHIFT_SAMPLE).astype(np.intp)]
    values = np.vstack([design.dense_values(raw, sample), net_target(raw, removes_offsets)[sample]])
    return [np.sort(values)[:, _SHIFT_SAMPLE // 2].copy()]


def part_sums(
    design: Design, shifts: Floats, learn_parts: int, removes_offsets: bool, raw: RawRows
) -> list[Floats]:
    """Give, by part, the weight and the columns' sums and squares, of which the target's come last.

    Also count each column's learn rows that are not 0, and give the offsets' sums by part.
    """
    ordering, first_sparse = raw.ordering, design.dense_count
    parts, count = ordering.parts, ordering.part_count
    sums, filled = np.zeros((2, count, design.column_count + 1)), np.zeros(design.column_count + 1)

    def add_dense(span: slice, source: Source) -> None:
        found = source.part_sums(parts, raw.weights, shifts[span], count)
        sums[:, :, span], filled[span] = found[:2], found[2, :learn_parts].sum(axis=0)

    _for_dense_sources(design, raw, add_dense)
    add_dense(
        slice(-1, None),
        Source(net_target(raw, removes_offsets)[np.newaxis], np.arange(1), np.arange(len(parts))),
    )
    if (sparse := raw.sparse) is not None:
        sorted_parts, weights = parts[ordering.order], raw.weights[ordering.order]

        def add_sparse(span: slice) -> None:
            by_row, counts = (sorted_parts, weights), filled[first_sparse:]
            sum_parts(*sparse, span.start, span.stop, *by_row, learn_parts, first_sparse, sums, counts)

        share(add_sparse, sparse.spans())
    offsets = raw.weights * (0.0 if raw.offsets is None else raw.offsets)
    return [sums, filled[:-1], *(np.bincount(parts, own, count) + 0.0 for own in (raw.weights, offsets))]


def lay_out(design: Design, transform: Transform, raw: RawRows) -> Rows:
    order, places = raw.ordering.order, raw.ordering.places
    values: Floats = np.empty((design.dense_count, len(order)), transform.dtype)

    def fill(span: slice, source: Source) -> None:
        source.gather(places, transform.centres[span], transform.factors[span], values[span])

    _for_dense_sources(design, raw, fill)
    matrix: Matrix = DenseMatrix(values)
    if raw.sparse is not None:
        scaled = transform.factors[design.dense_count :].repeat(np.diff(raw.sparse.starts))
        scaled *= raw.sparse.values
        matrix = SparseMatrix(DenseMatrix(values), raw.sparse._replace(values=scaled.astype(transform.dtype)))
    observed = (
        net_target(raw, transform.removes_offsets)[order] - transform.target_centre
    ) / transform.target_scale
    offsets: Floats | None = (
        None if raw.offsets is None else (raw.offsets[order] / transform.target_scale).astype(transform.dtype)
    )
    return Rows(
        matrix=matrix,
        bounds=raw.ordering.bounds,
        observed=observed.astype(transform.dtype),
        raw_observed=raw.observed[order],
        weights=raw.weights[order],
        units=raw.units[order],
        table_rows=raw.first_row + raw.kept[order],
        offsets=None if transform.removes_offsets else offsets,
        removed=offsets if transform.removes_offsets else None,
        trials=None if raw.trials is None else raw.trials[order].astype(transform.dtype),
    )
