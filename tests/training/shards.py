"""Data with every kind of column, the folders that it is cut into, and comparing the groves that come out."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

MARKS = ["count", "customer", "fold", "sample"]


def loans(rows=1500, seed=0):
    """The targets are `loss` and `status`. Some gaps, levels and spellings lie in only some stretches."""
    rng, row = np.random.default_rng(seed), np.arange(rows)
    frame = pd.DataFrame(
        rng.normal(size=(rows, 3)) * [1, 20, 1e-3] + [0, 1e6, 0], columns=["age", "debt", "rate"]
    )
    frame["income"] = np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(3, 1, rows).round())
    frame["late"] = np.where(row > rows * 0.8, rng.normal(size=rows), np.nan)
    frame["city"] = rng.choice(["Paris", "Rome", "Oslo", ""], rows)
    frame.loc[(row % 200 == 0) & (frame.city == "Paris"), "city"] = "PARIS "
    frame.loc[rows - 9 :, "city"] = "Bern"
    frame["grade"] = np.where(
        row < rows / 4, rng.choice(["1", "2"], rows), rng.choice(["1", "A", "B", "C", "D"], rows)
    )
    frame["note"] = np.where(row < rows / 2, "", rng.choice(["new", "old"], rows))
    frame["name"] = [f"n{number}" for number in row]
    frame["opened"] = np.where(row < rows / 3, "", "2024-01-31")
    signal = (
        frame.age
        + (frame.debt - 1e6) / 30
        + (frame.city == "Rome")
        + (frame.grade == "A")
        + frame.income.isna()
    )
    frame["loss"] = np.where(rng.random(rows) < 0.02, np.nan, signal + rng.normal(size=rows))
    frame["status"] = np.where(signal + rng.logistic(size=rows) > 1.5, "bad", "good")
    frame["count"] = rng.integers(0, 4, rows) * np.where(row < rows / 2, 1, 3)
    customers = rng.integers(rows // 5, size=rows)
    frame["customer"], frame["fold"] = [f"c{number}" for number in customers], customers % 4 * 5
    frame["sample"] = np.array(["learn", "learn", "learn", "test", "holdout"])[customers % 5]
    return frame


def others(target, options):
    """List the columns of `loans` that are not predictors."""
    used = [value for value in options.values() if isinstance(value, str)]
    return [name for name in ("loss", "status", *MARKS) if name not in (target, *used)]


def write_folder(frame, folder, suffix=".csv", shares=(0.001, 0.2, 0.25, 0.5, 0.7, 0.95)):
    folder.mkdir(exist_ok=True)
    cuts = [0, *(int(share * len(frame)) for share in shares), len(frame)]
    for number, (start, stop) in enumerate(pairwise(cuts), 7):
        write = frame[start:stop].to_csv if suffix == ".csv" else frame[start:stop].to_parquet
        write(folder / f"part-{number}{suffix}", index=False)
    return folder


def assert_alike(found, expected):
    """Sums differ in their last bits, and rows in several shards are ranked in bins."""
    ours, theirs = found._grove, expected._grove
    assert (ours.target, ours.fold_rows) == (theirs.target, theirs.fold_rows)
    assert ours.preparation == theirs.preparation
    assert (ours.inputs, ours.terms) == (theirs.inputs, theirs.terms)
    model = found.select(path="lasso", point=150)
    twin = expected.select(path="lasso", point=150)
    assert model.coefficients == pytest.approx(twin.coefficients, rel=1e-4, abs=1e-7)
    for sample, figures in twin.metrics.items():
        for name, value in figures.items():
            slack = {"roc": 1e-3, "lift": 3e-2}.get(name, 1e-5)
            assert model.metrics[sample][name] == (value and pytest.approx(value, rel=slack)), (sample, name)
