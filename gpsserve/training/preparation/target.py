"""Settling the family, the classes and the event, and reading the target by them."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gpsserve.arrays import Bools, Floats
from gpsserve.errors import DataError, OptionError, listed, quoted
from gpsserve.families import FAMILIES
from gpsserve.families.binomial import BINARY
from gpsserve.families.family import Family
from gpsserve.model.inputs import MISSING, UNSEEN, Level, Levels, Target
from gpsserve.model.missing_codes import MissingCodes
from gpsserve.model.roles import ROLES
from gpsserve.model.values import level_number, spell_number
from gpsserve.tables.table import Table
from gpsserve.training.options import Options
from gpsserve.training.preparation.columns import Column
from gpsserve.training.preparation.kinds import Verdicts, merged_verdicts, other_kinds, verdicts
from gpsserve.training.preparation.levels import learn_levels
from gpsserve.training.preparation.marking import Marked, MarkedRows
from gpsserve.training.preparation.observations import Observations, observe
from gpsserve.training.preparation.tallies import Tally, merged_tallies

_USUAL_CLASSES = {("0", "1"), ("n", "y"), ("f", "t")}  # the event comes second


class Outcome(NamedTuple):
    target: Target
    family: Family
    is_text: bool = False

    def observations(self, shard: MarkedRows) -> Observations:
        return observe(self._values(shard), shard.columns, shard.weights > 0, self.family)

    def _values(self, shard: MarkedRows) -> Floats:
        """Give a value for every row of the table, with NaN where it is missing."""
        column, classes = shard.columns["target"], self.target.classes
        if classes is None:
            return column.numbers()
        if self.is_text:
            codes = column.spellings().codes(classes)
        else:
            numbers = column.numbers()
            is_class = [numbers == level.matches[0] for level in classes.items]
            codes = np.select([*is_class, np.isnan(numbers)], [0, 1, MISSING], UNSEEN)
        for row in np.flatnonzero((codes == UNSEEN) & (shard.weights > 0))[:1].tolist():
            names = listed(sorted(level.name for level in classes.items))
            advice = f"which is not one of its classes, {names}. Correct it."
            raise column.table.fault(column.position, row, column.text(row), advice)
        return np.where(codes < 0, np.nan, codes)


def settle_outcome(
    marked: Marked, roles: Mapping[str, Column], codes: MissingCodes, options: Options
) -> Outcome:
    """Only the deciding rows have a say."""
    outcome = _settle(marked, roles["target"], codes, options)
    names: dict[str, Any] = {role: roles[role].name for role in ROLES if role in roles}
    return outcome._replace(target=replace(outcome.target, **names))


def _settle(marked: Marked, column: Column, codes: MissingCodes, options: Options) -> Outcome:
    may_be_binary = options.family in (None, "binomial") and options.trials is None
    shards, name, positions = marked.shards, column.name, [column.position]
    found = shards.merged(partial(_verdict, len(shards) == 1), merged_verdicts)
    kind = other_kinds(shards, _view, positions, found, column.table.names, codes).get(column.position)
    if kind == "date":
        raise DataError(f"The target {quoted(name)} holds dates. It must hold numbers, or two classes.")
    if kind == "text" and may_be_binary:
        [tally] = shards.merged(partial(_tally, marked.top_weight), merged_tallies)
        classes = learn_levels(name, tally, codes, options.case)
        names = [level.name for level in classes.items]
        _require_variation(name, names)
        if len(names) > 2:
            raise _not_two_values(name, names, len(names), "A text target")
        return _binary(name, classes, tally.code_weights(classes), options)._replace(is_text=True)
    weights = shards.merged(partial(_few_values, marked.top_weight), _merged_values)
    values = sorted(weights)
    if all(getattr(options, role) is None for role in ROLES) or not values:
        _require_variation(name, [spell_number(value) for value in values])
    if may_be_binary and len(values) == 2:
        classes = Levels(tuple(Level(spell_number(value), (value + 0.0,)) for value in values), numeric=True)
        return _binary(name, classes, dict(enumerate(map(weights.__getitem__, values))), options)
    if options.family == "binomial" and may_be_binary:
        [tally] = shards.merged(partial(_tally, marked.top_weight), merged_tallies)
        numbers = {level_number(value) for _, value in tally.entries}
        values = sorted(number for number in numbers if number is not None and not math.isnan(number))
        count = round(len(values) / tally.share)
        raise _not_two_values(name, list(map(spell_number, values)), count, "--family binomial")
    if options.event is not None:
        raise OptionError(
            f"--event is for a binary target, and {quoted(name)} is fitted as a number. Leave it out."
        )
    return Outcome(
        Target(name), FAMILIES[options.family or ("normal" if options.trials is None else "binomial")]
    )


def _view(shard: MarkedRows) -> tuple[Table, Bools]:
    return shard.columns["target"].table, shard.deciding


def _verdict(is_alone: bool, shard: MarkedRows) -> Verdicts:
    return verdicts(*_view(shard), [shard.columns["target"].position], is_alone)


def _tally(top_weight: float, shard: MarkedRows) -> list[Tally]:
    rows = np.flatnonzero(shard.deciding)
    return [shard.columns["target"].spellings().tally(rows, shard.weights[rows] / top_weight)]


def _few_values(top_weight: float, shard: MarkedRows) -> dict[float, float]:
    """Give the weight of each value if there are at most two, and else any three values."""
    numbers = shard.columns["target"].numbers()
    used = shard.deciding & ~np.isnan(numbers)
    values = numbers[used]
    if not len(values):
        return {}
    ends = float(values.min()), float(values.max())
    if (is_between := (values > ends[0]) & (values < ends[1])).any():
        return dict.fromkeys([*ends, float(values[is_between.argmax()])], 0.0)
    weights = shard.weights[used] / top_weight
    return {end: float(weights[values == end].sum()) for end in ends}


def _merged_values(first: dict[float, float], second: dict[float, float]) -> dict[float, float]:
    return {value: first.get(value, 0.0) + second.get(value, 0.0) for value in list(first | second)[:3]}


def _require_variation(name: str, values: list[str]) -> None:
    if len(values) < 2:
        state = f"is {quoted(values[0])} in every row" if values else "has no value in any row"
        raise DataError(f"The target {quoted(name)} {state} that is used, so there is nothing to learn.")


def _not_two_values(name: str, values: list[str], count: int, subject: str) -> DataError:
    return DataError(
        f"{subject} needs exactly two values, and {quoted(name)} has {count:,}: {listed(values)}. "
        "Recode it as two classes, with missing values left empty, or give --trials if it counts successes."
    )


def _binary(name: str, classes: Levels, weights: Mapping[int, float], options: Options) -> Outcome:
    if _event(name, classes, weights, options.event) == 0:
        classes = Levels(classes.items[::-1], classes.numeric)
    return Outcome(Target(name, classes), BINARY)


def _event(name: str, classes: Levels, weights: Mapping[int, float], asked: str | None) -> int:
    names = [level.name for level in classes.items]
    if asked is not None:
        if classes.code(asked) < 0:
            raise OptionError(
                f"--event {quoted(asked)} is not a value of {quoted(name)}, which has {listed(names)}."
            )
        return classes.code(asked)
    words = [text.casefold() for text in names]
    for code, word in enumerate(words):
        if word in ("true", "yes") or (words[1 - code], word) in _USUAL_CLASSES:
            return code
    return int(weights[1] <= weights[0])
