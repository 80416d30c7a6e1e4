"""What the estimators take, and what they expose."""

import pickle
import re
import sqlite3

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression

import gpsserve
from gpsserve import DataError, OptionError, SelectionError
from gpsserve.serving.local import local_server
from gpsserve.sklearn import GPSClassifier, GPSRegressor
from tests.support.data import boston, credit
from tests.support.needs import ROOT
from tests.training.problems import simulated

PATH_END = {"elasticity": 1, "point": 200}


def loans():
    frame = credit()[:800]
    return frame.drop(columns="Status"), frame.Status


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_the_end_of_a_path_is_the_unpenalized_fit(container):
    x, y = simulated(1, 300, 4)
    weights = np.arange(300) % 4
    for ours, theirs, target in [
        (GPSRegressor(**PATH_END), LinearRegression(), y),
        (
            GPSClassifier(steps=9000, **PATH_END),
            LogisticRegression(C=np.inf, solver="newton-cholesky"),
            y > 0,
        ),
    ]:
        ours.fit(container(x), target, weights), theirs.fit(x, target, weights)
        np.testing.assert_allclose(ours.coef_, theirs.coef_.ravel(), rtol=5e-3)
        np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=5e-3)


def test_coefficients_line_up_with_the_columns():
    frame = boston()
    x = frame.drop(columns="MV").iloc[:, ::-1]
    regressor = GPSRegressor(size=3, exclude="LSTAT").fit(x, frame.MV)
    assert list(regressor.feature_names_in_) == list(x)
    assert {name: b for name, b in zip(x, regressor.coef_, strict=True) if b} == regressor.model_.coefficients
    np.testing.assert_allclose(x @ regressor.coef_ + regressor.intercept_, regressor.predict(x))
    classifier = GPSClassifier(exclude="X2").fit(x.to_numpy(), frame.MV > 22)
    linear = x.to_numpy() @ classifier.coef_ + classifier.intercept_
    np.testing.assert_allclose(classifier.decision_function(x.to_numpy()), linear)
    np.testing.assert_allclose(classifier.predict_proba(x.to_numpy())[:, 1], expit(linear))


def test_a_category_in_use_has_no_slope():
    x, y = loans()
    classifier = GPSClassifier(exclude="Marital").fit(x, y)
    slopes = pd.Series(classifier.coef_, x.columns)
    assert (set(slopes.index[slopes.isna()]), slopes.Marital) == ({"Home", "Records", "Job"}, 0)
    assert slopes.Income == classifier.model_.coefficients["Income"]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_a_frame_gives_the_model_that_train_gives(convert):
    x, y = loans()
    expected = gpsserve.train(x.assign(Status=y), "Status", event="good", cap=1).select(one_se=True)
    classifier = GPSClassifier(cap=1, one_se=True).fit(convert(x), y)
    assert classifier.model_.fingerprint == expected.fingerprint
    assert (classifier.predict_proba(convert(x))[:, 1] == expected.predict(x)).all()


def test_unnamed_columns_are_matched_by_position():
    x, y = simulated(2, 60, 3)
    named = pd.DataFrame(x, columns=["X3", " b", "X1"])
    expected = GPSRegressor().fit(x, y).predict(x)
    for fitted, scored in [(x, named), (x, pl.from_pandas(named)), (named, x), (named, pd.DataFrame(x))]:
        with pytest.warns(UserWarning, match="feature names"):
            np.testing.assert_allclose(GPSRegressor().fit(fitted, y).predict(scored), expected)


def test_y_is_matched_by_position_and_hides_no_column():
    x, y = simulated(3, 60, 2)
    frame = pd.DataFrame(x, index=np.arange(60)[::-1], columns=["x", "y"])
    regressor = GPSRegressor(**PATH_END).fit(frame, pd.Series(y, name="Y"))
    np.testing.assert_allclose(regressor.coef_, LinearRegression().fit(x, y).coef_, rtol=1e-3)


