"""Data that breaks other packages gets the right answer or a clear message."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import gpsserve
from gpsserve import DataError
from gpsserve.grove.file import pack, unpack
from tests.support.data import credit
from tests.training.problems import path_arrays, simulated


def path_end(x, y, **options):
    return gpsserve.train(x, y, elasticity=1, **options).select(point=200)


@pytest.mark.parametrize(("rows", "columns"), [(2, 1), (3, 1), (40, 1), (3, 2)])
def test_tiny_data_ends_at_least_squares(rows, columns):
    x, y = simulated(0, rows, columns)
    np.testing.assert_allclose(
        path_end(x, y, family="normal").predict(x), LinearRegression().fit(x, y).predict(x), atol=1e-3
    )


def test_duplicated_columns_and_one_that_is_constant_in_a_fold():
    x, y = simulated(1, 50, 3)
    x = np.column_stack([x, x[:, 0], np.arange(50) == 7])
    model = path_end(x, y)
    np.testing.assert_allclose(model.predict(x), LinearRegression().fit(x, y).predict(x), atol=2e-3)
    assert model.metrics["test"]["mse"] < 2


@pytest.mark.parametrize(("rows", "columns"), [(200, 5), (400, 6000)], ids=["Gram", "single precision"])
def test_columns_and_a_target_near_a_billion(rows, columns):
    x, y = simulated(2, rows, columns)
    x = np.round(x / x.std(axis=0) * 1024) / 1024  # exact after the shift
    near, far = (path_end(x + shift, y + shift, steps=600) for shift in (0, 1e9))
    assert far.coefficients == pytest.approx(near.coefficients, abs=1e-4)
    assert far.metrics["test"]["mse"] == pytest.approx(near.metrics["test"]["mse"], rel=1e-4)


def test_values_too_large_to_square():
    x, y = simulated(3, 30, 2)
    with pytest.raises(DataError, match="'X2' has values too large"):
        gpsserve.train(x * [1, 1e200], y)
    with pytest.raises(DataError, match="'target' has values too large"):
        gpsserve.train(x, y * 1e200)


def test_a_perfect_fit():
    x, _ = simulated(4, 50, 4)
    model = gpsserve.train(x, 3 + x @ [1, -2, 0, 0]).select()
    assert {name: model.coefficients[name] for name in ("X1", "X2")} == pytest.approx(
        {"X1": 1, "X2": -2}, abs=1e-4
    )


@pytest.mark.parametrize("options", [{}, {"no_test": True}, {"algorithm": "naive"}, {"sign": "X1=+"}])
def test_a_perfect_fit_ends_exactly(options):
    x, _ = simulated(4, 50, 4)
    model = gpsserve.train(x, 3 + x @ [1, -2, 0.5, 4], **options).select(path="lasso", point=200)
    assert [model.constant, *model.coefficients.values()] == pytest.approx([3, 1, -2, 0.5, 4], abs=1e-11)


def test_no_signal_at_all_gives_the_mean():
    model = gpsserve.train(np.array([[1.0], [-1], [1], [-1]] * 3), [1, 1, 4, 4] * 3, family="normal").select()
    assert (model.size, model.constant) == (0, pytest.approx(2.5))


@pytest.mark.parametrize("rows", [60, 3000])
def test_perfect_separation(rows):
    x, _ = simulated(5, rows, 4)
    y = x[:, 0] > np.median(x[:, 0])
    model = gpsserve.train(x, y).select()
    assert ((model.predict(x) > 0.5) == y).mean() > 0.98
    assert model.metrics["test"]["roc"] > 0.99


def test_rare_levels_that_separate_do_not_end_the_path_early():
    data = credit().assign(branch=np.random.default_rng(0).zipf(1.6, 4454).clip(max=120))
    with_branch = gpsserve.train(data, "Status", categorical="branch").select().metrics["test"]
    without = gpsserve.train(credit(), "Status").select().metrics["test"]
    assert with_branch["cross_entropy"] < 1.02 * without["cross_entropy"]


def test_a_class_rarer_than_the_folds():
    x, _ = simulated(6, 100, 3)
    assert gpsserve.train(x, np.arange(100) < 2).select(path="lasso", point=1).predict(x)[0] == pytest.approx(
        0.02
    )
    with pytest.raises(DataError, match=r"only one value in the learn rows of a fold.*--no-test"):
        gpsserve.train(x, np.arange(100) < 1)


def test_a_target_that_is_constant_in_one_fold():
    x, _ = simulated(7, 30, 2)
    y = np.where(np.arange(30) == 4, 5.0, 1.0)
    model = path_end(x, y, family="normal")
    np.testing.assert_allclose(model.predict(x), LinearRegression().fit(x, y).predict(x), atol=1e-3)


def test_rows_without_a_target_or_a_weight_count_for_nothing():
    x, y = simulated(8, 90, 4)
    weights, kept = np.where(np.arange(90) % 7 == 0, 0.0, 1.0), (np.arange(90) % 7 > 0) & (np.arange(90) > 5)
    grove = gpsserve.train(x, np.where(np.arange(90) > 5, y, np.nan), weight=weights)
    clean = gpsserve.train(x[kept], y[kept]).select()
    assert (grove.select().fingerprint, grove.select().metrics) == (clean.fingerprint, clean.metrics)
    assert grove._grove.preparation.dropped_rows == {"with no target": 6, "of weight 0": 12}


@pytest.mark.parametrize("binary", [False, True])
def test_a_weight_of_two_is_a_repeated_row_and_the_scale_of_weights_changes_nothing(binary):
    x, y = simulated(9, 120, 5, binary=binary)
    x[::9, 2] = np.nan
    weights, options = np.arange(120) % 3 + 1, {"elasticity": 1.1, "no_test": True, "missing": "impute"}
    weighted, scaled = (gpsserve.train(x, y, weight=weights * scale, **options) for scale in (1, 1e-7))
    repeated = gpsserve.train(x.repeat(weights, axis=0), y.repeat(weights), **options)
    for other in (scaled, repeated):
        for found, expected in zip(path_arrays(other, 5), path_arrays(weighted, 5), strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-7)
    assert scaled.select().metrics["learn"] == pytest.approx(weighted.select().metrics["learn"])


def test_the_test_rows_do_not_touch_the_path():
    x, y = simulated(10, 100, 4)
    before = path_end(x, y, test_fraction=0.2)
    x[5], y[5] = 1e6, -1e6
    assert path_end(x, y, test_fraction=0.2).fingerprint == before.fingerprint


def test_the_callers_arrays_are_not_written_to():
    x, y = simulated(11, 40, 3)
    x[0, 0], weights = np.nan, np.arange(40.0)
    for array in (x, y, weights):
        array.flags.writeable = False
    assert gpsserve.train(x, y, weight=weights).select().size > 0


@pytest.mark.parametrize("seed", range(40))
def test_random_awkward_frames_train_to_their_own_learn_figures_or_get_a_message(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([4, 9, 30, 450]))
    columns = {
        "skewed": rng.lognormal(0, 4, rows),
        "rare": (rng.random(rows) < 0.03) * 1.0,
        "gaps": np.where(rng.random(rows) < 0.6, np.nan, rng.normal(size=rows)),
        "level": rng.choice(np.array(["a", "b", "c", None]), rows, p=[0.8, 0.15, 0.03, 0.02]),
        "tiny": rng.normal(size=rows) * 1e-20,
    }
    frame = pd.DataFrame({name: values for name, values in columns.items() if rng.random() < 0.8})
    y = columns["rare"] * 9 + np.log(columns["skewed"]) + rng.normal(size=rows)
    y, weights = (y > 1) * 1.0 if seed % 2 else y, rng.exponential(size=rows)
    try:
        grove = gpsserve.train(frame, y, weight=weights)
    except DataError as error:
        assert rows < 30, error
        return
    unpack(pack(grove._grove))
    for path in ("compact", "ridge"):
        model = grove.select(path=path, point=200)
        mse = np.average((model.predict(frame) - y) ** 2, weights=weights)
        assert model.metrics["learn"]["mse"] == pytest.approx(mse, rel=1e-6, abs=1e-12)
        assert mse <= np.cov(y, aweights=weights, ddof=0) * (1 + 1e-9)
