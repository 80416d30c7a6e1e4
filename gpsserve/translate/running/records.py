"""Raw records for generated code to score: the user's own, and ones made to reach every edge."""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeGuard

import numpy as np

from gpsserve.model.inputs import MISSING, UNSEEN, CategoryInput, Levels, NumberInput
from gpsserve.model.missing_codes import MissingCodes
from gpsserve.model.model import Model
from gpsserve.model.records import Records
from gpsserve.model.roles import NEVER_NEGATIVE, shares
from gpsserve.model.sparse import as_dense, of_records
from gpsserve.model.terms import Comparison, Hinge, NumberValue
from gpsserve.model.values import Value, level_number, level_text
from gpsserve.tables.records import read_records, scorable_target, score_records
from gpsserve.tables.table import Table
from gpsserve.translate.sparse import indices

# Values by column, for the inputs and the target. None is missing, and text is only in text categories.
Columns = dict[str, list[Value]]

_FEWEST_MIXED = 32
_UNUSED_INDEX = 2**31 - 1
_MOST_LONE_MISSING = 50
_FAR = 1e6  # far enough to saturate a link
_ROLE_VALUES = {
    "offset": (0.5, 0.0, -3.25, 40.0),
    "exposure": (1.0, 0.0, 0.25, 1e-9, 365.0),
    "trials": (30.0, 0.0, 1.0, 7.0),
}


def text_columns(model: Model) -> set[str]:
    levels = [(item.name, item.levels) for item in model.categories] + [
        (model.target.name, model.target.classes)
    ]
    return {name for name, known in levels if known and not known.numeric}


