import json
import os
import pty
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gpsserve
from gpsserve.grove.file import load_grove, pack
from tests.support.command import run_command
from tests.support.data import boston, credit


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    boston().to_csv("boston.csv", index=False)
    credit().to_csv("credit.csv", index=False)
    return tmp_path


def test_the_summary_gives_rows_paths_and_coefficients(folder):
    status, out, err = run_command(
        "train", "boston.csv", "--target", "mv", "--test-fraction", 0.2, "-o", "b.grv"
    )
    words = [line.split() for line in out.splitlines()]
    assert status == 0
    assert "414 learn, 92 test" in out
    assert ["*", "ridge", "2", "184", "13"] in [line[:5] for line in words]
    assert ["RM", "3.90585", "100.0", "2"] in words
    assert "'b.grv'" in err


def test_the_summary_names_the_event_and_the_criterion(folder):
    out = run_command("train", "credit.csv", "--target", "Status", "--no-test").out
    assert "the event is 'bad'" in out
    assert "no test sample" in out
    assert "by learn BIC" in out


def test_a_file_and_its_frame_give_the_same_grove_but_for_its_command(folder):
    assert run_command("train", "credit.csv", "--target", "Status", "-o", "file.grv").status == 0
    gpsserve.train(credit(), "Status").save("frame.grv")
    from_file, from_frame = (replace(load_grove(name), command=()) for name in ("file.grv", "frame.grv"))
    assert pack(from_file) == pack(from_frame)


def test_a_grove_that_was_not_named_replaces_nothing(folder):
    for _ in range(2):
        run_command("train", "boston.csv", "--target", "MV")
    assert sorted(path.name for path in folder.glob("*.grv")) == ["boston-2.grv", "boston.grv"]


def test_a_list_option_given_twice_adds_up(folder):
    run_command(
        "train", "boston.csv", "--target", "MV", "--exclude", "B, zn", "--exclude", "AGE", "--elasticity", 2
    )
    shown = json.loads(run_command("show", "boston.grv", "--point", 200, "--json").out)
    assert set(boston()) - set(shown["coefficients"]) == {"MV", "B", "ZN", "AGE"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv --target MV", "'absent.csv'"),
        ("boston.csv --target MVV", "no column 'MVV' in 'boston.csv'. Did you mean 'MV'?"),
        ("boston.csv --target MV --exclude LSAT", "Did you mean 'LSTAT'?"),
        ("header.csv --target MV", "no records in 'header.csv'"),
        ("word.csv --target MV", "'oops'"),
        ("credit.csv --target Job", "exactly two values, and 'Job' has 4"),
        ("credit.csv --target Status --event ugly", "'ugly' is not a value of 'Status'"),
        ("credit.csv --target Status --weight Income", "'Income' is missing at line 31"),
        ("credit.csv --target Status --reference Home=castle", "'castle' is no level of 'Home'"),
        ("credit.csv --target Status --reference Age=3", "needs a category"),
        ("boston.csv --target MV --family binomial", "exactly two values"),
        ("boston.csv --target MV --event 1", "--event is for a binary target"),
        ("boston.csv --target MV --predictors RM,MV", "'MV' is the --target"),
        ("boston.csv --target MV --predictors RM --exclude RM", "No column of 'boston.csv' is left"),
        ("boston.csv --target MV --elasticity 3", "--elasticity must be up to 100 numbers from 0 to 2"),
        ("boston.csv --target MV --elasticity 0:2:101", "up to 100 numbers"),
        ("boston.csv --target MV --steps many", "--steps must be auto, or a whole number"),
        ("boston.csv --target MV --test-fraction 20", "above 0 and below 1, not '20'"),
        ("boston.csv --target MV --test-fraction 0.00001", "puts 0 of the 506 rows"),
        ("boston.csv --target MV --folds 5 --no-test", "--folds and --no-test"),
        ("boston.csv --target MV -o boston.csv", "one of the inputs"),
        ("boston.csv --target MV -o nowhere/b.grv", "no folder 'nowhere'"),
    ],
)
def test_a_mistake_gets_one_message_and_status_2(folder, arguments, message):
    boston().astype({"RM": object}).replace({6.421: "oops"}).to_csv("word.csv", index=False)
    boston()[:0].to_csv("header.csv", index=False)
    status, out, err = run_command("train", *arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not list(folder.glob("*.grv"))


def test_an_unknown_option_in_python_suggests_the_nearest():
    with pytest.raises(gpsserve.OptionError, match="Did you mean 'elasticity'"):
        gpsserve.train(boston(), "MV", elasticities=[1])


def test_a_terminal_shows_progress_and_ctrl_c_leaves_the_older_file(folder):
    pd.DataFrame(np.random.default_rng(0).normal(size=(700, 600))).to_csv("slow.csv", index=False)
    (folder / "out.grv").write_text("older")
    before = set(folder.iterdir())
    terminal, child_end = pty.openpty()
    slow = "train slow.csv --target 0 --steps 1000000 --folds 30 -o out.grv"
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        [sys.executable, "-m", "gpsserve", *slow.split()], stderr=child_end, env=environment
    ) as child:
        os.close(child_end)
        seen = b""
        while b"Walking the paths" not in seen:
            seen += os.read(terminal, 4096)
        child.send_signal(signal.SIGINT)
        assert child.wait(timeout=30) == 130
    os.close(terminal)
    assert set(folder.iterdir()) == before
    assert (folder / "out.grv").read_text() == "older"
