"""GPS as scikit-learn estimators. See docs/sklearn.md."""

from gpsserve.sklearn.classifier import GPSClassifier
from gpsserve.sklearn.regressor import GPSRegressor

__all__ = ["GPSClassifier", "GPSRegressor"]
