"""Compare holdout loss with cv.glmnet's, on real data and where fixed GPS defaults do badly.

    python benchmarks/accuracy.py FOLDER [--splits 10]

FOLDER holds the files that problems.REAL_DATA names. Nothing is timed, so the machine need not be idle.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from problems import REAL_DATA, SHAPES, Problem, holdout_loss, real_splits, simulate
from racing import run

import gpsserve


def spectra(seed: int) -> Problem:
    """Mixtures of overlapping peaks, read at 100 wavelengths. The target is one peak's height."""
    random = np.random.default_rng(seed)
    peaks = np.exp(-(((np.linspace(0, 1, 100) - random.random((15, 1))) / 0.1) ** 2))
    heights = random.lognormal(0, 0.4, (2200, 15))
    x = pd.DataFrame(heights @ peaks + random.normal(0, 0.002, (2200, 100)))
    y = heights[:, 0] + random.normal(0, 0.02, 2200)
    return Problem(x[:200], y[:200], x[200:], y[200:], "normal")


def with_fit(r2: float, rows: int, columns: int) -> Callable[[int], Problem]:
    """The holdout target has no noise, so that its loss is the error of estimation alone."""

    def make(seed: int) -> Problem:
        random = np.random.default_rng(seed)
        x = pd.DataFrame(random.standard_normal((rows + 2000, columns)))
        signal = x.to_numpy()[:, :10] @ random.uniform(0.2, 1, 10)
        y = signal[:rows] + random.normal(0, signal.std() * np.sqrt(1 / r2 - 1), rows)
        return Problem(x[:rows], y, x[rows:], signal[rows:], "normal")

    return make


HARD_CASES = {
    "wide": lambda seed: simulate(SHAPES["wide"], seed),
    "collinear spectra": spectra,
    "R-squared 0.999": with_fit(0.999, 300, 200),
    "R-squared 0.005": with_fit(0.005, 50_000, 40),
}


def loss_ratios(splits: Iterator[Problem]) -> np.ndarray:
    """Give the mean holdout loss of the default model and of the blend, over glmnet's."""
    losses = []
    for problem in splits:
        grove = gpsserve.train(problem.x, problem.y)
        responses = [grove.select(path=path).predict(problem.holdout_x) for path in (None, "blend")]
        losses.append([*(holdout_loss(problem, own) for own in responses), run("glmnet", problem, 1).loss])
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
