"""Scoring a file into a file, a block at a time."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from gpsserve.model.inputs import MISSING, UNSEEN, Input
from gpsserve.model.model import Model
from gpsserve.model.names import folded
from gpsserve.model.records import Records, Scores, score_columns
from gpsserve.tables import arrow
from gpsserve.tables.delimited.reader import TextTable
from gpsserve.tables.records import observed_column, read_records
from gpsserve.tables.table import Table
from gpsserve.tables.writing.output import Writer


@dataclass
class Tally:
    """What scoring met. The counters go by input."""

    records: int = 0
    unscored: int = 0
    empty_rows: int = 0
    filled: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)

    def add(self, model: Model, records: Records, scores: Scores) -> None:
        self.records += len(scores.response)
        self.unscored += int(np.isnan(scores.response).sum())
        missing = np.concatenate([np.isnan(records.numbers), records.levels == MISSING]).sum(axis=1)
        inputs: list[Input] = [*model.numbers, *model.categories]
        for row in np.flatnonzero(missing).tolist():
            if inputs[row].fill is not None:
                self.filled[inputs[row].name] += int(missing[row])
        for item, count in zip(model.categories, (records.levels == UNSEEN).sum(axis=1), strict=True):
            if count:
                self.unseen[item.name] += int(count)


def write_scores(
    blocks: Iterable[TextTable],
    model: Model,
    writer: Writer,
    *,
    keep: Sequence[str] | None = (),
    target: str | None = None,
) -> Tally:
    """`keep` names the columns to copy, and None copies them all."""
    tally = Tally()
    kept: list[int] = []
    for number, table in enumerate(blocks):
        if number == 0:
            target = target or observed_column(table, model.target, [item.name for item in model.inputs])
            kept = _kept_positions(table, keep, target)
        records = read_records(table, model, target)
        scores = model.score(records)
        columns = score_columns(model.target, scores, records.observed)
        names = _renamed([table.names[position] for position in kept], ["CASEID", *columns])
        writer.write(
            {
                "CASEID": arrow.column(np.arange(table.row_count) + tally.records + 1),
                **{name: table.texts(position) for name, position in zip(names, kept, strict=True)},
                **{name: arrow.column(values) for name, values in columns.items()},
            }
        )
        tally.add(model, records, scores)
        tally.empty_rows += table.empty_rows
    return tally


def _kept_positions(table: Table, keep: Sequence[str] | None, target: str | None) -> list[int]:
    if keep is not None:
        return list(dict.fromkeys(table.columns.require(keep)))
    observed = None if target is None else table.columns.find(target)  # it is among the score columns
    return [position for position in range(len(table.names)) if position != observed]


def _renamed(kept: Sequence[str], reserved: Sequence[str]) -> list[str]:
    """Let kept columns give way to score columns, in any letter case, as SAS and SQL ignore it."""
    clashing = set(map(folded, reserved))
    taken = clashing | set(map(folded, kept))
    names = []
    for name in kept:
        if folded(name) in clashing:
            while folded(name) in taken:
                name += "_INPUT"
            taken.add(folded(name))
        names.append(name)
    return names
