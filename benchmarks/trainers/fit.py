"""Time one Python trainer: fit.py TRAINER FOLDER FAMILY THREADS.

It reads the problem from FOLDER, fits with ten-fold cross-validation, and writes the seconds followed by the
holdout predictions to FOLDER/result. Only the fit is timed, after a rehearsal has loaded the code.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

Predict = Callable[[np.ndarray], np.ndarray]

# The peers' paths end at this share of the largest lambda: short, and so quick, yet past the best point.
PATH_END = 0.01


def fit_gpsserve(x: np.ndarray, y: np.ndarray, family: str, threads: int, **options: object) -> Predict:
    import gpsserve

    return gpsserve.train(x, y, family=family, threads=threads, **options).select().predict


def fit_adelie(x: np.ndarray, y: np.ndarray, family: str, threads: int) -> Predict:
    import adelie

    glm = adelie.glm.gaussian(y) if family == "normal" else adelie.glm.binomial(y)
    shared = {"n_threads": threads, "progress_bar": False}
    state = adelie.cv_grpnet(x, glm, n_folds=10, min_ratio=PATH_END, seed=0, **shared).fit(x, glm, **shared)
    coefficients, intercept = state.betas[-1].toarray().ravel(), state.intercepts[-1]
    if family == "normal":
        return lambda new: new @ coefficients + intercept
    return lambda new: 1 / (1 + np.exp(-(new @ coefficients + intercept)))


def fit_sklearn(x: np.ndarray, y: np.ndarray, family: str, threads: int) -> Predict:
    from sklearn.linear_model import LassoCV, LogisticRegressionCV

    if family == "normal":
        return LassoCV(cv=10, eps=PATH_END, n_jobs=threads).fit(x, y).predict
    first = 1 / np.abs(x.T @ (y - y.mean())).max()
    model = LogisticRegressionCV(
        Cs=np.geomspace(first, first / PATH_END, 20),  # a hundred, as the others have, would take minutes
        cv=10,
        l1_ratios=(1,),
        solver="liblinear",
        scoring="neg_log_loss",
        n_jobs=threads,
        use_legacy_attributes=False,
    ).fit(x, y)
    return lambda new: model.predict_proba(new)[:, 1]


TRAINERS = {
    "gpsserve, lasso": partial(fit_gpsserve, elasticity=1),
    "gpsserve, four paths": fit_gpsserve,
    "adelie": fit_adelie,
    "scikit-learn": fit_sklearn,
}


def main(trainer: str, folder: str, family: str, threads: str) -> None:
    y = np.fromfile(Path(folder, "y"))
    x = np.fromfile(Path(folder, "x")).reshape(len(y), -1)
    fit = TRAINERS[trainer]
    if trainer.startswith("gpsserve"):
        rehearsal = x  # which kernels are loaded depends on the shape
    else:
        x = np.asfortranarray(x)  # the peers are quickest on a matrix stored by columns
        rehearsal = np.asfortranarray(x[:200, :10])
    fit(rehearsal, y[: len(rehearsal)], family, int(threads))
    start = time.perf_counter()
    predict = fit(x, y, family, int(threads))
    seconds = time.perf_counter() - start
    holdout = np.fromfile(Path(folder, "holdout_x")).reshape(-1, x.shape[1])
    np.concatenate([[seconds], predict(holdout)]).tofile(Path(folder, "result"))


if __name__ == "__main__":
    main(*sys.argv[1:])
