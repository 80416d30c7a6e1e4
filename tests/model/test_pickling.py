import pickle

import numpy as np
import pytest
from scipy import sparse

import gpsserve
from tests.support.random_models import as_records, random_columns, random_model


@pytest.mark.parametrize("seed", range(8))
def test_a_model_of_any_terms_is_pickled_after_it_has_scored_and_explained(seed):
    model = random_model(seed)
    records = as_records(model, random_columns(model, seed))
    scores = model.score(records)
    reasons = model.explain(records, scores, 2)
    restored = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(restored.score(records).response, scores.response)
    np.testing.assert_equal(restored.explain(records, scores, 2), reasons)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_the_public_model_is_pickled_after_any_use(layout):
    x = np.random.default_rng(0).poisson(0.5, (80, 4)).astype(float)
    model = gpsserve.train(layout(x), x @ [1, 2, 3, 4], no_test=True, elasticity=1).select()
    scores, code = model.score(layout(x), explain=2), model.translate("sql")
    restored = pickle.loads(pickle.dumps(model))
    assert restored.score(layout(x), explain=2).equals(scores)
    assert restored.translate("sql") == code
