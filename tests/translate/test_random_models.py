import random

import pytest

from tests.support.random_models import random_model
from tests.translate.engines import ENGINES, THOROUGH, assert_agrees, trying_columns
from tests.translate.models import HOSTILE, HOSTILE_LEVELS


@pytest.mark.parametrize("name", ENGINES)
@pytest.mark.parametrize("seed", range(8 if THOROUGH else 2))
def test_random_models_score_as_the_scorer_does(engine, name, seed):
    draw = random.Random(seed)
    *names, target = draw.sample([text for text in HOSTILE if text != "NULL"], 9)  # a keyword in saslite
    levels = draw.sample(HOSTILE_LEVELS, 5)
    model = random_model(seed, binary=seed % 2 == 1, names=names, level_names=levels, target=target)
    assert_agrees(engine(name), model, trying_columns(model, seed))
