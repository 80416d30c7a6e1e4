"""Classify texts by their word counts, with GPSClassifier and with LogisticRegressionCV's lasso.

    python benchmarks/sklearn_text.py sms_spam.csv [--splits 10] [--seed 0]

The file has the columns label, with two values, and text. Each split holds out a fifth of the rows. Both
pipelines get the same ten folds and every core, and the times include counting the words. The lasso has its
default grid, and is chosen once by log-loss, as GPS is, and once by accuracy. Run it on an idle machine.
"""

import argparse
import time
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import accuracy_score, log_loss
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline

from gpsserve.sklearn import GPSClassifier

OURS = "GPSClassifier"


def classifiers(solver: str, seed: int) -> dict[str, Any]:
    folds = StratifiedKFold(10, shuffle=True, random_state=seed)
    lasso = {"l1_ratios": [1], "solver": solver, "cv": folds, "n_jobs": -1, "random_state": seed}
    return {
        OURS: GPSClassifier(cv=folds),
        "GPSClassifier, lasso only": GPSClassifier(cv=folds, elasticity=1),
        "lasso by log-loss": LogisticRegressionCV(
            scoring="neg_log_loss", use_legacy_attributes=False, **lasso
        ),
        "lasso by accuracy": LogisticRegressionCV(scoring="accuracy", use_legacy_attributes=False, **lasso),
    }


def measure(classifier: Any, learn: pd.DataFrame, holdout: pd.DataFrame) -> dict[str, float]:
    pipeline, start = make_pipeline(CountVectorizer(), classifier), time.perf_counter()
    pipeline.fit(learn.text, learn.label)
    return {
        "seconds": time.perf_counter() - start,
        "accuracy": accuracy_score(holdout.label, pipeline.predict(holdout.text)),
        "log-loss": log_loss(holdout.label, pipeline.predict_proba(holdout.text)),
        "words": np.count_nonzero(classifier.coef_),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file")
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0, help="that of the first split")
    parser.add_argument("--solver", choices=["liblinear", "saga"], default="liblinear")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    texts = pd.read_csv(arguments.file, keep_default_na=False)
    few = texts.groupby("label").head(200)
    for classifier in classifiers(arguments.solver, 0).values():  # loads kernels and starts workers
        measure(classifier, few, few)
    found = {}
    for seed in range(arguments.seed, arguments.seed + arguments.splits):
        learn, holdout = train_test_split(texts, test_size=0.2, stratify=texts.label, random_state=seed)
        for name, classifier in classifiers(arguments.solver, seed).items():
            found[name, seed] = measure(classifier, learn, holdout)
    results = pd.DataFrame.from_dict(found, orient="index")
    table = results.groupby(level=0, sort=False).mean()
    table["time / ours"] = table.seconds / table.seconds[OURS]
    gaps = results.accuracy.sub(results.accuracy[OURS], level=1).groupby(level=0)
    table["accuracy - ours"], table["its s.e."] = gaps.mean(), gaps.sem()
    print(table.round(4).round({"seconds": 3, "words": 0, "time / ours": 2}).to_string())


if __name__ == "__main__":
    main()
