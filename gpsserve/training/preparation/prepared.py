"""What preparation hands to the engine: facts about all the rows, and the rows themselves in shards."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpsserve.arrays import Floats, Ints
from gpsserve.families.family import Family
from gpsserve.model.inputs import Input, NumberInput, Target
from gpsserve.model.missing_codes import MissingCodes
from gpsserve.training.matrices.source import Source
from gpsserve.training.option_values import Splits
from gpsserve.training.options import Options
from gpsserve.training.partition import Partition
from gpsserve.training.preparation.dataset import read_dataset
from gpsserve.training.preparation.dealing import check_splits, deal_rows
from gpsserve.training.preparation.design import Design
from gpsserve.training.preparation.designing import design_columns
from gpsserve.training.preparation.quantiles import quantiles
from gpsserve.training.rows import Ordering, RawRows
from gpsserve.training.shards import OneShard, Shards
from gpsserve.training.sources import Sources
from gpsserve.training.threads import share, spans

_VALUES_A_TASK = 1 << 22
_COLUMNS_A_TASK = (4, 64)  # the fewest and the most


@dataclass(frozen=True)
class Prepared:
    target: Target
    family: Family
    partition: Partition
    design: Design
    shards: Shards[RawRows]
    role_names: dict[str, str]  # from option to column
    dropped_rows: dict[str, int]  # by reason
    gaps: dict[str, int]  # under `--missing drop`, the rows that miss each predictor
    missing_codes: MissingCodes
    fills_gaps: bool

    def inputs(self, columns: Ints) -> list[Input]:
        """Give the inputs that these columns read, in their order."""
        design = self.design
        dense = columns[columns < len(design.complete)]
        medians = dict(zip(dense.tolist(), self._medians(dense), strict=True)) if self.fills_gaps else {}
        sparse_median = 0.0 if self.fills_gaps else None
        names = {design.term(column)[0].input: column for column in columns.tolist()}
        return [
            design.inputs.get(name) or NumberInput(name, medians.get(column, sparse_median))
            for name, column in names.items()
        ]

    def _medians(self, columns: Ints) -> list[float]:
        [medians] = self.shards.map(lambda raw: _medians(raw, self.design.complete[columns], self.partition))
        return medians


def prepare(sources: Sources, target: Any, options: Options) -> Prepared:
    if isinstance(options.folds, Splits):
        check_splits(options.folds, sources.table.row_count)
    data = read_dataset(sources.table, sources.test_table, target, options)
    classes = data.observed if data.target.classes else None
    partition, parts, units = deal_rows(data.marks, classes, data.rows, options)
    ordering = Ordering(parts, len(partition.part_rows))
    design, levels, sparse = design_columns(
        data, ordering, np.flatnonzero(parts < partition.learn_parts), options
    )
    raw = RawRows(
        data.predictors.numbers, data.rows, levels, sparse, data.observed, data.weights, ordering, units
    )
    return Prepared(
        target=data.target,
        family=data.family,
        partition=partition,
        design=design,
        shards=OneShard(raw),
        role_names=data.role_names,
        dropped_rows=data.dropped_rows,
        gaps=data.gaps,
        missing_codes=data.missing_codes,
        fills_gaps=options.missing != "drop",
    )


def _medians(raw: RawRows, numbers: Ints, partition: Partition) -> list[float]:
    is_learn = raw.ordering.parts < partition.learn_parts
    rows, weights = raw.kept[is_learn], raw.weights[is_learn]

    def span_medians(span: slice) -> Floats:
        values = np.empty((span.stop - span.start, len(rows)))
        unchanged = (np.arange(len(rows)), np.zeros(len(values)), np.ones(len(values)))
        Source(raw.numbers, numbers[span], rows).gather(*unchanged, values)
        return quantiles(values, weights, [0.5])[0]

    tasks = spans(0, len(numbers), int(np.clip(_VALUES_A_TASK // len(rows), *_COLUMNS_A_TASK)))
    return [median for part in share(span_medians, tasks) for median in part.tolist()]
