import numpy as np
import pytest
from scipy import special, stats

from gpsserve.families import FAMILIES


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_gradient_and_curvature_match_finite_differences(family):
    linear, observed, step = np.linspace(-4, 4, 20), np.arange(20) % 2.0, 1e-4
    below, at, above = (family.assess(linear + shift, observed)[1] for shift in (-step, 0, step))
    response = family.assess(linear, observed)[0]
    np.testing.assert_allclose(family.gradient(response, observed), (below - above) / (4 * step), atol=1e-7)
    np.testing.assert_allclose(
        family.curvature(response), (below - 2 * at + above) / (2 * step**2), atol=1e-5
    )


def test_the_binomial_deviance_is_twice_the_negative_log_likelihood():
    linear, observed = np.linspace(-9, 9, 20), np.arange(20) % 2.0
    response, deviance = FAMILIES["binomial"].assess(linear, observed)
    np.testing.assert_allclose(response, special.expit(linear), atol=1e-15)
    np.testing.assert_allclose(
        deviance, -2 * stats.bernoulli.logpmf(observed, special.expit(linear)), atol=1e-11
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_extreme_log_odds_do_not_overflow(dtype):
    response, deviance = FAMILIES["binomial"].assess(np.array([1e4, -1e4], dtype), np.zeros(2, dtype))
    assert (deviance.tolist(), deviance.dtype) == ([2e4, 0], dtype)
    assert (FAMILIES["binomial"].curvature(response) > 0).all()
