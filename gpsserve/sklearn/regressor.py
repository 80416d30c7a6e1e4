"""The estimator for a numeric target."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_array, column_or_1d

from gpsserve.arrays import Floats
from gpsserve.sklearn.estimator import GPSEstimator
from gpsserve.sklearn.parameters import documented, initializer


class GPSRegressor(RegressorMixin, GPSEstimator):  # type: ignore[misc]
    """Regression by the Generalized Path Seeker, with the penalty chosen by cross-validation.

    Without a `family` it fits squared error, even to a target with two values.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features_in_,)
        Slopes in X's own units. A category that the model uses has NaN: see `model_.coefficients`.
    intercept_ : float
    grove_ : gpsserve.Grove
        Every point of every path, to save, serve or select from.
    model_ : gpsserve.Model
        The selected point, to save or translate.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only where X names its columns.
    """

    __doc__ = documented(__doc__)
    __init__ = initializer("GPSRegressor")

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        offset: Any = None,
        exposure: Any = None,
        trials: Any = None,
    ) -> Self:
        """Walk the paths and select a point. Rows with one value of `groups` stay together in the folds.

        The last three are vectors. Where X holds one, name its column in the parameter of that name.
        """
        X = self._start_fit(X, y, sample_weight, groups)
        target = column_or_1d(check_array(y, ensure_2d=False, dtype=np.float64, input_name="y"), warn=True)
        roles = {"offset": offset, "exposure": exposure, "trials": trials}
        self._fit(X, target, y, sample_weight, groups, roles, family="normal")
        return self

    def predict(self, X: Any, offset: Any = None, exposure: Any = None) -> Floats:
        """Give RESPONSE, on the target's scale."""
        return self._scores(X, offset=offset, exposure=exposure).response

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        offset: Any = None,
        exposure: Any = None,
        trials: Any = None,
    ) -> float:
        """Give R-squared. With trials, it is that of the shares."""
        records, scores = self._scored(X, y, {"offset": offset, "exposure": exposure, "trials": trials})
        return float(r2_score(records.observed, scores.response, sample_weight=sample_weight))
