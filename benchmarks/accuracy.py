"""Compare holdout loss with cv.glmnet's, on real data and where fixed GPS defaults do badly.

    python benchmarks/accuracy.py FOLDER [--splits 10]

FOLDER holds the files that REAL_DATA names. Nothing is timed, so the machine need not be idle.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from problems import SHAPES, holdout_loss, simulate
from training import install_peers, run

import gpsserve

# The target, and the columns that are not predictors.
REAL_DATA = {
    "ames.csv": ("SalePrice", ["Order", "PID"]),
    "baseball.csv": ("logSalary", ["Name", "Salary", "Team", "Position", "Div"]),
    "biochemists.csv": ("art", []),
    "boston.csv": ("MV", []),
    "car_insurance.csv.gz": ("clm", ["numclaims", "claimcst0", "X_OBSTAT_"]),
    "credit.csv": ("Status", []),
    "diabetes.csv": ("Y", []),
    "gasoline_yield.csv": ("yield", ["batch"]),
    "leukemia.csv.gz": ("class", ["train"]),
    "prostate.csv": ("lpsa", ["train"]),
    "saheart.csv": ("chd", []),
    "spam.csv": ("type", []),
}
HOLDOUT_SHARE = 0.25

# Learn predictors and target, then the holdout's.
Split = tuple[pd.DataFrame, np.ndarray, pd.DataFrame, np.ndarray]


def real_splits(file: Path, count: int) -> Iterator[Split]:
    target, excluded = REAL_DATA[file.name]
    data = pd.read_csv(file, keep_default_na=False, na_values=[""]).dropna(subset=target)
    y = (pd.factorize(data[target])[0] if data[target].nunique() == 2 else data[target].to_numpy()).astype(
        float
    )
    x = data.drop(columns=[target, *excluded])
    for seed in range(count):
        holdout, learn = np.split(
            np.random.default_rng(seed).permutation(len(y)), [int(HOLDOUT_SHARE * len(y))]
        )
        yield x.iloc[learn], y[learn], x.iloc[holdout], y[holdout]


def spectra(seed: int) -> Split:
    """Mixtures of overlapping peaks, read at 100 wavelengths. The target is one peak's height."""
    random = np.random.default_rng(seed)
    peaks = np.exp(-(((np.linspace(0, 1, 100) - random.random((15, 1))) / 0.1) ** 2))
    heights = random.lognormal(0, 0.4, (2200, 15))
    x = pd.DataFrame(heights @ peaks + random.normal(0, 0.002, (2200, 100)))
    y = heights[:, 0] + random.normal(0, 0.02, 2200)
    return x[:200], y[:200], x[200:], y[200:]


def with_fit(r2: float, rows: int, columns: int) -> Callable[[int], Split]:
    """The holdout target has no noise, so that its loss is the error of estimation alone."""

    def make(seed: int) -> Split:
        random = np.random.default_rng(seed)
        x = pd.DataFrame(random.standard_normal((rows + 2000, columns)))
        signal = x.to_numpy()[:, :10] @ random.uniform(0.2, 1, 10)
        y = signal[:rows] + random.normal(0, signal.std() * np.sqrt(1 / r2 - 1), rows)
        return x[:rows], y, x[rows:], signal[rows:]

    return make


def wide(seed: int) -> Split:
    problem = simulate(SHAPES["wide"], seed)
    return pd.DataFrame(problem["x"]), problem["y"], pd.DataFrame(problem["holdout_x"]), problem["holdout_y"]


HARD_CASES = {
    "wide": wide,
    "collinear spectra": spectra,
    "R-squared 0.999": with_fit(0.999, 300, 200),
    "R-squared 0.005": with_fit(0.005, 50_000, 40),
}


def glmnet_response(x: pd.DataFrame, y: np.ndarray, new: pd.DataFrame, family: str) -> np.ndarray:
    """glmnet gets the terms that gpsserve makes for itself: dummies, medians and missing flags."""
    both, numbers = pd.concat([x, new]), x.select_dtypes("number")
    flags = both[numbers.columns[numbers.isna().sum() >= 20]].isna()
    filled = both.fillna(numbers.median()[numbers.isna().any() | new[numbers.columns].isna().any()])
    matrix = np.hstack([pd.get_dummies(filled, dummy_na=True).to_numpy(float), flags.to_numpy(float)])
    with tempfile.TemporaryDirectory() as folder:
        for name, values in {"x": matrix[: len(x)], "y": y, "holdout_x": matrix[len(x) :]}.items():
            values.tofile(Path(folder, name))
        return run("glmnet", folder, family, threads=1)[1:]


def loss_ratios(splits: Iterator[Split]) -> np.ndarray:
    """Give the mean holdout loss of the default model and of the blend, over glmnet's."""
    losses = []
    for x, y, new, observed in splits:
        family = "binomial" if len(np.unique(y)) == 2 else "normal"
        grove = gpsserve.train(x, y, event=1 if family == "binomial" else None)
        responses = [grove.select(path=path).predict(new) for path in (None, "blend")]
        responses.append(glmnet_response(x, y, new, family))
        losses.append([holdout_loss(family, observed, response) for response in responses])
    means = np.mean(losses, axis=0)
    return means[:2] / means[2]


def report(name: str, ratios: np.ndarray) -> np.ndarray:
    print(f"{name:24}{ratios[0]:9.3f}{ratios[1]:9.3f}", flush=True)
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=10)
    arguments = parser.parse_args()
    install_peers()
    print(f"Holdout loss over glmnet's, {arguments.splits} splits each\n{'':24}{'default':>9}{'blend':>9}")
    real = [
        report(name, loss_ratios(real_splits(arguments.folder / name, arguments.splits)))
        for name in REAL_DATA
    ]
    report("geometric mean", np.exp(np.log(real).mean(axis=0)))
    print()
    for name, make in HARD_CASES.items():
        report(name, loss_ratios(map(make, range(arguments.splits))))


if __name__ == "__main__":
    main()
