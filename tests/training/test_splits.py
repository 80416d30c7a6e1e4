"""Folds given as explicit splits, and sparse matrices: each fold is held to a run on its rows alone."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

import gpsserve
from gpsserve import DataError, OptionError
from tests.training.problems import path_arrays, simulated

ROWS = 120
SPLITTERS = [
    KFold(4, shuffle=True, random_state=0),
    ShuffleSplit(3, train_size=0.5, test_size=0.3, random_state=1),
    TimeSeriesSplit(3, gap=4),
    RepeatedKFold(n_splits=3, n_repeats=2, random_state=2),
]
# The automatic settings are chosen from all the rows, so a run on a fold's own would choose others.
PATH = {"elasticity": 1, "steps": 250, "learn_rate": 0.002, "skew": 1, "points": 20}
FIRST, LAST = np.arange(80), np.arange(80, ROWS)

each_splitter = pytest.mark.parametrize("splitter", SPLITTERS, ids=lambda splitter: type(splitter).__name__)


def problem(binary=False, untidy=False):
    """Untidy data has weights, some of them 0, and rows with no target."""
    x, y = simulated(3, ROWS, 5, binary=binary)
    weights = np.random.default_rng(4).uniform(0.2, 3, ROWS) if untidy else np.ones(ROWS)
    if untidy:
        weights[2::11], y[5::13] = 0, np.nan
    return x, y, weights


def usable(splits, y, weights):
    return [[side[(weights[side] > 0) & ~np.isnan(y[side])] for side in split] for split in splits]


def run_alone(x, y, weights, learn):
    return gpsserve.train(x[learn], y[learn], weight=weights[learn], no_test=True, **PATH)


@each_splitter
@pytest.mark.parametrize("untidy", [False, True])
@pytest.mark.parametrize("binary", [False, True])
def test_each_fold_is_a_run_on_its_own_rows(splitter, binary, untidy):
    x, y, weights = problem(binary, untidy)
    grove = gpsserve.train(x, y, weight=weights, folds=splitter.split(x), save_folds=True, **PATH)
    splits = usable(splitter.split(x), y, weights)
    runs = [run_alone(x, y, weights, learn) for learn, _ in splits]
    metric, loss = ("cross_entropy", log_loss) if binary else ("mse", mean_squared_error)
    tested = np.concatenate([test for _, test in splits])
    assert grove._grove.fold_rows == tuple(len(test) for _, test in splits)
    assert grove._grove.rows["test"] == len(tested)
    for point in (1, 7, 20):
        model, expected = grove.select(point=point), [run.select(point=point) for run in runs]
        for fold, alone in zip(model.folds, expected, strict=True):
            assert fold.coefficients == pytest.approx(alone.coefficients, rel=1e-6)
            assert fold.constant == pytest.approx(alone.constant, rel=1e-6, abs=1e-9)
        responses = [alone.predict(x[test]) for alone, (_, test) in zip(expected, splits, strict=True)]
        losses = [
            loss(y[test], response, sample_weight=weights[test])
            for response, (_, test) in zip(responses, splits, strict=True)
        ]
        assert model._point.details.folds[metric] == pytest.approx(losses, rel=1e-6)
        pooled = loss(y[tested], np.concatenate(responses), sample_weight=weights[tested])
        assert model.metrics["test"][metric] == pytest.approx(pooled, rel=1e-6)


@each_splitter
def test_the_saved_path_learns_from_every_row(splitter):
    x, y, weights = problem(untidy=True)
    grove = gpsserve.train(x, y, weight=weights, folds=splitter.split(x), **PATH)
    alone = run_alone(x, y, weights, np.arange(ROWS))
    for found, expected in zip(
        path_arrays(grove, 5, points=20), path_arrays(alone, 5, points=20), strict=True
    ):
        np.testing.assert_allclose(found, expected, atol=1e-8)


@each_splitter
@pytest.mark.parametrize("binary", [False, True])
def test_a_row_gets_an_out_of_fold_score_from_each_split_that_tests_it(splitter, binary, tmp_path):
    x, y, weights = problem(binary, untidy=True)
    grove = gpsserve.train(x, y, weight=weights, folds=splitter.split(x), save_oob=tmp_path / "a.csv", **PATH)
    expected = sorted(
        (row + 1, fold, response)
        for fold, (learn, test) in enumerate(usable(splitter.split(x), y, weights), 1)
        for row, response in zip(
            test,
            run_alone(x, y, weights, learn).select(point=grove.select().point).predict(x[test]),
            strict=True,
        )
    )
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "a.csv")[["CASEID", "FOLD", "RESPONSE"]], expected, 1e-6
    )


def test_positions_count_the_rows_that_where_leaves_out():
    x, y, _ = problem()
    frame = pd.DataFrame(x).add_prefix("v").assign(y=y, kept=np.arange(ROWS) % 3)
    options = {"exclude": "kept", **PATH}
    grove = gpsserve.train(frame, "y", where="kept > 0", folds=[(FIRST, LAST)], **options)
    learn, test = (frame.iloc[side].query("kept > 0") for side in (FIRST, LAST))
    alone = gpsserve.train(learn, "y", test_file=test, **options)
    assert grove.select(point=12).metrics["test"]["mse"] == pytest.approx(
        alone.select(point=12).metrics["test"]["mse"]
    )


def test_a_grove_of_splits_is_saved_and_loaded(tmp_path):
    x, y, _ = problem()
    grove = gpsserve.train(x, y, folds=SPLITTERS[3].split(x), save_folds=True, **PATH)
    grove.save(tmp_path / "a.grv")
    before, after = grove.select(), gpsserve.load(tmp_path / "a.grv").select()
    assert after.metrics == before.metrics
    assert [fold.coefficients for fold in after.folds] == [fold.coefficients for fold in before.folds]


@each_splitter
@pytest.mark.parametrize("binary", [False, True])
def test_a_sparse_matrix_gives_the_folds_of_its_dense_twin(splitter, binary):
    x, y, weights = problem(binary, untidy=True)
    x[:, 1:] *= np.random.default_rng(5).random((ROWS, 4)) < 0.3
    options = {"weight": weights, "folds": list(splitter.split(x)), "save_folds": True, **PATH}
    found, expected = (
        gpsserve.train(data, y, **options).select(point=15) for data in (sparse.csr_array(x), x)
    )
    assert found.metrics["test"] == pytest.approx(expected.metrics["test"])
    for ours, twin in zip([found, *found.folds], [expected, *expected.folds], strict=True):
        assert ours.coefficients == pytest.approx(twin.coefficients, rel=1e-6)


@pytest.mark.parametrize("layout", [sparse.csc_array, sparse.coo_matrix, sparse.lil_array])
@pytest.mark.parametrize("options", [{}, {"no_intercept": True}, {"cap": 5}, {"missing": "drop"}])
def test_sparse_layouts_with_gaps_and_empty_columns_train_as_dense_data(layout, options):
    x, y = simulated(6, 200, 8)
    x[:, 1:] *= np.random.default_rng(7).random((200, 7)) < 0.3
    x[:, 5], x[::8, 2] = 0, np.nan
    found, expected = (gpsserve.train(data, y, **PATH, **options).select(point=20) for data in (layout(x), x))
    assert found.coefficients == pytest.approx(expected.coefficients, rel=1e-6)
    np.testing.assert_allclose(found.predict(layout(x)), expected.predict(x), rtol=1e-6)


@pytest.mark.parametrize(
    ("splits", "message"),
    [
        ([], "pairs of learn and test positions"),
        ([FIRST], "pairs of learn and test positions"),
        ([(FIRST, LAST, LAST)], "pairs of learn and test positions"),
        ([(FIRST, -LAST)], "pairs of learn and test positions"),
        ([(FIRST, LAST / 2)], "pairs of learn and test positions"),
        ([(np.arange(ROWS) < 80, np.arange(ROWS) >= 80)], "pairs of learn and test positions"),
        ([(FIRST, LAST), (FIRST, LAST + 1)], "Split 2 .* position 120.* 120 rows"),
        ([(FIRST + 500, LAST)], "Split 1 .* position 500.* 120 rows"),
        ([(FIRST, LAST - 1)], "Split 1 .* position 79 more than once"),
        ([(np.append(FIRST, 3), LAST)], "Split 1 .* position 3 more than once"),
        ([(FIRST, LAST[:0])], "Split 1 .* none to test on"),
    ],
)
def test_bad_splits_are_refused(splits, message):
    with pytest.raises(gpsserve.GpsserveError, match=message):
        gpsserve.train(*problem()[:2], folds=splits)


def test_a_split_that_is_left_with_no_rows_or_one_class_is_refused():
    x, y, _ = problem()
    with pytest.raises(DataError, match="Split 1 of --folds has no usable row"):
        gpsserve.train(x, y, weight=np.arange(ROWS) % 120 // 80, folds=[(FIRST, LAST)])
    with pytest.raises(DataError, match="only one value in the learn rows of a fold"):
        gpsserve.train(x, np.arange(ROWS) > 100, folds=[(FIRST, LAST)])


@pytest.mark.parametrize(
    "other",
    [{"group": np.arange(ROWS) // 2}, {"fold_method": "block"}, {"test_fraction": 0.2}, {"no_test": True}],
)
def test_splits_go_with_no_other_way_of_testing(other):
    with pytest.raises(OptionError, match="--folds"):
        gpsserve.train(*problem()[:2], folds=[(FIRST, LAST)], **other)
