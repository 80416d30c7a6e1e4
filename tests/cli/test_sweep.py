import json

import pytest

import gpsserve
from tests.support.command import run_command
from tests.support.data import boston


@pytest.fixture
def sweep(tmp_path):
    boston().to_csv(tmp_path / "boston.csv", index=False)
    return lambda *more: run_command("sweep", tmp_path / "boston.csv", "--target", "MV", *more)


def test_each_run_equals_training_with_that_value(sweep, tmp_path):
    outcome = sweep(
        "--vary",
        "max-correlation=0.5,1",
        "--exact-fraction",
        "--test-fraction",
        0.2,
        "--json",
        "-o",
        tmp_path / "runs",
    )
    runs, saved = json.loads(outcome.out), sorted((tmp_path / "runs").iterdir())
    assert [run["vary"] for run in runs] == [{"max-correlation": "0.5"}, {"max-correlation": "1"}]
    for run, file, limit in zip(runs, saved, [0.5, 1], strict=True):
        alone = gpsserve.train(boston(), "MV", max_correlation=limit, exact_fraction=0.2).select()
        assert run["fingerprint"] == gpsserve.load(file).select().fingerprint == alone.fingerprint


def test_several_options_give_every_combination_in_one_table(sweep):
    lines = sweep("--vary", "no-intercept=false,true", "--vary", 'predictors="RM,PT",LSTAT').out.splitlines()
    assert [line.split()[:2] for line in lines] == [
        ["no-intercept", "predictors"],
        ["false", "RM,PT"],
        ["false", "LSTAT"],
        ["true", "RM,PT"],
        ["true", "LSTAT"],
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--vary cap", "OPTION=VALUE"),
        ("--vary capp=1,2", "Did you mean 'cap'"),
        ("--vary seed=1,2", "would repeat one run"),
        ("--vary cap=1,70", "--cap must be"),
        ("--vary cap=1,2 --cap 3", "--cap is set twice"),
        ("--vary force=RM,ROOMS", "With --force 'ROOMS'"),
    ],
)
def test_mistakes(sweep, arguments, message):
    status, out, err = sweep(*arguments.split())
    assert (status, out) == (2, "")
    assert message in err
