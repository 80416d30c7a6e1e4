"""Scores of a folder or a Dask frame are those of the same rows as one table."""

import io

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import gpsserve
from gpsserve import DataError
from tests.support.command import run_command
from tests.training.shards import loans, others, write_folder


@pytest.fixture(scope="module", params=["loss", "status"])
def grove(request, tmp_path_factory):
    path, target = tmp_path_factory.mktemp("grove") / "loans.grv", request.param
    gpsserve.train(loans(seed=5), target, exclude=others(target, {}), elasticity=1).save(path)
    return path


@pytest.mark.parametrize("output", ["scores", "scores.parquet", "scores.csv", None])
def test_the_command_scores_a_folder_as_it_does_one_file(cluster, grove, folder, tmp_path, output):
    loans().to_csv(tmp_path / "whole.csv", index=False)
    options = ["--id", "name", "--where", "age > -1", "--explain", "2", "--weight", "count"]
    expected = run_command("score", grove, tmp_path / "whole.csv", *options)
    there = ["-o", tmp_path / output, "--scheduler", cluster.address] if output else []
    outcome = run_command("score", grove, folder, *options, *there)
    assert outcome.err.split("ROC")[0] == expected.err.split("ROC")[0]
    if "ROC" in expected.err:
        areas = [float(own.err.split("ROC")[1].split(",")[0]) for own in (outcome, expected)]
        assert areas[0] == pytest.approx(areas[1], abs=2e-4)
    if output == "scores":
        found = pd.concat(map(pd.read_csv, sorted((tmp_path / output).iterdir())), ignore_index=True)
    elif output == "scores.parquet":
        found = pd.read_parquet(tmp_path / output)
    else:
        found = pd.read_csv(tmp_path / output if output else io.StringIO(outcome.out))
    pd.testing.assert_frame_equal(found, pd.read_csv(io.StringIO(expected.out)), check_dtype=False)
    assert {path.name for path in tmp_path.iterdir()} == {"whole.csv", output or "whole.csv"}


def test_a_folder_of_scores_is_whole_and_replaces_only_scores(grove, tmp_path):
    data, scores = write_folder(loans(), tmp_path / "data", ".parquet"), tmp_path / "scores"
    assert run_command("score", grove, data, "-o", scores).status == 0
    before = {path.name: path.read_bytes() for path in scores.iterdir()}
    loans(9).assign(age=np.inf).to_parquet(data / "zed.parquet")
    assert "row 1 of" in run_command("score", grove, data, "-o", scores).err
    assert {path.name: path.read_bytes() for path in scores.iterdir()} == before
    assert (
        run_command("score", grove, write_folder(loans(9), tmp_path / "few", shares=()), "-o", scores).status
        == 0
    )
    assert [path.name for path in scores.iterdir()] == ["scores-00000.csv"]
    for output in (data, data / "scores", tmp_path, tmp_path / "few", data / "zed.parquet"):
        assert "Cannot write the folder" in run_command("score", grove, data, "-o", output).err
    assert (
        "one of the inputs"
        in run_command("score", grove, tmp_path / "few", "-o", tmp_path / "few/part-7.csv").err
    )
    assert {path.name for path in tmp_path.iterdir()} == {"data", "scores", "few"}
    assert "Name a folder for them with -o" in run_command("score", grove, data, "--scheduler", "local").err


def test_a_dask_frame_is_scored_lazily(grove):
    model, frame, seen = gpsserve.load(grove).select(), loans().rename(lambda row: 2 * row), []

    def watched(partition):
        seen.append(len(partition))
        return partition[(partition.index >= 600) & ((partition.index < 1200) | (partition.index >= 1800))]

    lazy = dd.from_pandas(frame, npartitions=5)
    lazy = lazy.map_partitions(lambda partition: watched(partition), meta=lazy)
    scores, response = model.score(lazy, explain=1), model.predict(lazy)
    assert not seen
    expected, found = model.score(watched(frame), explain=1), scores.compute(scheduler="sync")
    pd.testing.assert_frame_equal(found, expected.astype(scores.dtypes.to_dict()))
    pd.testing.assert_series_equal(response.compute(scheduler="sync"), expected.RESPONSE)
    with pytest.raises(DataError, match="no column 'age'"):
        model.predict(lazy.drop(columns="age"))


def test_python_gathers_the_scores_of_a_folder_or_from_a_cluster(cluster, grove, folder):
    model = gpsserve.load(grove).select()
    expected = model.score(loans())
    for data, scheduler in [
        (folder, None),
        (folder, cluster.address),
        (dd.from_pandas(loans(), 3), cluster.client),
    ]:
        pd.testing.assert_frame_equal(model.score(data, scheduler=scheduler), expected, check_exact=True)
        np.testing.assert_array_equal(model.predict(data, scheduler=scheduler), expected.RESPONSE)
