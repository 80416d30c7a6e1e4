import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from gpsserve.model.inputs import MISSING, UNSEEN, CategoryInput, NumberInput
from gpsserve.model.records import Records
from gpsserve.model.sparse import SparseNumbers
from gpsserve.model.sums import Overflow
from gpsserve.model.terms import LevelIn, NumberValue
from tests.support.random_models import as_records, number_levels, random_columns, random_grove, random_model
from tests.support.sparse_models import optimal, sparse_grove, sparse_matrix, with_terms


def stored(numbers, seed=0):
    """Keep some zeros, and shuffle each record's values."""
    rng = np.random.default_rng(seed)
    records, inputs = np.nonzero((numbers.T != 0) | (rng.random(numbers.T.shape) < 0.1))
    order = np.lexsort((rng.random(len(records)), records))
    starts = np.searchsorted(records, np.arange(numbers.shape[1] + 1))
    return SparseNumbers(starts, inputs[order], numbers[inputs, records][order], len(numbers))


def assert_same_bits(found, expected):
    for one, other in zip(found, expected, strict=True):
        if isinstance(other, np.ndarray):
            assert np.where(one == one, one, -7).tobytes() == np.where(other == other, other, -7).tobytes()
        else:
            assert one == other


def model_and_records(seed, count):
    if seed % 2:
        model = optimal(sparse_grove(seed, binary=seed % 4 == 1))
        numbers = sparse_matrix(seed, count, len(model.numbers)).toarray().T
        return model, Records(numbers, np.empty((0, count), np.int32))
    model = random_model(seed, binary=seed % 4 == 0, term_count=[6, 20, 200][seed % 3])
    records = as_records(model, random_columns(model, seed, count))
    records.numbers[np.random.default_rng(seed).random(records.numbers.shape) < 0.6] = 0
    return model, records


@pytest.mark.parametrize("seed", range(60))
def test_sparse_records_get_the_bits_of_dense_ones(seed):
    model, dense = model_and_records(seed, 12_000 if seed < 4 else 60)
    numbers = stored(dense.numbers)
    for rows in [slice(None), slice(0, 1), slice(7, 9), slice(0, 0)]:
        twin = Records(dense.numbers[:, rows], dense.levels[:, rows])
        records = twin._replace(numbers=numbers.of(rows))
        expected = model.score(twin)
        assert_same_bits(model.score(records), expected)
        for most in (1, 4, 100):
            assert_same_bits(model.explain(records, expected, most), model.explain(twin, expected, most))


def test_a_constant_of_negative_zero_scores_alike():
    model = replace(optimal(sparse_grove(prepared=False)), constant=-0.0)
    dense = Records(np.zeros((25, 2)), np.empty((0, 2), np.int32))
    assert_same_bits(model.score(dense._replace(numbers=stored(dense.numbers))), model.score(dense))


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_wide_model_makes_nothing_dense():
    model = optimal(sparse_grove(width=5000, used=5000, prepared=False))
    count = 200_000  # dense, 8 GB
    inputs = np.arange(count) % 5000
    records = Records(
        SparseNumbers(np.arange(count + 1), inputs, np.full(count, 2.0), 5000), np.empty((0, count), np.int32)
    )
    assert peak_bytes(lambda: model.explain(records, model.score(records), 2)) < 50 << 20
    np.testing.assert_array_equal(
        model.score(records).response, model.constant + 2 * np.array(model.coefficients)[inputs]
    )


@pytest.mark.parametrize("fill", [3, None])
def test_thousands_of_dummies_add_up_as_they_would_one_by_one(fill):
    rng = np.random.default_rng(0)
    chosen = rng.permutation(5000)[:2000].tolist()
    inputs = [NumberInput("a", 0.0), CategoryInput("zip", number_levels(range(5000)), chosen[9], fill)]
    terms = [(LevelIn("zip", (level,)),) for level in chosen]
    terms.insert(1500, (NumberValue("a"),))
    model = optimal(with_terms(random_grove(0), inputs, terms))
    numbers, levels = rng.normal(size=300), np.array([UNSEEN, MISSING, *rng.integers(5000, size=298)])
    known = np.where(levels == UNSEEN, chosen[9], np.where(levels == MISSING, 3, levels))
    expected, of_zip = np.full(300, model.constant), np.zeros(300)
    for (factor,), coefficient, mean in zip(model.terms, model.coefficients, model.term_means, strict=True):
        values = numbers if factor.input == "a" else known == factor.levels[0]
        expected += coefficient * values
        of_zip += coefficient * (values - mean) * (factor.input == "zip")
    if fill is None:
        expected[1] = of_zip[1] = np.nan
    records = Records(numbers[np.newaxis], levels[np.newaxis])
    scores = model.score(records)
    np.testing.assert_array_equal(scores.response, expected)
    reasons = model.explain(records, scores, 2)
    found = np.where(reasons.inputs[0] == 1, *reasons.contributions)
    np.testing.assert_allclose(found, of_zip, atol=1e-12)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("layout", [np.asarray, stored])
def test_a_sum_that_overflows_is_refused(binary, layout):
    inputs = [NumberInput("a", 0.0), NumberInput("b", None)]
    grove = with_terms(random_grove(0, binary=binary), inputs, [(NumberValue("a"),), (NumberValue("b"),)])
    model = replace(optimal(grove), coefficients=(4.0, -4.0))
    # Records that are merely large, or have no score anyway, are no fault.
    numbers = np.array([[4e307, 4e307, 1e308, 1e308, 1e308], [0, 0, np.nan, 1, 1.5e308]])
    with pytest.raises(Overflow, match=r"'a' has '1e\+308' in record 4") as caught:
        model.score(Records(layout(numbers), np.empty((0, 5), np.int32)))
    assert caught.value.culprits == {3: ("a", 1e308), 4: ("b", 1.5e308)}
