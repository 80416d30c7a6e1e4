"""Every family's mathematics, held to SciPy's densities and to finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats
from sklearn.metrics import mean_tweedie_deviance

from gpsserve.families import FAMILIES
from gpsserve.families.family import Targets
from gpsserve.training.log_gamma import log_gamma
from tests.training.families import distribution, log_densities

ROWS, STEP = 200, 1e-5


def sample(name, dtype=np.float64):
    """Give the family, three models' linear predictors, targets that it allows, and working parameters."""
    family, rng = replace(FAMILIES[name], log_gamma=log_gamma, power=1.3), np.random.default_rng(0)
    trials, is_zero = rng.integers(1, 30, ROWS), rng.random(ROWS) < 0.3
    observed = {
        "any": rng.standard_t(2, ROWS),
        "positive": rng.gamma(2, 1, ROWS),
        "zero or more": rng.gamma(2, 1, ROWS) * ~is_zero,
        "count": rng.negative_binomial(1, 0.3, ROWS),
        "share": rng.beta(1, 2, ROWS),
        "successes": rng.integers(trials + 1) * ~is_zero / trials,
    }[family.support]
    targets = Targets(observed.astype(dtype), trials.astype(dtype) if family.support == "successes" else None)
    own = rng.normal(size=(len(family.parameters), 3, 1))
    return family, rng.normal(size=(3, ROWS)).astype(dtype), targets, own


def differences(family, linear, targets, own, of):
    """Differentiate in the linear predictor, and then in each own parameter."""

    def moved(shift):
        return np.array(of(family.at(linear + shift[0], targets, own + shift[1:].reshape(-1, 1, 1))))

    return [(moved(shift) - moved(-shift)) / (2 * STEP) for shift in STEP * np.eye(1 + len(own))]


@pytest.mark.parametrize("name", FAMILIES)
def test_derivatives_are_those_of_the_loss_and_curvatures_are_positive(name):
    family, *arguments = sample(name)
    losses = family.at(*arguments)
    slopes, bends = losses.jet()
    first = differences(family, *arguments, lambda moved: -moved.loss / 2)
    second = differences(family, *arguments, lambda moved: moved.jet().slopes)
    expected = [-second[row][column] for row in range(len(first)) for column in range(row + 1)]
    checked = 1 if family.is_tuned_apart else None
    np.testing.assert_allclose(losses.gradient(), first[0], rtol=1e-4, atol=1e-6)
    np.testing.assert_allclose(slopes[:checked], first[:checked], rtol=1e-4, atol=1e-6)
    if name != "lad":  # which gives a bound
        np.testing.assert_allclose(bends[:checked], expected[:checked], rtol=1e-4, atol=1e-6)
    is_extra_zero = (arguments[1].observed == 0) & (name == "zi-gamma")  # no coefficient can change its loss
    assert (losses.curvature()[:, ~is_extra_zero] > 0).all()


@pytest.mark.parametrize(
    "name", [name for name, f in FAMILIES.items() if f.has_likelihood and not f.quadratic]
)
def test_likelihoods_and_means_are_scipys(name):
    family, linear, (observed, trials), own = sample(name)
    shown = {
        parameter.name: parameter.shown(values)
        for parameter, values in zip(family.parameters, own, strict=True)
    }
    base, extra = (
        distribution(name.removeprefix("zi-"), linear, trials, shown),
        shown.get("zero_probability", 0),
    )
    values = observed if trials is None else np.rint(observed * trials)
    losses = family.at(linear, Targets(observed, trials), own)
    np.testing.assert_allclose(
        -losses.misfit() / 2, log_densities(name, linear, values, trials, shown), atol=1e-10
    )
    mean = base.median() if name == "cauchy" else base.mean() / (1 if trials is None else trials)
    np.testing.assert_allclose(losses.response, (1 - extra) * mean, atol=1e-12)


@pytest.mark.parametrize(("name", "power"), [("normal", 0), ("poisson", 1), ("tweedie", 1.3), ("gamma", 2)])
def test_deviances_are_scikit_learns(name, power):
    family, linear, targets, own = sample(name)
    losses = family.at(linear, targets, own)
    expected = mean_tweedie_deviance(targets.observed, losses.response[0], power=power)
    assert losses.deviance()[0].mean() == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("name", ["negative-binomial", "binomial"])
def test_a_deviance_is_measured_from_a_perfect_fit(name):
    family, linear, targets, own = sample(name)
    perfect = family.linked(targets.observed.clip(1e-14, np.inf if family.link == "log" else 1 - 1e-14))
    losses, best = (family.at(values, targets, own) for values in (linear, np.tile(perfect, (3, 1))))
    np.testing.assert_allclose(losses.deviance(), losses.misfit() - best.misfit(), atol=1e-9)


@pytest.mark.parametrize("name", FAMILIES)
def test_single_precision_is_close_and_wild_predictions_stay_finite(name):
    family, linear, targets, own = sample(name, np.float32)
    single, double = family.at(linear, targets, own), family.at(*sample(name)[1:])
    np.testing.assert_allclose(single.misfit(), double.misfit(), rtol=1e-5, atol=2e-5)
    for _, linear, targets, own in (sample(name, np.float32), sample(name)):
        wild = family.at(linear * 1000, targets, own)
        assert np.isfinite([wild.loss, wild.response, wild.gradient(), wild.curvature(), wild.misfit()]).all()


def test_log_gamma_is_scipys():
    x = np.concatenate([np.geomspace(1e-25, 1e25, 5000), np.linspace(0.01, 30, 5000)])
    expected = [special.gammaln(x), special.digamma(x), special.polygamma(1, x)]
    np.testing.assert_allclose(log_gamma(x, 2), expected, rtol=1e-13, atol=2e-14)


def test_a_binary_deviance_is_twice_the_negative_log_likelihood():
    linear, observed = np.linspace(-9, 9, 20), np.arange(20) % 2.0
    losses = FAMILIES["binomial"].at(linear, Targets(observed), ())
    np.testing.assert_allclose(losses.response, special.expit(linear), atol=1e-15)
    np.testing.assert_allclose(
        losses.loss, -2 * stats.bernoulli.logpmf(observed, special.expit(linear)), atol=1e-11
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_extreme_log_odds_do_not_overflow(dtype):
    losses = FAMILIES["binomial"].at(np.array([1e4, -1e4], dtype), Targets(np.zeros(2, dtype)), ())
    assert (losses.loss.tolist(), losses.loss.dtype) == ([2e4, 0], dtype)
    assert (losses.curvature() > 0).all()
