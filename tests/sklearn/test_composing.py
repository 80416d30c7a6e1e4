"""The estimators inside scikit-learn's tools, and their own cross-validation."""

import numpy as np
import pytest
import sklearn
from joblib.externals.loky import get_reusable_executor
from sklearn.datasets import load_iris
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectFromModel
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gpsserve
from gpsserve import OptionError
from gpsserve.sklearn import GPSClassifier, GPSRegressor
from tests.support.data import credit
from tests.training.problems import simulated

X, Y = simulated(1, 90, 6)
GROUPS, WEIGHTS = np.arange(90) // 6, np.arange(90) % 4 + 0.5
SPLITS = list(KFold(3).split(X))


@pytest.mark.parametrize(
    ("cv", "groups", "options"),
    [
        (None, None, {}),
        (4, None, {"folds": 4}),
        ("loo", None, {"folds": 90}),
        (4, GROUPS, {"folds": 4, "group": GROUPS}),
        (KFold(3), None, {"folds": 3, "fold_method": "block"}),
        (SPLITS, None, {"folds": 3, "fold_method": "block"}),
        (GroupKFold(15), GROUPS, {"fold_column": GROUPS}),
    ],
)
def test_cv_is_a_number_a_splitter_or_splits(cv, groups, options):
    found = GPSRegressor(cv=cv, elasticity=1).fit(X, Y, WEIGHTS, groups).model_
    expected = gpsserve.train(X, Y, weight=WEIGHTS, elasticity=1, **options).select()
    assert found.point == expected.point
    assert found.metrics["test"] == pytest.approx(expected.metrics["test"])


@pytest.mark.parametrize("estimator", [GPSRegressor(cv=SPLITS), GPSRegressor(cv=GroupKFold(3), bootstrap=5)])
def test_groups_that_would_go_unused_are_refused(estimator):
    with pytest.raises(OptionError, match="--group"):
        estimator.fit(X, Y, groups=GROUPS)


def test_weights_and_groups_are_routed():
    with sklearn.config_context(enable_metadata_routing=True):
        regressor = GPSRegressor(cv=GroupKFold(3), elasticity=1)
        regressor.set_fit_request(sample_weight=True, groups=True).set_score_request(sample_weight=True)
        pipeline = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), regressor)
        params = {"sample_weight": WEIGHTS, "groups": GROUPS}
        found = cross_validate(pipeline, X, Y, cv=GroupKFold(2), params=params)["test_score"]
    for score, (learn, test) in zip(found, GroupKFold(2).split(X, Y, GROUPS), strict=True):
        folds = GroupKFold(3).split(learn, groups=GROUPS[learn])
        model = gpsserve.train(X[learn], Y[learn], weight=WEIGHTS[learn], folds=folds, elasticity=1).select()
        assert score == pytest.approx(r2_score(Y[test], model.predict(X[test]), sample_weight=WEIGHTS[test]))


def test_a_search_in_worker_processes_equals_one_in_this_process():
    frame = credit()[:600]
    x, y = frame.drop(columns="Status"), frame.Status
    search = GridSearchCV(GPSClassifier(cv=3), {"size": [1, 8]}, cv=2, scoring="roc_auc", n_jobs=2)
    try:
        search.fit(x, y)
    finally:
        get_reusable_executor().shutdown()
    assert search.best_params_ == {"size": 8}
    assert search.best_score_ == cross_val_score(search.best_estimator_, x, y, cv=2, scoring="roc_auc").mean()


def test_words_that_matter_are_found_among_many():
    rng = np.random.default_rng(2)
    labels = rng.choice(["ham", "spam"], 400)
    words = {"ham": "lunch", "spam": "prize"}
    texts = [" ".join([words[label], *(f"w{n}" for n in rng.integers(900, size=8))]) for label in labels]
    pipeline = make_pipeline(CountVectorizer(), GPSClassifier(cv=3)).fit(texts[:300], labels[:300])
    assert pipeline.score(texts[300:], labels[300:]) == 1
    assert pipeline[0].get_feature_names_out()[abs(pipeline[1].coef_).argmax()] in words.values()


def test_selecting_features_and_more_than_two_classes():
    chosen = SelectFromModel(GPSRegressor(size=2), threshold=1e-9).fit(X, X[:, 1] + X[:, 4] + Y / 100)
    assert chosen.get_support(indices=True).tolist() == [1, 4]
    x, y = load_iris(return_X_y=True)
    assert OneVsRestClassifier(GPSClassifier(cv=3)).fit(x, y).score(x, y) > 0.93
