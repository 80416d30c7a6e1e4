"""Making the design from the data: each predictor's terms, and which of them are stored sparse."""

from typing import NamedTuple, cast

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.model.evaluation import TermEvaluator
from gpsserve.model.inputs import MISSING, UNSEEN, CategoryInput, Input
from gpsserve.model.terms import LevelIn, Term
from gpsserve.training.matrices.sparse import SparseColumns, joined
from gpsserve.training.options import Options
from gpsserve.training.preparation.columns import name_order
from gpsserve.training.preparation.dataset import Dataset
from gpsserve.training.preparation.design import Design
from gpsserve.training.preparation.levels import learn_levels
from gpsserve.training.rows import Ordering
from gpsserve.training.terms.plain import Plain, plain_category, plain_number, reference_levels

# A category's dummies are sparse where it has more levels than this, and they would take this many values.
_FEW_LEVELS = 32
_SPARSE_FROM_VALUES = 1 << 20


class Designed(NamedTuple):
    design: Design
    levels: Ints
    sparse: SparseColumns | None


def design_columns(data: Dataset, ordering: Ordering, learn: Ints, options: Options) -> Designed:
    """`learn` gives the learn rows' positions among the kept rows."""
    predictors, designer = data.predictors, _Designer(data, ordering, learn, options)
    is_prepared = predictors.has_gaps | bool(options.cap)
    for row in predictors.in_name_order(is_prepared).tolist():
        designer.add_dense_number(row)
    references = reference_levels(predictors, options)
    for name in sorted(predictors.categories, key=name_order):
        designer.add_category(name, references.get(name))
    complete, sparse_positions = predictors.in_name_order(~is_prepared), predictors.offered[:0]
    if sparse := predictors.sparse:
        raw, prepared = sparse.thin_columns(options.cap)
        for position, values in sparse.whole_columns(prepared):
            designer.add_sparse_number(position, values)
        designer.stored.append(sparse.by_column(raw, data.rows[ordering.order]))
        sparse_positions = sparse.positions[raw]
    terms = designer.dense + designer.sparse
    term_positions = np.array([position for position, _ in terms], np.intp)
    design = Design(
        names=predictors.names,
        offered=predictors.offered,
        lists=predictors.lists,
        positions=np.concatenate([predictors.number_positions[complete], term_positions, sparse_positions]),
        dense_count=len(complete) + len(designer.dense),
        complete=complete,
        terms=[term for _, term in terms],
        inputs=designer.inputs,
        input_rows=designer.input_rows,
        unused=predictors.left_out | dict.fromkeys(designer.empty, "empty"),
        filled_values=designer.filled_values,
    )
    levels = np.array(designer.levels, np.int32).reshape(-1, len(data.rows))
    return Designed(
        design, levels, joined(designer.stored) if design.column_count > design.dense_count else None
    )


class _Designer:
    def __init__(self, data: Dataset, ordering: Ordering, learn: Ints, options: Options) -> None:
        self._data, self._order, self._options = data, ordering.order, options
        self._learn, self._learn_rows, self._weights = learn, data.rows[learn], data.weights[learn]
        self.dense: list[tuple[int, Term]] = []  # each with its predictor's position
        self.sparse: list[tuple[int, Term]] = []
        self.stored: list[SparseColumns] = []
        self.levels: list[Ints] = []
        self.inputs: dict[str, Input] = {}
        self.input_rows: dict[str, int] = {}
        self.empty: list[str] = []
        self.filled_values = 0

    def add_dense_number(self, row: int) -> None:
        predictors = self._data.predictors
        if plain := self._number(int(predictors.number_positions[row]), predictors.numbers[row]):
            self.input_rows[plain.input.name] = row
            self.dense += [(plain.position, term) for term in plain.terms]

    def add_sparse_number(self, position: int, values: Floats) -> None:
        if plain := self._number(position, values):
            values = values[np.newaxis, self._data.rows[self._order]]
            found = TermEvaluator([plain.input], plain.terms).evaluate(values, np.empty((0, 0), np.int32))
            terms, rows = np.nonzero(found)
            starts = np.searchsorted(terms, np.arange(len(found) + 1))
            self.stored.append(SparseColumns(starts, rows.astype(np.int32), found[terms, rows]))
            self.sparse += [(position, term) for term in plain.terms]

    def add_category(self, name: str, reference: str | None) -> None:
        column, options = self._data.predictors.categories[name], self._options
        levels, codes = learn_levels(column, self._learn_rows, self._weights, options.case)
        if not levels.items:
            self.empty.append(name)
            return
        plain = plain_category(column, levels, codes[self._learn_rows], self._weights, reference, options)
        category, codes, dense = cast(CategoryInput, plain.input), codes[self._data.rows], plain.terms
        if len(dense) > _FEW_LEVELS and len(dense) * len(self._learn) >= _SPARSE_FROM_VALUES:
            # The commonest level may fill most rows, and a sparse column is not centred.
            commonest = (LevelIn(name, (category.most_frequent,)),)
            dense, sparse = [t for t in dense if t == commonest], [t for t in dense if t != commonest]
            self.stored.append(_dummies(category, sparse, codes[self._order]))
            self.sparse += [(plain.position, term) for term in sparse]
        self.inputs[name], self.input_rows[name] = category, len(self.levels)
        self.levels.append(codes)
        self.dense += [(plain.position, term) for term in dense]

    def _number(self, position: int, values: Floats) -> Plain | None:
        name, kept = self._data.predictors.names[position], values[self._data.rows].astype(np.float64)
        plain = plain_number(position, name, kept, self._learn, self._weights, self._options)
        if plain is None:
            self.empty.append(name)
        else:
            self.inputs[name] = plain.input
            self.filled_values += plain.filled_values
        return plain


def _dummies(category: CategoryInput, terms: list[Term], codes: Ints) -> SparseColumns:
    columns = np.full(len(category.levels.items) + 2, len(terms))
    columns[[cast(LevelIn, term[0]).levels[0] for term in terms]] = np.arange(len(terms))
    columns[UNSEEN] = columns[category.most_frequent]
    columns[MISSING] = len(terms) if category.fill is None else columns[category.fill]
    owners = columns[codes].astype(np.min_scalar_type(len(terms)))
    starts = np.append(0, np.bincount(owners, minlength=len(terms) + 1)[:-1].cumsum())
    rows = owners.argsort(kind="stable")[: starts[-1]]
    return SparseColumns(starts, rows.astype(np.int32), np.ones(len(rows)))
