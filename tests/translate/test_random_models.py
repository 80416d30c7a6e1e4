import random

import pytest

from gpsserve.model.terms import Comparison, Hinge, NumberValue
from tests.support.random_models import FORMS, random_model
from tests.translate.engines import ENGINES, THOROUGH, assert_agrees, trying_columns
from tests.translate.models import HOSTILE, HOSTILE_LEVELS, model_of, number


@pytest.mark.parametrize("name", ENGINES)
@pytest.mark.parametrize("seed", range(8 if THOROUGH else 2))
def test_random_models_score_as_the_scorer_does(engine, name, seed):
    draw = random.Random(seed)
    *names, target = draw.sample([text for text in HOSTILE if text != "NULL"], 9)  # a keyword in saslite
    levels = draw.sample(HOSTILE_LEVELS, 5)
    model = random_model(seed, binary=seed % 2 == 1, names=names, level_names=levels, target=target)
    assert_agrees(engine(name), model, trying_columns(model, seed))


@pytest.mark.parametrize("high", [None, 1.0])
def test_java_fills_a_small_numeric_model_only_after_a_sum_fails(engine, high):
    inputs = [number("link", fill=2.0), number("whole", fill=-1.0), number("c", high=high)]
    terms = [(NumberValue(item.name),) for item in inputs]
    terms += [(Hinge("link", 1.0, True),), (Comparison("whole", ">", -2.0), NumberValue("link"))]
    model = model_of(inputs, terms)
    assert_agrees(engine("java"), model, trying_columns(model))


@pytest.mark.parametrize("name", ENGINES)
@pytest.mark.parametrize("seed, form", list(enumerate(FORMS)))
def test_every_link_scale_and_role_scores_as_the_scorer_does(engine, name, seed, form):
    for each in range(seed, seed + (3 if THOROUGH else 1)):
        model = random_model(each, form=form, term_count=10)
        assert_agrees(engine(name), model, trying_columns(model, each))
