"""Residuals that suit each family, on records drawn by NumPy from the model itself."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import mean_tweedie_deviance

import gpsserve
from gpsserve.report.checks.distributions import deviance_residuals, fitted
from tests.support.random_models import FORMS, random_columns, random_grove, random_model

COUNT = 4000
DRAWS = {
    "poisson": ({}, lambda rng, mu, n: rng.poisson(mu)),
    "negative-binomial": (
        {"theta": 1.5},
        lambda rng, mu, n: rng.poisson(mu * rng.gamma(1.5, 1 / 1.5, COUNT)),
    ),
    "gamma": ({"dispersion": 0.4}, lambda rng, mu, n: rng.gamma(2.5, mu / 2.5)),
    "binomial": ({}, lambda rng, mu, n: rng.binomial(n, mu)),
    "beta-binomial": (
        {"overdispersion": 0.2},
        lambda rng, mu, n: rng.binomial(n, rng.beta(4 * mu, 4 - 4 * mu)),
    ),
    "exponential": ({"dispersion": 1.0}, lambda rng, mu, n: rng.exponential(mu)),
    "beta": ({"precision": 9.0}, lambda rng, mu, n: rng.beta(9 * mu, 9 - 9 * mu)),
    "cauchy": ({"scale": 2.0}, lambda rng, mu, n: mu + 2 * rng.standard_cauchy(COUNT)),
}


def model_of(family, parameters, scale=1.0):
    model = random_model(0)
    return replace(model, origin=replace(model.origin, family=family, parameters=parameters), scale=scale)


@pytest.mark.parametrize("family", [*DRAWS, *(f"zi-{base}" for base in list(DRAWS)[:5])])
def test_quantile_residuals_are_standard_normal_only_under_the_right_model(family):
    rng, (parameters, draw) = np.random.default_rng(1), DRAWS[family.removeprefix("zi-")]
    mean, trials = rng.uniform(0.2, 0.8, COUNT), rng.choice([1, 5, 40], COUNT)
    scale = 0.7 if family.startswith("zi-") else 1.0
    values = draw(rng, mean, trials) * (rng.random(COUNT) < scale).astype(float)

    def fit(means):
        distribution = fitted(model_of(family, parameters, scale), scale * means, trials.astype(float))
        return stats.kstest(distribution.quantile_residuals(values)[0], "norm").pvalue

    assert fit(mean) > 0.01
    assert fit(mean / 4) < 1e-4


def test_a_beta_binomial_with_many_successes_is_close_to_scipys():
    trials, successes = np.array([30.0, 30, 5000, 5000, 5000]), np.array([7.0, 30, 900, 1500, 3000])
    found = fitted(model_of("beta-binomial", {"overdispersion": 0.1}), np.full(5, 0.3), trials).cdf(successes)
    np.testing.assert_allclose(found, stats.betabinom.cdf(successes, trials, 2.7, 6.3), rtol=1e-4)


@pytest.mark.parametrize("power", [1, 1.3, 1.9])
def test_deviance_residuals_square_to_scikit_learns_deviance(power):
    observed, mean = np.array([0, 0.5, 3, 10]), np.array([1, 2, 3, 4.0])
    residuals = deviance_residuals(observed, mean, power, 2.0)
    assert 2 * np.mean(residuals**2) == pytest.approx(mean_tweedie_deviance(observed, mean, power=power))
    assert residuals[0] < 0 < residuals[-1]


def test_counts_and_rates_are_those_of_the_records():
    model = gpsserve.Grove(random_grove(0, form="exposure", term_count=3)).select()
    frame = pd.DataFrame(random_columns(model._model, 0, 500)).dropna(subset=model.inputs)
    rng = np.random.default_rng(0)
    years, claims = rng.choice([0, 0.1, 2.0], len(frame)), rng.choice([0, 0, 1, 2], len(frame))
    figures = model.plot(frame, exposure=years, target=claims)
    mean = model.predict(frame, exposure=years)
    used = mean > 0
    observed, expected = (trace.y for trace in figures["counts"].data)
    assert observed[:3] == pytest.approx([np.mean(claims[used] == k) for k in range(3)])
    assert expected[:3] == pytest.approx([stats.poisson.pmf(k, mean[used]).mean() for k in range(3)])
    traces = {trace.name: np.array(trace.y) for trace in figures["calibration"].data}
    for name, total in {"Actual": claims[used].sum(), "Expected": mean[used].sum()}.items():
        assert traces["Share of exposure"] @ traces[name] == pytest.approx(total / years[used].sum(), 1e-5)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_has_a_report_and_notebook_displays(tmp_path, opened, form):
    grove = gpsserve.Grove(random_grove(1, form=form))
    model = grove.select()
    frame = pd.DataFrame(random_columns(model._model, 0, 300))
    grove.report(tmp_path / "r.html", frame)
    report = opened(tmp_path / "r.html")
    report.draw_all()
    rows = report.rows("[data-panel=factors]")
    assert len(rows) == (0 if model.link == "identity" else len(model.factors()))
    for name in FORMS[form][2]:
        assert name.replace("_", " ") in report.page.text_content("#parameters")
        assert name.replace("_", " ") in model._repr_html_()
    assert " regression of y" in grove._repr_html_()
    assert "predictions" in model.plot(frame.drop(columns="y"))
