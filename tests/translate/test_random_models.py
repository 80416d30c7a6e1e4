import pytest

from tests.support.random_models import random_model
from tests.translate.engines import ENGINES, assert_agrees, trying_columns


@pytest.mark.parametrize("name", ENGINES)
@pytest.mark.parametrize("seed", range(4))
def test_random_models_score_as_the_scorer_does(engine, name, seed):
    model = random_model(seed, binary=seed % 2 == 1)
    assert_agrees(engine(name), model, trying_columns(model, seed))
