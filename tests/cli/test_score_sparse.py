from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gpsserve
from gpsserve.grove.file import load_grove, save_grove
from gpsserve.model.names import names_at
from gpsserve.tables.svmlight import blocks
from tests.support.command import run_command
from tests.support.sparse_models import sparse_grove, sparse_matrix


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_svmlight(matrix, labels, first):
    lines = (
        " ".join([f"{label:+}", f"qid:{n % 3:03}", *(f"{j + first}:{x!r}" for j, x in enumerate(row) if x)])
        for n, (label, row) in enumerate(zip(labels, matrix.toarray().tolist(), strict=True))
    )
    Path("a.svm").write_text("\n".join(lines))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("options", [[], ["--explain", 3, "--id", "qid", "--where", "qid != 1"]])
def test_sparse_files_score_as_their_csv(seed, options, monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_CHARACTERS", 900)
    first = seed // 2
    grove = sparse_grove(seed, binary=seed % 2 == 1, prefix="F", first=first)
    save_grove(grove, "m.grv")
    matrix, labels = sparse_matrix(seed), np.tile([-1, 1], 25)
    others = {"label": labels, "qid": [f"{n % 3:03}" for n in range(50)]}
    frame = pd.DataFrame(matrix.toarray(), columns=list(grove.preparation.predictors)).assign(**others)
    frame.to_csv("a.csv", index=False)
    write_svmlight(matrix, labels, first)
    sparse.save_npz("bare.npz", matrix)
    with np.load("bare.npz") as saved:
        np.savez("a.npz", **saved, **others)
    expected = run_command("score", "m.grv", "a.csv", *options)
    assert expected.status == 0 and "RESIDUAL" in expected.out
    in_blocks = run_command("score", "m.grv", "a.svm", *options)
    assert in_blocks.out == expected.out
    assert in_blocks.err.splitlines()[-1] == expected.err.splitlines()[-1]
    assert run_command("score", "m.grv", "a.npz", *options) == expected


def test_a_model_of_a_matrix_scores_an_svmlight_file_once_it_is_clear():
    save_grove(sparse_grove(), "m.grv")
    matrix = sparse_matrix() * np.array([0, *[1] * 58, 0])
    matrix.data[np.isnan(matrix.data)] = 0
    write_svmlight(matrix, [1] * 50, 0)
    refused = run_command("score", "m.grv", "a.svm")
    assert (refused.status, refused.out) == (2, "") and "--first-index" in refused.err
    assert run_command("score", "m.grv", "a.svm", "--first-index", 0, "-o", "scores.parquet").status == 0
    scores = pd.read_parquet("scores.parquet")
    np.testing.assert_array_equal(scores.RESPONSE, gpsserve.load("m.grv").select().predict(matrix.toarray()))
    assert (
        "--keep-all would write every 0"
        in run_command("score", "m.grv", "a.svm", "--first-index", 0, "--keep-all").err
    )


def test_a_matrix_can_have_the_columns_that_training_left_out():
    grove = sparse_grove(used=5)
    unused = [
        at
        for at, name in enumerate(grove.preparation.predictors)
        if name not in {i.name for i in grove.inputs}
    ]
    offered = np.delete(np.arange(60), unused[:3])
    predictors = names_at(grove.preparation.predictors, offered)
    save_grove(replace(grove, preparation=replace(grove.preparation, predictors=predictors)), "m.grv")
    assert load_grove("m.grv").preparation.predictors == [f"X{at + 1}" for at in offered]
    model, matrix = gpsserve.load("m.grv").select(), sparse_matrix()
    np.testing.assert_array_equal(model.predict(matrix), model.predict(matrix[:, offered].toarray()))
    with pytest.raises(gpsserve.DataError, match="59 columns"):
        model.predict(matrix[:, :59])


def test_a_million_predictors_take_no_room_in_a_grove():
    save_grove(sparse_grove(width=1_000_000), "m.grv")
    assert Path("m.grv").stat().st_size < 10_000
    assert load_grove("m.grv").preparation.predictors[-1] == "X1000000"


def test_a_value_too_large_to_score_is_named():
    grove = sparse_grove(width=60, used=60, prepared=False)
    save_grove(grove, "m.grv")
    model = gpsserve.load("m.grv").select()
    name = max(model.coefficients, key=lambda name: abs(model.coefficients[name]))
    frame = pd.DataFrame(0.0, range(3), model.inputs)
    frame.loc[1, name] = 1.7e308
    frame.to_csv("a.csv", index=False)
    outcome = run_command("score", "m.grv", "a.csv", "-o", "scores.csv")
    assert outcome.status == 2 and f"'{name}' has '1.7e+308' in line 3 of 'a.csv'" in outcome.err
    assert not Path("scores.csv").exists()
    for method in (model.predict, model.score):
        with pytest.raises(gpsserve.DataError, match=r"in (record|row) 2.* too large to score"):
            method(frame)
