"""scikit-learn's own checks, and the parameters."""

import inspect
import pydoc
import subprocess
import sys
from dataclasses import fields

import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from gpsserve.grove.selection import Selector
from gpsserve.sklearn import GPSClassifier, GPSRegressor
from gpsserve.training.options import DECLARATIONS

each_estimator = pytest.mark.parametrize("kind", [GPSRegressor, GPSClassifier])


@parametrize_with_checks([GPSRegressor(), GPSClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@each_estimator
def test_column_names_are_checked_as_scikit_learn_checks_them(kind):
    check_dataframe_column_names_consistency(kind.__name__, kind())


@each_estimator
def test_every_option_and_selector_is_a_documented_parameter(kind):
    expected = {"cv", *DECLARATIONS, *(item.name for item in fields(Selector))} - {
        "folds",
        "event",
        "test_file",
    }
    assert set(kind().get_params()) == set(inspect.signature(kind).parameters) == expected
    text = " ".join(pydoc.render_doc(kind).split())
    assert all(f"{name} : default=" in text for name in expected)
    assert DECLARATIONS["max_correlation"].help in text


@each_estimator
def test_parameters_are_kept_as_given(kind):
    estimator = clone(kind(elasticity=[1, 2], size=3)).set_params(cv=5)
    assert repr(estimator) == f"{kind.__name__}(cv=5, elasticity=[1, 2], size=3)"
    with pytest.raises(TypeError, match=f"{kind.__name__}.*'alpha'"):
        kind(alpha=1)


def test_only_the_estimators_load_scikit_learn():
    code = "import sys, gpsserve; gpsserve.train([[1], [2], [4]], [1, 2, 3]); print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
