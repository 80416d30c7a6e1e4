"""Every family through the engine, held to published tables, statsmodels and SciPy."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import sparse
from sklearn.linear_model import QuantileRegressor

import gpsserve
from gpsserve import DataError, OptionError
from tests.support.data import biochemists, boston, credit, gasoline
from tests.training.families import NEW_FAMILIES, Sample, best_fit, losses, sample
from tests.training.problems import saved_bytes

every_family = pytest.mark.parametrize("family", NEW_FAMILIES)


def numbers(model, columns=3):
    return np.array([model.constant, *(model.coefficients.get(f"X{j + 1}", 0) for j in range(columns))])


def row_losses(data, model):
    linear = sm.add_constant(data.x) @ numbers(model, data.x.shape[1]) + data.offsets
    return losses(data, linear, model.parameters)


@pytest.mark.parametrize(
    ("family", "expected", "own", "log_likelihood"),
    [
        ("poisson", [0.304617, -0.224594, 0.155243, -0.184883, 0.012823, 0.025543], {}, -1651.0563),
        (
            "negative-binomial",
            [0.256144, -0.216418, 0.150489, -0.176415, 0.015271, 0.029082],
            {"theta": 2.264388},
            -1560.9583,
        ),
    ],
)
def test_the_published_models_of_the_biochemists(family, expected, own, log_likelihood):
    model = gpsserve.train(biochemists(), "art", family=family, method="mle", reference="mar=Single").select()
    assert list(model.coefficients) == ["fem=Women", "mar=Married", "kid5", "phd", "ment"]
    assert [model.constant, *model.coefficients.values()] == pytest.approx(expected, abs=5e-7)
    assert model.parameters == pytest.approx(own, abs=5e-6)
    assert model.metrics["learn"]["log_likelihood"] == pytest.approx(log_likelihood, abs=5e-5)


def test_the_published_beta_regression_of_gasoline():
    """Ferrari and Cribari-Neto (2004), table 1, as betareg prints it."""
    options = {"predictors": "batch,temp", "categorical": "batch", "reference": "batch=10"}
    model = gpsserve.train(gasoline(), "yield", family="beta", method="mle", **options).select()
    batches = [
        1.7277289,
        1.3225969,
        1.5723099,
        1.0597141,
        1.1337518,
        1.0401618,
        0.5436922,
        0.4959007,
        0.3857930,
    ]
    assert [model.constant, *model.coefficients.values()] == pytest.approx(
        [-6.1595710, *batches, 0.0109669], abs=5e-7
    )
    assert model.parameters["precision"] == pytest.approx(440.3, abs=0.05)
    assert model.metrics["learn"]["log_likelihood"] == pytest.approx(84.8, abs=0.05)


@every_family
def test_the_unpenalized_fit_is_the_best(family):
    model, best = sample(family).train(method="mle", no_test=True).select(), best_fit(family)
    closeness = 5e-3 if family == "lad" else 1e-5
    np.testing.assert_allclose(numbers(model), best.coefficients, atol=closeness)
    assert {name: model.parameters[name] for name in best.own} == pytest.approx(best.own, rel=closeness)
    assert model.metrics["learn"]["loss"] == pytest.approx(best.loss, rel=1e-4 if family == "lad" else 1e-9)


@every_family
def test_each_path_ends_at_the_best_loss_and_every_figure_is_true(family):
    data = sample(family)
    grove = data.train(folds=3, fold_method="block", save_folds=True)
    for elasticity in (0, 1, 1.1, 2):
        assert row_losses(data, grove.select(elasticity=elasticity, point=200)).mean() == pytest.approx(
            best_fit(family).loss, rel=1e-3
        )
    model, folds = grove.select(path="lasso", point=120), np.arange(400) * 3 // 400
    held_out = [row_losses(data.of(folds == number), fold) for number, fold in enumerate(model.folds)]
    assert model.metrics["learn"]["loss"] == pytest.approx(row_losses(data, model).mean())
    assert model.metrics["test"]["loss"] == pytest.approx(np.concatenate(held_out).mean())
    response, observed = (
        model.predict(data.x, **{k: v for k, v in data.roles.items() if k != "trials"}),
        data.y / data.roles.get("trials", 1),
    )
    assert model.metrics["learn"]["mse"] == pytest.approx(np.mean((response - observed) ** 2))
    assert model.metrics["learn"]["r2_norm"] == pytest.approx(np.corrcoef(response, observed)[0, 1] ** 2)


@pytest.mark.parametrize("family", ["gamma", "negative-binomial", "zi-poisson", "beta", "cauchy"])
def test_own_parameters_fit_each_point_of_a_path(family):
    data = sample(family)
    grove = data.train(elasticity=1, no_test=True)
    for point in (1, 50, 150):
        model = grove.select(point=point)
        linear = sm.add_constant(data.x) @ numbers(model) + data.offsets
        for factor in (0.97, 1.03):
            moved = {name: factor * value for name, value in model.parameters.items()}
            assert losses(data, linear, moved).mean() > losses(data, linear, model.parameters).mean()


@pytest.mark.parametrize("family", ["normal", *NEW_FAMILIES])
def test_a_weight_of_two_equals_a_repeated_row(family):
    data, weights = sample(family, rows=150), np.arange(150) % 2 + 1
    for options, selector in [({"method": "mle"}, {}), ({"elasticity": 1, "steps": 400}, {"point": 150})]:
        weighted = data.train(weight=weights, no_test=True, **options).select(**selector)
        repeated = data.of(np.arange(150).repeat(weights)).train(no_test=True, **options).select(**selector)
        closeness = 2e-2 if family == "lad" else 1e-6  # its smoothing follows the number of rows
        np.testing.assert_allclose(numbers(weighted), numbers(repeated), atol=closeness)
        assert weighted.parameters == pytest.approx(repeated.parameters, rel=closeness)


@every_family
def test_sparse_and_wide_data_in_single_precision(family, tmp_path):
    data = sample(family, rows=1200, columns=600)
    x = data.x * (np.random.default_rng(1).random(data.x.shape) < np.r_[[1] * 3, [0.05] * 597])
    options = {"folds": 3, "elasticity": [0, 1]}
    grove = data._replace(x=sparse.csr_array(x)).train(**options)
    model = grove.select()
    assert set(grove.select(size=2).inputs) == {"X1", "X2"}
    assert model.metrics["learn"]["loss"] == pytest.approx(
        row_losses(data._replace(x=x), model).mean(), rel=1e-5
    )
    alone = data._replace(x=sparse.csr_array(x)).train(**options, threads=1)
    assert saved_bytes(alone, tmp_path) == saved_bytes(grove, tmp_path)


@pytest.mark.parametrize(("rows", "columns"), [(40, 5), (300, 30), (5000, 10)])
def test_lad_ends_within_a_thousandth_of_the_least_absolute_error(rows, columns):
    data = sample("lad", rows, columns, seed=rows)
    data = data._replace(y=data.y + np.random.default_rng(0).exponential(size=rows) ** 2)
    x, y = sm.add_constant(data.x), data.y - data.offsets
    least = abs(y - QuantileRegressor(alpha=0).fit(x, y).predict(x)).mean()
    grove = data.train(no_test=True)
    ends = [grove.select(elasticity=elasticity, point=200) for elasticity in (0, 1, 2)]
    for model in (*ends, data.train(no_test=True, method="mle").select()):
        assert row_losses(data, model).mean() < 1.001 * least


@pytest.mark.parametrize("value", [1e7, 1e12])
@pytest.mark.parametrize("family", ["cauchy", "huber", "lad"])
def test_a_wild_value_does_not_sway_a_robust_fit(family, value):
    data = sample(family)
    wild = data._replace(y=np.where(np.arange(400) == 7, value, data.y))
    for options in ({"method": "mle"}, {"elasticity": 1}):
        end = wild.train(no_test=True, **options).select(by="loss")
        np.testing.assert_allclose(numbers(end), best_fit(family).coefficients, atol=0.02)


@pytest.mark.parametrize("family", ["huber", "lad"])
def test_missing_codes_left_in_a_large_target_do_not_sway_a_robust_fit(family):
    data = sample(family, rows=30_000, columns=40)
    wild = data._replace(y=np.where(np.arange(30_000) % 100 == 0, 999_999_999, data.y))
    end = wild.train(no_test=True, elasticity=1).select(point=200)
    np.testing.assert_allclose(numbers(end)[1:], np.array([0.5, -0.3, 0.2]) / 3, atol=0.01)


def test_zero_inflated_counts_in_the_thousands():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 2))
    y = rng.poisson(np.exp(8 + x @ [0.5, -0.3])) * (rng.random(400) > 0.3)
    assert numbers(gpsserve.train(x, y, family="zi-poisson").select(), 2) == pytest.approx(
        [8, 0.5, -0.3], abs=0.01
    )


def test_one_huge_amount_does_not_stop_the_unpenalized_fit():
    data = sample("gamma")
    y, x = np.where(np.arange(400) == 7, 1e15, data.y), sm.add_constant(data.x)
    found = numbers(gpsserve.train(data.x, y, family="gamma", method="mle", no_test=True).select())
    np.testing.assert_allclose(x.T @ (y / np.exp(x @ found) - 1) / 400, 0, atol=1e-5)  # the score equations


@pytest.mark.parametrize("seed", range(6))
def test_the_unpenalized_fit_of_an_exact_target(seed):
    x = np.random.default_rng(seed).normal(size=(50, 3))
    assert numbers(gpsserve.train(x, 1 + x @ [2, 3, 4], method="mle").select()) == pytest.approx([1, 2, 3, 4])


def test_lad_of_a_target_that_is_mostly_zero():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.random(500) < 0.3, rng.normal(size=500)])
    y = x[:, 0] * (5 + x[:, 1] / 2 + rng.normal(size=500))
    least = abs(y - QuantileRegressor(alpha=0).fit(x, y).predict(x)).mean()
    for options in ({"method": "mle"}, {"elasticity": 1}):
        end = gpsserve.train(x, y, family="lad", no_test=True, **options).select(by="loss")
        assert abs(y - end.predict(x)).mean() < 1.001 * least


def test_least_squares_and_logistic_regression_by_mle():
    houses, loans = boston(), credit().dropna()
    model = gpsserve.train(houses, "MV", method="mle", bootstrap=40).select()
    fit = sm.OLS(houses.MV, sm.add_constant(houses.drop(columns="MV"))).fit()
    assert [model.constant, *model.coefficients.values()] == pytest.approx(fit.params.tolist(), rel=1e-9)
    assert model.intervals["RM"][0] < fit.params["RM"] < model.intervals["RM"][1]
    model = gpsserve.train(loans, "Status", method="mle", no_test=True).select()
    x = sm.add_constant(pd.get_dummies(loans.drop(columns="Status"), drop_first=True, dtype=float))
    np.testing.assert_allclose(
        model.predict(loans), sm.Logit(loans.Status == "bad", x).fit(disp=0).predict(x), atol=1e-7
    )
    assert "Job=fixed" not in model.coefficients  # the commonest level is the reference


def test_an_offset_under_squared_error_is_taken_off_the_target():
    data = sample("normal")
    with_offset, plain = data.train().select(), gpsserve.train(data.x, data.y - data.offsets).select()
    np.testing.assert_allclose(numbers(with_offset), numbers(plain), atol=1e-9)
    assert with_offset.metrics["test"]["mse"] == pytest.approx(plain.metrics["test"]["mse"])
    assert with_offset.metrics["learn"]["ssy"] == pytest.approx(400 * data.y.var())


def test_a_binary_target_takes_an_offset():
    data = sample("beta")
    events = data.y > 0.5
    fit = sm.GLM(events, sm.add_constant(data.x), sm.families.Binomial(), offset=data.offsets + 3).fit()
    end = gpsserve.train(data.x, events, offset=data.offsets + 3, elasticity=1, no_test=True).select(
        point=200
    )
    np.testing.assert_allclose(numbers(end), fit.params, atol=2e-3)


def test_a_rate_weighted_by_its_exposure_fits_as_the_count_does():
    data = sample("poisson")
    exposure, options = data.roles["exposure"], {"family": "poisson", "method": "mle", "no_test": True}
    counts = gpsserve.train(data.x, data.y, exposure=exposure, **options).select()
    rates = gpsserve.train(data.x, data.y / exposure, weight=exposure, **options).select()
    np.testing.assert_allclose(numbers(rates), numbers(counts), atol=1e-7)


@pytest.mark.parametrize("family", ["zi-negative-binomial", "gamma", "huber"])
def test_out_of_fold_predictions_give_back_the_figure(family, tmp_path):
    data = sample(family)
    model = data.train(save_oob=tmp_path / "oob.csv", bootstrap=4, refit="ridge").select()
    assert (pd.read_csv(tmp_path / "oob.csv").RESIDUAL ** 2).mean() == pytest.approx(
        model.metrics["test"]["mse"]
    )


@pytest.mark.parametrize("family", ["negative-binomial", "zi-poisson", "zi-negative-binomial"])
def test_a_parameter_that_the_data_does_not_need_goes_to_its_limit(family):
    data = sample("binomial")
    options = {"method": "mle", "no_test": True}
    counts = Sample(
        "poisson",
        data.x,
        np.random.default_rng(0).binomial(4, data.y / data.roles["trials"] / 2 + 0.4) * 1.0,
        {},
    )
    plain, rich = counts.train(**options).select(), counts._replace(family=family).train(**options).select()
    np.testing.assert_allclose(numbers(rich), numbers(plain), atol=1e-4)


CLAIMS = pd.DataFrame({"age": np.arange(40.0), "zone": ["a", "b"] * 19 + ["c"] * 2, "years": 1.0, "n": 5})
CLAIMS["y"] = np.resize([0, 1, 3, 0, 2], 40) * (CLAIMS.zone != "c")


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"y": -1}, {"family": "poisson"}, r"'y' has '-1' in row 4.*--family normal"),
        ({"y": 2.5}, {"family": "negative-binomial"}, r"'2.5' in row 4.*--family tweedie"),
        ({}, {"family": "gamma"}, r"'0' in row 1.*--family tweedie or zi-gamma"),
        ({}, {"family": "beta"}, r"'0' in row 1.*--trials"),
        ({"y": 6}, {"trials": "n"}, r"'6' in row 4.*5 trials"),
        ({"n": 2.5}, {"trials": "n"}, r"'n' has '2.5' in row 4.*whole"),
        ({"years": -1}, {"family": "poisson", "exposure": "years"}, r"'years' has '-1' in row 4.*negative"),
        ({"years": 0, "y": 2}, {"family": "poisson", "exposure": "years"}, r"'2' in row 4.*no exposure"),
        ({}, {"family": "poisson", "method": "mle"}, r"does not converge.*zone=c"),
    ],
)
def test_data_that_a_family_cannot_fit_gets_a_message(changes, options, message):
    data = CLAIMS.astype({"y": float, "n": float})
    for column, value in changes.items():
        data.loc[3, column] = value
    with pytest.raises(DataError, match=message):
        gpsserve.train(data, "y", **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exposure": "years"}, "--exposure needs .*--family poisson"),
        ({"exposure": "years", "family": "beta"}, "--exposure needs"),
        ({"trials": "n", "family": "poisson"}, "--trials is for"),
        ({"family": "beta-binomial"}, "needs --trials"),
        ({"power": 1.2, "family": "gamma"}, "--power is for --family tweedie"),
        ({"method": "mle", "elasticity": 1}, "--elasticity is for --method gps"),
        ({"family": "poisson", "event": 1}, "--event is for a binary target"),
    ],
)
def test_options_that_do_not_suit_the_family_are_refused(options, message):
    with pytest.raises(OptionError, match=message):
        gpsserve.train(CLAIMS, "y", **options)


def test_rows_with_no_exposure_are_left_out_and_a_count_may_have_two_values():
    data = CLAIMS.assign(
        y=CLAIMS.y.clip(upper=1), years=np.where(CLAIMS.index == 0, 0, np.where(CLAIMS.index == 1, np.nan, 2))
    )
    model = gpsserve.train(data, "y", family="poisson", exposure="years", no_test=True).select(
        path="lasso", point=1
    )
    assert model.event is None
    assert np.exp(model.constant) == pytest.approx(data.y[2:].mean() / 2)


def test_one_event_for_each_subject_gives_the_exponential_hazard():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 1))
    time = rng.exponential(np.exp(-x[:, 0]))
    model = gpsserve.train(
        x, np.ones(300), family="poisson", exposure=time, method="mle", bootstrap=3
    ).select()
    fit = sm.GLM(time, sm.add_constant(x), sm.families.Gamma(sm.families.links.Log())).fit(tol=1e-12)
    np.testing.assert_allclose(numbers(model, 1), -fit.params, atol=1e-6)


def test_a_fold_does_without_a_level_whose_only_event_it_holds_out():
    data = CLAIMS.assign(y=np.where(CLAIMS.index == 39, 1, CLAIMS.y))
    model = gpsserve.train(data, "y", family="poisson", method="mle", save_folds=True).select()
    assert ["zone=c" in fold.coefficients for fold in model.folds] == [True] * 9 + [False]


def test_separated_classes_have_no_unpenalized_fit():
    x = np.random.default_rng(0).normal(size=(50, 3))
    with pytest.raises(DataError, match=r"does not converge.*X1"):
        gpsserve.train(x, x[:, 0] > 0, method="mle")


def test_no_point_overshoots_on_a_rare_level():
    """One Newton step from 0 would give this level 3, and its best is ln 4."""
    rng = np.random.default_rng(0)
    x = np.column_stack([np.arange(20_000) < 40, rng.normal(size=20_000)])
    y = rng.poisson(np.exp(np.log(4) * x[:, 0] + 0.5 * x[:, 1]))
    best = sm.GLM(y, sm.add_constant(x), sm.families.Poisson()).fit().params[1]
    grove = gpsserve.train(x, y, family="poisson", elasticity=0, no_test=True, learn_rate=0.02)
    assert max(grove.select(point=n).coefficients.get("X1", 0) for n in range(1, 201)) < best + 0.15
