"""Synthetic regression problems with a known, sparse truth."""

from typing import NamedTuple

import numpy as np


class Shape(NamedTuple):
    rows: int
    columns: int
    effects: int
    family: str


SHAPES = {
    "small": Shape(500, 13, 6, "normal"),
    "tall": Shape(100_000, 200, 40, "normal"),
    "mid": Shape(5_000, 2_000, 60, "normal"),
    "wide": Shape(500, 20_000, 30, "normal"),
    "tall_logistic": Shape(50_000, 100, 25, "binomial"),
    "wide_logistic": Shape(300, 10_000, 15, "binomial"),
}
NEIGHBOUR_CORRELATION = 0.5
SIGNAL_SPREAD = {"normal": 2.0, "binomial": 2.5}


def simulate(shape: Shape, seed: int, holdout: int = 2_000) -> dict[str, np.ndarray]:
    """Columns form an autoregressive chain. The noise has variance 1, or is logistic."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((shape.rows + holdout, shape.columns))
    x[:, 1:] *= np.sqrt(1 - NEIGHBOUR_CORRELATION**2)
    for previous, column in zip(x.T, x.T[1:], strict=False):
        column += NEIGHBOUR_CORRELATION * previous
    places = random.choice(shape.columns, shape.effects, replace=False)
    effects = random.choice([-1, 1], shape.effects) * random.uniform(0.2, 1, shape.effects)
    signal = x[:, places] @ effects
    signal = SIGNAL_SPREAD[shape.family] * (signal - signal.mean()) / signal.std()
    if shape.family == "normal":
        y = signal + random.standard_normal(len(x))
    else:
        y = (signal + random.logistic(size=len(x)) > 0).astype(float)
    return {
        "x": x[: shape.rows],
        "y": y[: shape.rows],
        "holdout_x": x[shape.rows :],
        "holdout_y": y[shape.rows :],
    }


def holdout_loss(family: str, observed: np.ndarray, response: np.ndarray) -> float:
    """Give the mean squared error, or the cross-entropy."""
    if family == "normal":
        return float(np.mean((response - observed) ** 2))
    return float(-np.mean(np.log(np.where(observed == 1, response, 1 - response).clip(1e-9))))
