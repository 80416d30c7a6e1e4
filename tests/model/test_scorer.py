import math
from dataclasses import replace

import numpy as np
import pytest

from gpsserve.model.inputs import MISSING, UNSEEN, NumberInput, Target
from gpsserve.model.records import Records, score_columns
from gpsserve.model.terms import Comparison, Hinge, LevelIn, NumberValue
from tests.support.random_models import (
    as_records,
    number_levels,
    random_columns,
    random_model,
    text_levels,
    with_blanks,
)


def prepared_by_hand(item, value):
    if isinstance(item, NumberInput):
        value = item.fill if value is None else value
        if value is not None and item.low is not None:
            value = max(value, item.low)
        if value is not None and item.high is not None:
            value = min(value, item.high)
        return value
    value = value.strip(" ") if isinstance(value, str) else value
    if value is None or value == "":
        return item.fill
    return next(
        (i for i, level in enumerate(item.levels.items) if value in level.matches), item.most_frequent
    )


def factor_by_hand(factor, raw, value):
    match factor:
        case NumberValue():
            return value - factor.centre
        case Hinge():
            return max(0, value - factor.knot if factor.rising else factor.knot - value)
        case Comparison():
            return {"missing": raw is None, "<=": value <= factor.threshold, ">": value > factor.threshold}[
                factor.test
            ]
        case LevelIn():
            return value in factor.levels


def linear_by_hand(model, record):
    prepared = {item.name: prepared_by_hand(item, record[item.name]) for item in model.inputs}
    if None in prepared.values():
        return math.nan
    total = model.constant
    for coefficient, term in zip(model.coefficients, model.terms, strict=True):
        total += coefficient * math.prod(factor_by_hand(f, record[f.input], prepared[f.input]) for f in term)
    return total


@pytest.mark.parametrize("seed", range(20))
def test_scores_equal_the_formula_worked_one_record_at_a_time(seed):
    binary = seed % 2 == 1
    model = random_model(seed, binary=binary)
    columns = with_blanks(model, random_columns(model, seed))
    records = as_records(model, columns)
    scores = model.score(records)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    linear = np.array([linear_by_hand(model, row) for row in rows])
    np.testing.assert_array_equal(scores.link if binary else scores.response, linear)
    np.testing.assert_allclose(scores.response, 1 / (1 + np.exp(-linear)) if binary else linear, rtol=1e-15)
    np.testing.assert_array_equal(scores.residual, scores.response - records.observed)


@pytest.mark.parametrize("seed", range(4))
def test_a_score_does_not_depend_on_its_batch(seed):
    model = random_model(seed, binary=True, term_count=900)
    records = as_records(model, random_columns(model, seed, count=1500))
    together = model.score(records).response
    for rows in [slice(0, 1), slice(7, 9), slice(100, 400), slice(1499, 1500)]:
        apart = model.score(Records(records.numbers[:, rows], records.levels[:, rows])).response
        np.testing.assert_array_equal(apart, together[rows])


def test_scoring_leaves_the_records_unchanged():
    model = random_model(3, form="offset, exposure and scale")
    records = as_records(model, random_columns(model, 3))
    for array in (*records[:3], *records.roles.values()):
        array.flags.writeable = False
    assert len(model.score(records).response) == 40


def test_extreme_log_odds_give_zero_and_one_without_overflow():
    base = random_model(0, binary=True)
    model = replace(base, inputs=(NumberInput("x", 0.0),), terms=((NumberValue("x"),),), coefficients=(1.0,))
    scores = model.score(Records(np.array([[-1e6, 1e6]]), np.empty((0, 2), np.int32)))
    np.testing.assert_allclose(scores.response, [0, 1], atol=1e-300)


def test_levels_match_exactly_after_trimming_spaces():
    levels = text_levels(["yes", "1"])
    values = ["yes", " YES ", "yEs", "yes\t", 1, 1.0, "", "  ", None, math.nan]
    assert list(map(levels.code, values)) == [0, 0, UNSEEN, UNSEEN, 1, 1, MISSING, MISSING, MISSING, MISSING]


def test_numeric_levels_match_as_numbers():
    levels = number_levels([1, 20])
    values = [1, 1.0, "1", "1.0", "020", 3, "word", "NA", None]
    assert list(map(levels.code, values)) == [0, 0, 0, 0, 1, UNSEEN, UNSEEN, MISSING, MISSING]


def test_fingerprint_follows_what_is_computed_and_not_its_origin():
    model = random_model(1)
    assert (
        replace(model, origin=replace(model.origin, grove="other", point=1)).fingerprint == model.fingerprint
    )
    assert replace(model, constant=math.nextafter(model.constant, 9)).fingerprint != model.fingerprint


def test_a_target_named_like_a_score_column_gets_a_column_of_its_own():
    model = replace(random_model(2), target=Target("RESPONSE"))
    records = as_records(model, random_columns(model, 2))
    columns = score_columns(model.target, model.score(records), records.observed)
    assert list(columns)[:3] == ["RESPONSE", "RESPONSE_OBSERVED", "RESIDUAL"]
