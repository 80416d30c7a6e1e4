"""SPM 8.3's results on Boston, with our default options."""

import numpy as np
import pandas as pd
import pytest

import gpsserve
from gpsserve.training.preparation.draws import wichmann_hill
from tests.support.data import boston
from tests.support.needs import need_data
from tests.training.problems import saved_bytes

RIDGE = {
    "CRIM": -0.07442, "ZN": 0.02060, "INDUS": -0.07861, "CHAS": 2.67466, "NOX": -4.97078, "RM": 3.90585,
    "AGE": -0.00952, "DIS": -0.50073, "RAD": 0.03234, "TAX": -0.00315, "PT": -0.60001, "B": 0.00842,
    "LSTAT": -0.33328,
}  # fmt: skip


@pytest.fixture(scope="module")
def grove():
    return gpsserve.train(boston(), target="MV", test_fraction=0.2)


def test_the_random_test_rows():
    rows = np.flatnonzero(wichmann_hill(506, seed=0) > 0.8) + 1
    assert (len(rows), rows[:5].tolist()) == (92, [6, 7, 9, 15, 17])


@pytest.mark.parametrize(
    ("selector", "path", "point", "test_mse", "learn_mse", "constant", "coefficients"),
    [
        ({}, "ridge", 184, 21.36128, 26.80786, 17.29766, RIDGE),
        (
            {"size": 3},
            "ridged-lasso",
            170,
            22.66913,
            31.52670,
            10.35433,
            {"RM": 4.09329, "PT": -0.39982, "LSTAT": -0.48522},
        ),
        (
            {"elasticity": 1},
            "lasso",
            170,
            22.78905,
            31.52629,
            10.00985,
            {"RM": 4.10086, "PT": -0.38011, "LSTAT": -0.49067},
        ),
    ],
)
def test_the_three_models(grove, selector, path, point, test_mse, learn_mse, constant, coefficients):
    model = grove.select(**selector)
    assert (model.path, model.point, model.size) == (path, point, len(coefficients))
    assert model.metrics["test"]["mse"] == pytest.approx(test_mse, abs=0.01)
    assert model.metrics["learn"]["mse"] == pytest.approx(learn_mse, abs=0.01)
    assert model.constant == pytest.approx(constant, abs=0.005)
    assert model.coefficients == pytest.approx(coefficients, abs=0.0003)


def test_the_optimal_models_test_figures(grove):
    expected = {
        "mad": 3.32251, "mrad": 0.18840, "ssy": 5627.68577, "sse": 1965.23744, "r2": 0.65079,
        "r2_norm": 0.66002, "aic": 309.66534, "aicc": 315.11988, "bic": 344.97038,
    }  # fmt: skip
    metrics = grove.select().metrics["test"]
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, rel=1e-4)


def test_the_compact_point(grove):
    model = grove.select(path="compact", point=137)
    assert (model.size, model.metrics["test"]["mse"]) == (1, pytest.approx(28.87952, abs=0.01))


def test_all_800_cross_validated_points():
    published = pd.read_csv(need_data("spm83_boston_paths.csv")).query("model == 8")
    data = boston()
    grove, units = gpsserve.train(data, target="MV"), (data.std() / data.MV.std()).drop("MV")
    assert len(published) == 800
    for row in published.to_dict("records"):
        model = grove.select(elasticity=row["elasticity"], point=row["point"])
        assert (
            max(abs(model.coefficients.get(name, 0) - row[name]) * unit for name, unit in units.items())
            < 0.02
        )
        assert model.metrics["test"]["mse"] == pytest.approx(row["test_mse"], rel=0.004)


def test_the_grove_is_at_most_150_kb(grove, tmp_path):
    assert len(saved_bytes(grove, tmp_path)) <= 150_000
    assert len(saved_bytes(gpsserve.train(boston(), target="MV"), tmp_path)) <= 150_000