@pytest.mark.parametrize(
    "labels",
    [
        [0, 1],
        [-1.0, 1.0],
        [False, True],
        [2**60, 2**60 + 1],
        ["yes", "zero"],
        ["10", "9"],
        ["A", "a"],
        ["", "x"],
        ["1", "NA"],
        ["1", "1.0"],
        ["-999", "5"],
        ["2020-01-01", "2021-01-01"],
        np.array(["2020-01-01", "2021-01-01"], "datetime64[D]"),
    ],
    ids=str,
)
def test_the_second_class_is_the_event(labels):
    x, y = simulated(4, 80, 3, binary=True)
    codes, labels = 1 - y.astype(int), np.asarray(labels)
    classifier = GPSClassifier(missing_code=-999, elasticity=1).fit(x, labels[codes])
    expected = gpsserve.train(x, codes, elasticity=1).select().predict(x)
    assert (classifier.classes_ == labels).all()
    np.testing.assert_allclose(classifier.predict_proba(x), np.column_stack([1 - expected, expected]))
    assert (classifier.predict(x) == labels[(expected >= 0.5).astype(int)]).all()


def test_the_regressor_fits_two_values_as_numbers():
    x, y = simulated(5, 80, 3, binary=True)
    expected = LinearRegression().fit(x, 3 + 4 * y).predict(x)
    np.testing.assert_allclose(GPSRegressor(**PATH_END).fit(x, 3 + 4 * y).predict(x), expected, atol=1e-3)


def test_the_fit_is_pickled_saved_translated_and_served(tmp_path):
    x, y = loans()
    classifier = GPSClassifier(size=6).fit(x, y)
    expected, classes = classifier.predict_proba(x)[:, 1], classifier.predict(x)
    restored = pickle.loads(pickle.dumps(classifier.set_params(size=1)))
    assert (restored.predict_proba(x)[:, 1] == expected).all()
    restored.grove_.save(tmp_path / "all.grv")
    assert (gpsserve.load(tmp_path / "all.grv").select(size=6).predict(x) == expected).all()
    restored.model_.save(tmp_path / "loans.grv")
    with local_server(tmp_path / "loans.grv") as server, gpsserve.Client(server.address) as client:
        served = client.score("loans", x)
    assert (served.RESPONSE.tolist(), served.CLASS.tolist()) == (expected.tolist(), classes.tolist())
    x.to_sql("loans", database := sqlite3.connect(":memory:"))
    query = restored.model_.translate("sql", dialect="sqlite", table="loans")
    np.testing.assert_allclose(pd.read_sql(query, database).RESPONSE, expected, rtol=1e-12)
    database.close()


def test_an_unscored_row_gets_no_class():
    x, y = loans()
    classifier = GPSClassifier(missing="drop", force="Income").fit(x, y)
    assert np.isnan(classifier.predict_proba(x[x.Income.isna()])).all()
    with pytest.raises(DataError, match="Row 30 of X has a missing value"):
        classifier.predict(x)


@pytest.mark.parametrize(
    ("estimator", "arguments", "error", "message"),
    [
        (GPSRegressor(family="binomial"), {}, OptionError, "not for GPSRegressor"),
        (GPSClassifier(family="normal"), {}, OptionError, "fitted as a number"),
        (GPSRegressor(elasticity=3), {}, OptionError, "elasticity must be"),
        (GPSRegressor(cv=1), {}, OptionError, "folds must be"),
        (GPSRegressor(size="3"), {}, SelectionError, "size must be"),
        (GPSRegressor(weight="X1"), {"sample_weight": [1] * 40}, OptionError, "only one"),
        (GPSClassifier(), {"sample_weight": [-1] + [1] * 39}, DataError, "is -1 at row 1"),
        (GPSClassifier(), {"y": ["a", "b", None, "a"] * 10}, DataError, "None in row 3"),
    ],
)
def test_a_failed_fit_says_why_and_leaves_no_model(estimator, arguments, error, message):
    x, y = simulated(6, 40, 3, binary=True)
    failing = type(estimator)().fit(x, y).set_params(**estimator.get_params())
    with pytest.raises(error, match=message):
        failing.fit(x, **{"y": y, **arguments})
    with pytest.raises(NotFittedError):
        failing.predict(x)


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/sklearn.md").read_text(), re.DOTALL)), {})
    assert "RESPONSE" in capsys.readouterr().out