def record_count(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def as_records(model: Model, columns: Columns) -> Records:
    count, text = record_count(columns), text_columns(model)
    if model.missing_codes:
        columns = {
            name: [model.missing_codes.blanked(value, name not in text) for value in values]
            for name, values in columns.items()
        }
    numbers = np.array([columns[item.name] for item in model.numbers], float)
    levels = np.array(
        [list(map(item.levels.code, columns[item.name])) for item in model.categories], np.int32
    )
    observed = columns.get(model.target.name)
    if observed is not None and model.target.classes:
        observed = [code if code >= 0 else None for code in map(model.target.classes.code, observed)]
    outcomes = None if observed is None else np.array(observed, float)
    needed = model.target.offsets if outcomes is None else model.target.roles
    roles = {role: np.array(columns[column], float) for role, column in needed.items()}
    if outcomes is not None and "trials" in roles:
        outcomes = shares(outcomes, roles["trials"])
    return Records(numbers.reshape(-1, count), levels.reshape(-1, count), outcomes, roles)


def made_possible(model: Model, columns: Columns) -> Columns:
    """Mend made-up records that would be refused: drop minus signs, and hold successes to the trials."""
    target, codes, mended = model.target, model.missing_codes.numbers, dict(columns)

    def is_number(value: Value) -> TypeGuard[float]:
        return isinstance(value, float) and value not in codes

    for column in (column for role, column in target.roles.items() if role in NEVER_NEGATIVE):
        mended[column] = [abs(value) if is_number(value) else value for value in columns[column]]
    if target.trials is not None:
        mended[target.name] = [
            min(abs(value), trials if is_number(trials) else math.inf) if is_number(value) else value
            for value, trials in zip(columns[target.name], mended[target.trials], strict=True)
        ]
    return mended


def stored_values(model: Model, columns: Columns) -> list[list[tuple[int, Value]]]:
    """Give each record as sparse code takes it. Every other one also has an index that no model uses."""
    records: list[list[tuple[int, Value]]] = [
        [(_UNUSED_INDEX, 1.0)] * (row % 2) for row in range(record_count(columns))
    ]
    for name, index in indices(model).items():
        for record, value in zip(records, columns[name], strict=True):
            if value != 0:
                record.append((index, value))
    return records


def spread(count: int, most: int) -> list[int]:
    """Choose at most `most` of `count` rows, evenly."""
    return list(range(count)) if count <= most else [n * count // most for n in range(most)]


def thinned(columns: Columns, most: int) -> Columns:
    rows = spread(record_count(columns), most)
    return {name: [values[row] for row in rows] for name, values in columns.items()}


def joined(first: Columns, second: Columns) -> Columns:
    return {name: values + second[name] for name, values in first.items()}


def table_columns(table: Table, model: Model, most: int) -> Columns:
    """Read a spread of rows as `score` does, but keep each level as typed. An absent target is missing."""
    target, rows = model.target, spread(table.row_count, most)
    records = read_records(table, model, scorable_target(table, model))
    score_records(table, model, records)  # which refuses a record that is too large
    numbers = as_dense(of_records(records.numbers, np.array(rows, np.intp)))
    columns: Columns = {
        item.name: _with_none(values.tolist()) for item, values in zip(model.numbers, numbers, strict=True)
    }
    positions = table.columns.require([item.name for item in model.categories])
    for item, position in zip(model.categories, positions, strict=True):
        labels = table.number_labels(position) if item.levels.numeric else table.labels(position)
        typed = [_typed(value, item.levels, model.missing_codes) for value in labels.values]
        columns[item.name] = [typed[code] for code in labels.codes[rows].tolist()]
    absent = np.full(table.row_count, np.nan)
    for role, column in target.roles.items():
        columns.setdefault(column, _with_none(records.roles.get(role, absent)[rows].tolist()))
    outcomes = absent if records.observed is None else records.observed * records.roles.get("trials", 1.0)
    observed = outcomes[rows].tolist()
    columns[target.name] = [
        target.classes.items[int(value)].matches[0] if target.classes and value is not None else value
        for value in _with_none(observed)
    ]
    return columns


def _with_none(numbers: Sequence[float]) -> list[Value]:
    return [None if math.isnan(number) else number for number in numbers]


def _typed(value: Value, levels: Levels, codes: MissingCodes) -> Value:
    if levels.code(value) == MISSING:
        return None
    if not levels.numeric:
        return value if isinstance(value, str) else level_text(value)
    number = level_number(value)
    if number is None:  # a word cannot reach code that takes a double
        return None if codes.blanked(value, numeric=True) is None else _stranger(levels, codes)
    return number


def edge_columns(model: Model, gap: float = 0.0) -> Columns:
    """Make records with every spelling, unseen and missing values, and values at and beside each edge.

    An edge is a fill, cap, knot, threshold or missing code. The values beside it are a relative `gap` away,
    or one bit.
    """
    edges: dict[str, dict[float, None]] = defaultdict(dict)
    for term in model.terms:
        for factor in term:
            match factor:
                case NumberValue(name, edge) | Hinge(name, edge) | Comparison(name, _, edge):
                    edges[name][edge] = None
    codes, text_names = model.missing_codes, text_columns(model)
    choices = {
        item.name: _number_edges(item, list(edges[item.name]), codes, gap)
        if isinstance(item, NumberInput)
        else _level_edges(item, codes)
        for item in model.inputs
    }
    for role, column in model.target.roles.items():
        choices[column] = [*choices.get(column, ()), *_ROLE_VALUES[role], None, *codes.numbers]
    classes = model.target.classes
    choices[model.target.name] = [*(_spellings(classes) if classes else [-1.5, 0.0, 20.25]), None]
    choices[model.target.name] += codes.matches(model.target.name not in text_names)

    # Every column runs through its choices at once, each in its own order, so the count stays small.
    count = max(_FEWEST_MIXED, *map(len, choices.values()))
    shuffler = random.Random(0)
    columns = {name: (values * (count // len(values) + 1))[:count] for name, values in choices.items()}
    for values in columns.values():
        shuffler.shuffle(values)

    unfilled = [item.name for item in model.inputs if item.fill is None]
    text = [item.name for item in model.categories if not item.levels.numeric]
    records: list[Mapping[str, Value]] = [
        dict.fromkeys(columns),
        dict.fromkeys(item.name for item in model.inputs if item.fill is not None),
        {item.name: _stranger(item.levels, codes) for item in model.categories},
        # Of all white space, only the space itself is trimmed.
        *({name: f"{choices[name][0]}{space}" for name in text} for space in "\t\xa0" if text),
        {item.name: 0.0 for item in model.numbers},
        {item.name: _FAR for item in model.numbers},
        {item.name: -_FAR for item in model.numbers},
        *({column: value} for column in model.target.roles.values() for value in (0.0, None, _FAR, -_FAR)),
        *({name: None} for name in unfilled[:_MOST_LONE_MISSING]),
        *(
            {name: code}
            for name in unfilled[:_MOST_LONE_MISSING]
            for code in codes.matches(name not in text_names)
        ),
    ]
    for name, values in columns.items():
        values += [record.get(name, choices[name][0]) for record in records]
    return made_possible(model, columns)


def _number_edges(item: NumberInput, edges: list[float], codes: MissingCodes, gap: float) -> list[Value]:
    values: list[Value] = [1.0]
    edges = edges + [code for code in codes.numbers if abs(code) < _FAR]  # beside a vast one, terms overflow
    for edge in dict.fromkeys(x for x in (item.fill, item.low, item.high, *edges) if x is not None):
        # Zero's neighbours would underflow in a product, which PostgreSQL takes for an error.
        step = max(math.ulp(edge), gap * abs(edge)) if edge else 1e-9
        values += [edge - step, edge, edge + step]
    present = [value for value in values if value not in codes.numbers]
    return present if item.fill is None else [*present, None, *codes.numbers]


def _level_edges(item: CategoryInput, codes: MissingCodes) -> list[Value]:
    known = _spellings(item.levels)
    values = [*known, _stranger(item.levels, codes), *[-0.0] * (0.0 in known)]
    for first in known[:1]:
        if isinstance(first, str):
            values += [f"  {first} ", first.swapcase(), first[:-1] or first, f"{first}x"]
    blanks: list[Value] = [None] if item.levels.numeric else [None, "", "  "]
    values += [*blanks, *codes.matches(item.levels.numeric)]
    if not item.levels.numeric:
        values += [f" {code}  " for code in codes.spellings[:1]]
    if item.fill is not None:
        return values
    return [
        value for value in values if item.levels.code(codes.blanked(value, item.levels.numeric)) != MISSING
    ]


def _spellings(levels: Levels) -> list[Value]:
    return [match for level in levels.items for match in level.matches]


def _stranger(levels: Levels, codes: MissingCodes) -> Value:
    candidates = (-987654.0 - n if levels.numeric else f"never seen {n}" for n in itertools.count())
    return next(value for value in candidates if levels.code(codes.blanked(value, levels.numeric)) == UNSEEN)
