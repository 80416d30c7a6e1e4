"""From training on sparse data to every way of scoring it."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import gpsserve
from gpsserve.grove.file import load_grove
from gpsserve.serving.local import local_server
from tests.support.command import run_command
from tests.support.needs import ROOT, need_program

OPTIONS = ["--elasticity", 1, "--folds", 3]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def counts(rows, seed=0, width=300):
    """The target is 3 times the third column less twice the sixth, with a little noise."""
    rng = np.random.default_rng(seed)
    dense = rng.poisson(1 / np.sqrt(np.arange(1, width + 1)), (rows, width)).astype(float)
    dense[0, -1] = 1
    return sparse.csr_matrix(dense), (3 * dense[:, 2] - 2 * dense[:, 5] + rng.normal(0, 0.1, rows)).round(3)


def succeeded(*arguments):
    outcome = run_command(*arguments)
    assert outcome.status == 0, outcome.err
    return outcome


def scored(*arguments):
    succeeded("score", "m.grv", *arguments, "-o", "scores.parquet")
    return pd.read_parquet("scores.parquet")


@pytest.mark.parametrize("first", [0, 1])
def test_an_svmlight_file_from_training_to_serving(first):
    matrix, y = counts(400)
    dump_svmlight_file(matrix, y, "a.svm", zero_based=first == 0, query_id=np.argsort(np.argsort(y)) // 20)
    succeeded("train", "a.svm", "--target", "label", "--group", "qid", *OPTIONS, "-o", "grouped.grv")
    succeeded("train", "a.svm", "--target", "label", *OPTIONS, "-o", "m.grv")
    assert "qid" not in load_grove("m.grv").preparation.predictors
    model = gpsserve.load("m.grv").select()
    assert [model.coefficients[f"F{at + first}"] for at in (2, 5)] == pytest.approx([3, -2], abs=0.05)

    # One file lacks the first and the last columns, and the other has more than training did.
    new, _ = counts(30, seed=1, width=400)
    for kept in (np.arange(400) >= 0, (np.arange(400) > 0) & (np.arange(400) < 100)):
        dense = new.toarray() * kept
        dump_svmlight_file(dense, np.zeros(30), "new.svm", zero_based=first == 0)
        np.testing.assert_array_equal(scored("new.svm").RESPONSE, model.predict(dense[:, :300]))
    with local_server("m.grv") as server, gpsserve.Client(server.address) as client:
        for data in ("a.svm", matrix):
            np.testing.assert_array_equal(client.score("m", data).RESPONSE, model.predict(matrix.toarray()))
    need_program("cc")
    assert (
        "Agree to 1e-12: 2."
        in succeeded("verify", "m.grv", "a.svm", "--sparse", "--to", "c,sql", "--dialect", "sqlite").out
    )


@pytest.mark.parametrize("width", [100, 400])
def test_a_test_file_can_be_narrower_or_wider(width):
    for name, (matrix, y) in {"a.svm": counts(400), "test.svm": counts(50, 1, width)}.items():
        dump_svmlight_file(matrix, y, name)
    succeeded(
        "train", "a.svm", "--target", "label", "--test-file", "test.svm", "--elasticity", 1, "-o", "m.grv"
    )
    error = gpsserve.load("m.grv").select().metrics["test"]["mse"]
    assert error < 0.05 and error == pytest.approx((scored("test.svm").RESIDUAL ** 2).mean(), rel=1e-4)


def test_an_npz_file_holds_its_target_as_an_array_or_as_a_column():
    matrix, y = counts(400)
    sparse.save_npz("matrix.npz", matrix)
    with np.load("matrix.npz") as saved:
        np.savez("a.npz", **saved, y=y, key=np.arange(400), w=np.ones(400))
    sparse.save_npz("stacked.npz", sparse.hstack([matrix, y[:, np.newaxis]]))
    expected = gpsserve.train(matrix, y, elasticity=[1], folds=3).select().predict(matrix)
    for file, roles in {"a.npz": ["y", "--weight", "w"], "stacked.npz": ["X301"]}.items():
        succeeded("train", file, "--target", *roles, *OPTIONS, "-o", "m.grv")
        np.testing.assert_allclose(scored("matrix.npz").RESPONSE, expected, atol=1e-9)
        np.testing.assert_allclose(scored(file).RESIDUAL, expected - y, atol=1e-9)
    refused = run_command("train", "matrix.npz", "--target", "y")
    assert refused.status == 2 and "numpy.savez" in refused.err


def test_the_program_in_the_manual_prints_the_score():
    need_program("cc")
    matrix, y = counts(400)
    dump_svmlight_file(matrix, y, "reviews.svm")
    succeeded("train", "reviews.svm", "--target", "label", *OPTIONS, "-o", "reviews.grv")
    succeeded("translate", "reviews.grv", "--to", "c", "--sparse", "-o", "reviews.c")
    succeeded("translate", "reviews.grv", "--to", "c", "--sparse", "--header", "-o", "reviews.h")
    Path("main.c").write_text(
        re.search(r"```c\n(.*?)```", (ROOT / "docs/sparse.md").read_text(), re.DOTALL)[1]
    )
    subprocess.run(["cc", "main.c", "reviews.c", "-lm"], check=True)
    printed = subprocess.run(["./a.out"], check=True, capture_output=True).stdout
    assert float(printed) == pytest.approx(3 * 1 - 2 * 4, abs=0.2)
