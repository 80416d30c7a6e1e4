"""Sparse storage changes no model, and makes nothing dense."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

import gpsserve
from gpsserve import DataError
from gpsserve.training.matrices.dense import DenseMatrix
from gpsserve.training.matrices.matrix import Moves
from gpsserve.training.matrices.sparse import SparseColumns, SparseMatrix
from tests.training.problems import path_arrays, saved_bytes


def words(seed, rows, columns, binary=False, filled=12):
    """The first columns are nearly full, and most of the others nearly empty."""
    rng = np.random.default_rng(seed)
    chosen = (columns ** rng.random(rows * filled)).astype(int) - 1
    x = sparse.csr_array(
        (rng.uniform(0.5, 2, len(chosen)), (np.arange(rows).repeat(filled), chosen)), (rows, columns)
    )
    signal = x[:, :12] @ rng.choice([-1, 1], 12)
    signal -= signal.mean()
    return x, (signal + rng.logistic(size=rows) > 0) * 1.0 if binary else signal + rng.normal(size=rows)


@pytest.mark.parametrize("seed", range(4))
def test_every_product_is_that_of_the_dense_matrix(seed):
    rng = np.random.default_rng(seed)
    rows, first, count, models = 300, int(rng.integers(3)), 40, int(rng.choice([1, 16, 37]))
    whole = rng.normal(size=(rows, first + count))
    whole[:, first:] *= rng.random((rows, count)) < rng.random(count) ** 3
    stored = sparse.csc_array(whole[:, first:])
    columns = SparseColumns(stored.indptr.astype(np.intp), stored.indices, stored.data)
    matrix, some = (
        SparseMatrix(DenseMatrix(whole[:, :first].T.copy()), columns),
        slice(seed * 31, rows - seed * 7),
    )
    x, chosen = whole[some], np.flatnonzero(rng.random(first + count) < 0.6)
    coefficients, vectors = rng.normal(size=(models, len(chosen))), rng.random((models, len(x)))

    def check(found, expected):
        np.testing.assert_allclose(found, expected, atol=1e-11)

    check(matrix.times(chosen, coefficients, some), coefficients @ x[:, chosen].T)
    check(matrix.transposed_times(vectors, some), vectors @ x)
    check(matrix.sums_and_squares(vectors, some), [vectors @ x, vectors @ x**2])
    z = np.column_stack([x[:, chosen], vectors[0]])
    found = matrix.moments(np.tile(chosen, (models, 1)), vectors[:1], vectors, some)
    check(found, [z.T * weights @ z for weights in vectors])
    starts = np.arange(models + 1) * len(chosen)
    moves = Moves(
        np.ones(models), np.arange(models) == 0, starts, np.tile(chosen, models), coefficients.ravel()
    )
    check(matrix.predict(moves, slice(0, models), some), 1 + coefficients.cumsum(axis=0) @ x[:, chosen].T)


OPTIONS = [
    {},
    {"algorithm": "naive", "no_intercept": True},
    {"cap": 3, "test_fraction": 0.3},
    {"force": "X9", "sign": {"X2": "+", "X11": "-"}, "max_correlation": 0.1, "no_standardize": True},
    {"missing": "drop", "exclude": "X3,X20", "weight": np.resize([1, 0, 2.5, 1], 400)},
]


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: "-".join(options))
def test_the_exact_path_is_that_of_the_dense_twin(options):
    x, y = words(0, 400, 60)
    x.data[np.random.default_rng(1).random(x.nnz) < 0.04] = np.nan
    before = x.copy()
    thin, whole = (
        gpsserve.train(
            data, y, points=20, steps=700, folds=None if "test_fraction" in options else 3, **options
        )
        for data in (x, x.toarray())
    )
    for elasticity in (0, 1, 2):
        found, expected = (
            path_arrays(grove, 60, points=20, elasticity=elasticity) for grove in (thin, whole)
        )
        np.testing.assert_allclose(np.column_stack(found), np.column_stack(expected), atol=1e-7)
    assert thin.select().metrics["test"] == pytest.approx(whole.select().metrics["test"])
    np.testing.assert_allclose(thin.select().predict(x), whole.select().predict(x.toarray()), atol=1e-7)
    np.testing.assert_array_equal(x.toarray(), before.toarray())


def test_a_wide_logistic_model_is_that_of_the_dense_twin_and_its_figures_are_true(tmp_path):
    x, y = words(2, 3000, 4000, binary=True)
    grove = gpsserve.train(x, y, folds=4, bootstrap=3)
    model, twin = grove.select(path="lasso"), gpsserve.train(x.toarray(), y, folds=4).select(path="lasso")
    assert model.metrics["test"]["cross_entropy"] == pytest.approx(
        twin.metrics["test"]["cross_entropy"], rel=1e-3
    )
    assert abs(model.predict(x) - twin.predict(x)).mean() < 0.005
    assert model.metrics["learn"]["cross_entropy"] == pytest.approx(log_loss(y, model.predict(x)), rel=1e-5)
    assert model.metrics["learn"]["roc"] == pytest.approx(roc_auc_score(y, model.predict(x)), abs=1e-5)
    assert saved_bytes(gpsserve.train(x, y, folds=4, bootstrap=3, threads=1), tmp_path) == saved_bytes(
        grove, tmp_path
    )


def test_more_rows_than_a_block_end_at_the_unpenalized_fit():
    x, y = words(3, 140_000, 30, binary=True, filled=4)
    end = gpsserve.train(x, y, elasticity=1, no_test=True, steps=20_000).select(point=200)
    best = LogisticRegression(C=np.inf, tol=1e-8, max_iter=1000).fit(x, y).predict_proba(x)[:, 1]
    assert log_loss(y, end.predict(x)) == pytest.approx(log_loss(y, best), rel=1e-4)


def test_a_large_category_ends_at_least_squares():
    rng = np.random.default_rng(4)
    codes = np.where(rng.random(12_000) < 0.6, 5, rng.integers(100, size=12_000))
    frame = pd.DataFrame(
        {"zone": [f"z{code:02}" if code else None for code in codes], "year": 2000.0 + rng.random(12_000)}
    )
    y = rng.normal(size=100)[codes] + frame.year + rng.normal(size=12_000)
    end = gpsserve.train(frame, y.to_numpy(), elasticity=2, folds=2).select(point=200)
    x = pd.get_dummies(frame, dummy_na=True)
    np.testing.assert_allclose(end.predict(frame), LinearRegression().fit(x, y).predict(x), atol=5e-3)
    named = [name for name in end.coefficients if name.startswith("zone=z")]
    assert named == sorted(named)


def peak_bytes(work):
    work()  # compiling takes memory too
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_million_columns_are_not_made_dense():
    x, y = words(5, 5000, 1_000_000)
    model, peak = peak_bytes(lambda: gpsserve.train(x, y, elasticity=1, folds=3).select())
    assert peak < 100e6  # whole, they would take 20 GB
    assert {f"X{number}" for number in range(1, 13)} <= set(model.inputs)


def test_the_dummies_of_thousands_of_levels_are_not_made_dense():
    rng = np.random.default_rng(6)
    codes = rng.integers(8000, size=100_000)
    y = 5.0 * (codes < 10) + rng.normal(size=len(codes))
    options = {"categorical": "X1", "elasticity": 0, "folds": 3}
    model, peak = peak_bytes(lambda: gpsserve.train(codes[:, np.newaxis], y, **options).select(size=10))
    assert peak < 100e6  # whole, they would take 3.2 GB
    assert set(model.coefficients) == {f"X1={code}" for code in range(10)}


def test_among_many_columns_a_rare_one_must_earn_its_place():
    """Standardized, X1 correlates best with the target, through one row."""
    rng = np.random.default_rng(7)
    x = np.column_stack([np.arange(200) == 0, rng.normal(size=(200, 128))])
    y = 10 * x[:, 0] + 0.5 * x[:, 1] + 0.1 * rng.normal(size=200)
    entered = [
        gpsserve.train(data, y, elasticity=1, no_test=True).select(point=2).inputs for data in (x[:, :128], x)
    ]
    assert entered == [["X1"], ["X2"]]


def test_a_matrix_of_zeros_gets_a_message():
    with pytest.raises(DataError, match="every value is 0"):
        gpsserve.train(sparse.csr_array((20, 1000)), np.arange(20))
