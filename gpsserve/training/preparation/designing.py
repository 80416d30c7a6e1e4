"""Making the design: each predictor's terms and which are stored sparse. Then the shards' raw rows."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from gpsserve.arrays import Bools, Floats, Ints
from gpsserve.model.evaluation import TermEvaluator
from gpsserve.model.inputs import MISSING, UNSEEN, CategoryInput, Input
from gpsserve.model.names import NumberedNames
from gpsserve.model.terms import LevelIn, Term
from gpsserve.training.matrices.sparse import SparseColumns, joined
from gpsserve.training.options import Options
from gpsserve.training.preparation.columns import name_order
from gpsserve.training.preparation.data_rows import Census, census, merged_census
from gpsserve.training.preparation.dataset import Dataset
from gpsserve.training.preparation.dealing import Dealt, DealtRows
from gpsserve.training.preparation.design import Design
from gpsserve.training.preparation.levels import learn_levels
from gpsserve.training.preparation.narrowing import shard_quantiles
from gpsserve.training.preparation.tallies import Tally
from gpsserve.training.rows import RawRows
from gpsserve.training.shards import Shards
from gpsserve.training.terms.plain import (
    Plain,
    plain_category,
    plain_number,
    quantile_shares,
    reference_levels,
)

# A category's dummies are sparse where it has more levels than this, and they would take this many values.
_FEW_LEVELS = 32
_SPARSE_FROM_VALUES = 1 << 20


class _Storage(NamedTuple):
    """How a shard makes its `RawRows`."""

    categories: list[Plain]  # each with only its sparse terms
    sparse_numbers: list[tuple[int, Plain]]  # by their places among the `NumberColumns`
    has_sparse_columns: bool
    first_rows: Ints
    first_units: Ints


def design_columns(data: Dataset, dealt: Dealt, options: Options) -> tuple[Design, Shards[RawRows]]:
    predictors, numbers, designer = data.predictors, data.numbers, _Designer(data, dealt, options)
    is_prepared = numbers.has_gaps[: numbers.dense_count] | bool(options.cap)
    complete, dense = (_in_name_order(data, chosen) for chosen in (~is_prepared, is_prepared))
    prepared = [*dense.tolist(), *range(numbers.dense_count, len(numbers.positions))]
    found = Census(dealt.partition.learn_rows, np.empty((2, 0), np.intp), [])
    if prepared or predictors.categories:
        found = dealt.shards.merged(partial(_census, prepared), merged_census)
    plains = designer.numbers(prepared, found)
    for column, plain in plains:
        if column < numbers.dense_count:
            designer.add(plain, int(numbers.positions[column]), column, plain.terms)
    references = reference_levels(predictors, options)
    tallies = dict(zip(predictors.categories, found.tallies, strict=True))
    for name in sorted(tallies, key=name_order):
        designer.add_category(name, tallies[name], references.get(name))
    sparse_numbers = [(column, plain) for column, plain in plains if column >= numbers.dense_count]
    for column, plain in sparse_numbers:
        designer.add(plain, int(numbers.positions[column]), None, [])
    terms = designer.dense + designer.sparse
    term_positions = np.array([position for position, _ in terms], np.intp)
    sparse_positions = term_positions[:0] if numbers.plain_sparse is None else numbers.plain_sparse
    design = Design(
        names=predictors.names,
        offered=predictors.offered,
        lists=predictors.lists,
        positions=np.concatenate([numbers.positions[complete], term_positions, sparse_positions]),
        dense_count=len(complete) + len(designer.dense),
        complete=complete,
        terms=[term for _, term in terms],
        inputs=designer.inputs,
        input_rows=designer.input_rows,
        unused=predictors.left_out | dict.fromkeys(designer.empty, "empty"),
        filled_values=designer.filled_values,
    )
    has_sparse = design.column_count > design.dense_count
    storage = _Storage(designer.categories, sparse_numbers, has_sparse, data.first_rows, dealt.first_units)
    return design, dealt.shards.derive(partial(_raw_rows, storage))


def _in_name_order(data: Dataset, chosen: Bools) -> Ints:
    columns, names = np.flatnonzero(chosen), data.predictors.names
    positions = data.numbers.positions[columns]
    if isinstance(names, NumberedNames):
        return columns[positions.argsort()]
    keys = [name_order(names[position]) for position in positions.tolist()]
    return columns[sorted(range(len(keys)), key=keys.__getitem__)]


class _Designer:
    def __init__(self, data: Dataset, dealt: Dealt, options: Options) -> None:
        self._data, self._dealt, self._options = data, dealt, options
        self.dense: list[tuple[int, Term]] = []  # each with its predictor's position
        self.sparse: list[tuple[int, Term]] = []
        self.categories: list[Plain] = []
        self.inputs: dict[str, Input] = {}
        self.input_rows: dict[str, int] = {}
        self.empty: list[str] = []
        self.filled_values = 0

    def numbers(self, columns: Sequence[int], found: Census) -> list[tuple[int, Plain]]:
        """Prepare those of the columns that have a value in the learn rows."""
        data, options = self._data, self._options
        names = {column: data.predictors.names[data.numbers.positions[column]] for column in columns}
        is_filled, every = found.gaps[0] < found.learn_rows, np.array(columns, np.intp)
        self.empty += [names[column] for column in every[~is_filled].tolist()]
        self.filled_values += int(found.gaps[1, is_filled].sum())
        filled, shares = every[is_filled], quantile_shares(options)
        quantiles = shard_quantiles(self._dealt.shards, _learn_values, filled, shares, found.learn_rows)
        facts = zip(filled.tolist(), quantiles.tolist(), found.gaps[0, is_filled].tolist(), strict=True)
        return [(column, plain_number(names[column], own, gaps, options)) for column, own, gaps in facts]

    def add_category(self, name: str, tally: Tally, reference: str | None) -> None:
        levels = learn_levels(name, tally, self._data.missing_codes, self._options.case)
        if not levels.items:
            self.empty.append(name)
            return
        plain = plain_category(name, levels, tally, reference, self._options)
        dense = plain.terms
        if len(dense) > _FEW_LEVELS and len(dense) * self._dealt.partition.learn_rows >= _SPARSE_FROM_VALUES:
            # The commonest level may fill most rows, and a sparse column is not centred.
            commonest = (LevelIn(name, (cast(CategoryInput, plain.input).most_frequent,)),)
            dense = [term for term in dense if term == commonest]
        sparse = self.add(plain, self._data.predictors.categories[name], len(self.categories), dense)
        self.categories.append(plain._replace(terms=sparse))

    def add(self, plain: Plain, position: int, row: int | None, dense: list[Term]) -> list[Term]:
        """Give the terms that are left to be sparse."""
        sparse = [] if dense is plain.terms else [term for term in plain.terms if term not in dense]
        self.inputs[plain.input.name] = plain.input
        if row is not None:
            self.input_rows[plain.input.name] = row
        self.dense += [(position, term) for term in dense]
        self.sparse += [(position, term) for term in sparse]
        return sparse


def _census(numbers: list[int], shard: DealtRows) -> Census:
    return census(numbers, shard.data, shard.is_learn)


def _learn_values(shard: DealtRows, columns: Ints) -> tuple[Floats, Floats]:
    data, rows = shard.data, shard.data.rows[shard.is_learn]
    values = np.array([data.values(column)[rows] for column in columns.tolist()], np.float64)
    return values, data.weights[shard.is_learn]


def _raw_rows(storage: _Storage, shard: DealtRows) -> RawRows:
    data, ordering = shard.data, shard.ordering
    levels, stored = np.empty((len(storage.categories), len(data.rows)), np.int32), []
    for (item, terms), codes in zip(storage.categories, levels, strict=True):
        category = cast(CategoryInput, item)
        codes[:] = data.categories[category.name].codes(category.levels, data.rows)
        if terms:
            stored.append(_dummies(category, terms, codes[ordering.order]))
    if data.sparse:
        rows = data.rows[ordering.order]
        stored += [
            _sparse_terms(plain, data.values(column)[rows]) for column, plain in storage.sparse_numbers
        ]
        stored.append(data.sparse.plain_columns(rows))
    units = shard.groups
    if units is None:
        units = shard.is_learn.cumsum() + (storage.first_units[data.number] - 1)
    sparse, first_row = (
        joined(stored) if storage.has_sparse_columns else None,
        int(storage.first_rows[data.number]),
    )
    observed, offsets, trials = data.observations
    return RawRows(
        data.numbers,
        data.rows,
        levels,
        sparse,
        observed,
        data.weights,
        ordering,
        units,
        offsets,
        trials,
        first_row,
    )


def _sparse_terms(plain: Plain, values: Floats) -> SparseColumns:
    found = TermEvaluator([plain.input], plain.terms).evaluate(values[np.newaxis], np.empty((0, 0), np.int32))
    terms, rows = np.nonzero(found)
    starts = np.searchsorted(terms, np.arange(len(found) + 1))
    return SparseColumns(starts, rows.astype(np.int32), found[terms, rows])


def _dummies(category: CategoryInput, terms: list[Term], codes: Ints) -> SparseColumns:
    columns = np.full(len(category.levels.items) + 2, len(terms))
    columns[[cast(LevelIn, term[0]).levels[0] for term in terms]] = np.arange(len(terms))
    columns[UNSEEN] = columns[category.most_frequent]
    columns[MISSING] = len(terms) if category.fill is None else columns[category.fill]
    owners = columns[codes].astype(np.min_scalar_type(len(terms)))
    starts = np.append(0, np.bincount(owners, minlength=len(terms) + 1)[:-1].cumsum())
    rows = owners.argsort(kind="stable")[: starts[-1]]
    return SparseColumns(starts, rows.astype(np.int32), np.ones(len(rows)))
