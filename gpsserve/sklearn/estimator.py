"""What the regressor and the classifier share: checking X, training, and scoring."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, validate_data

from gpsserve.api import train
from gpsserve.errors import DataError, OptionError
from gpsserve.grove.selection import read_selector
from gpsserve.model.names import ColumnNames
from gpsserve.model.records import Records, Scores
from gpsserve.sklearn import parameters
from gpsserve.sklearn.coefficients import linear_form
from gpsserve.tables.matrices import matrix_columns
from gpsserve.tables.records import read_records, score_records
from gpsserve.tables.role_columns import Given, take_given
from gpsserve.tables.sources import aligned_vector, open_table


class GPSEstimator(BaseEstimator):  # type: ignore[misc]
    cv: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _start_fit(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Any:
        """Give X as training takes it. Should the fit fail, no older model is left to score other columns."""
        self.__dict__.pop("model_", None)
        if y is None:
            raise DataError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        X = self._checked(X, fitting=True)
        check_consistent_length(X, y, sample_weight, groups)
        return X

    def _fit(
        self,
        X: Any,
        target: Any,
        y: Any,
        sample_weight: Any,
        groups: Any,
        roles: Given | None = None,
        **defaults: Any,
    ) -> None:
        """`target` holds the values to learn, and `y` is as the user gave it."""
        values = self.get_params(deep=False)
        selector, options = parameters.selector(values), defaults | parameters.training_options(values)
        read_selector(selector)
        for name, argument, vector in [
            ("weight", "sample_weight", sample_weight),
            ("group", "groups", groups),
            *((role, role, vector) for role, vector in (roles or {}).items()),
        ]:
            if vector is not None and name in options:
                raise OptionError(f"The parameter {name} and fit's {argument} are one thing. Give only one.")
        options |= {role: np.asarray(vector) for role, vector in (roles or {}).items() if vector is not None}
        if sample_weight is not None:
            options["weight"] = checked_weights(sample_weight)
        # A splitter has dealt with the groups, unless resamples need them too.
        if groups is not None and (not _is_splitter(self.cv) or options.get("bootstrap")):
            options["group"] = pd.Series(groups).to_numpy()
        folds = list(self.cv.split(X, y, groups)) if _is_splitter(self.cv) else self.cv
        grove = train(X, self._named(target, X, y), folds=folds, **options)
        model = grove.select(**selector)
        if (model.event is not None) != (self.__sklearn_tags__().estimator_type == "classifier"):
            raise OptionError(
                f"family={options.get('family')!r} is not for {type(self).__name__}. GPSClassifier fits "
                "two classes, and GPSRegressor a number."
            )
        self.coef_, self.intercept_ = linear_form(model._model, self._names())
        self.grove_, self.model_ = grove, model

    def _scores(self, X: Any, **roles: Any) -> Scores:
        return self._scored(X, None, roles)[1]

    def _scored(self, X: Any, y: Any, roles: dict[str, Any]) -> tuple[Records, Scores]:
        check_is_fitted(self)
        table = open_table(self._checked(X, fitting=False), matrix_names=self._names())
        model = self.model_._model
        target = None if y is None else aligned_vector(np.asarray(y), "y", table)
        records = read_records(table, model, target, take_given(roles, model.target))
        return records, score_records(table, model, records)

    def _checked(self, X: Any, fitting: bool) -> Any:
        """A frame keeps its text and categories. Anything else must hold numbers."""
        is_named = fitting or hasattr(self, "feature_names_in_")
        if not (isinstance(X, pd.DataFrame) or (is_named and hasattr(X, "__arrow_c_stream__"))):
            least = 2 if fitting else 1
            return validate_data(
                self, X, reset=fitting, accept_sparse="csr", ensure_all_finite=False, ensure_min_samples=least
            )
        validate_data(self, X, reset=fitting, skip_check_array=True)
        has_names = hasattr(self, "feature_names_in_") and all(isinstance(name, str) for name in X.columns)
        if isinstance(X, pd.DataFrame) and not has_names:
            return X.set_axis(list(self._names()), axis="columns")
        return X

    def _names(self) -> Sequence[str]:
        """Give the names by which the grove knows X's columns."""
        if hasattr(self, "feature_names_in_"):
            return [name.strip() for name in self.feature_names_in_]
        return matrix_columns(self.n_features_in_, None, "X")

    def _named(self, target: Any, X: Any, y: Any) -> Any:
        """The grove takes y's name, unless training would then leave a column of X out as the target."""
        name = getattr(y, "name", None)
        if not isinstance(name, str) or ColumnNames(self._names(), "X").find(name) is not None:
            name = None
        return pd.Series(target, index=X.index if isinstance(X, pd.DataFrame) else None, name=name)


def _is_splitter(cv: Any) -> bool:
    return hasattr(cv, "split") and not isinstance(cv, str)


def checked_weights(sample_weight: Any) -> NDArray[Any]:
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.ndim != 1:
        raise DataError(f"sample_weight must have one number for each row, but its shape is {weights.shape}.")
    if not weights.any():
        raise DataError("Every sample_weight is zero, so there is no row to learn from.")
    return weights
