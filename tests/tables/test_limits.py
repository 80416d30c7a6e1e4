"""Input just past each limit of docs/limits.md gets a message that names the limit."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gpsserve
from gpsserve import limits
from gpsserve.errors import DataError, GroveError, OptionError
from gpsserve.grove.file import pack, unpack
from gpsserve.serving.credentials import read_tokens
from gpsserve.tables.delimited import text_file
from gpsserve.tables.sources import open_table
from tests.support.command import run_command
from tests.support.random_models import random_grove


@pytest.mark.parametrize(
    ("option", "limit"),
    [
        ("points", limits.MOST_POINTS),
        ("steps", limits.MOST_STEPS),
        ("folds", limits.MOST_FOLDS),
        ("bootstrap", limits.MOST_CYCLES),
    ],
)
def test_an_option_is_refused_before_the_data_is_opened(option, limit):
    with pytest.raises(OptionError, match=f"{limit:,}"):
        gpsserve.train("absent.csv", "y", **{option: limit + 1})


@pytest.mark.parametrize("given", ["0:2:101", "0:2:1e12", np.linspace(0, 2, 101).tolist()])
def test_elasticities(given):
    with pytest.raises(OptionError, match="up to 100 "):
        gpsserve.train("absent.csv", "y", elasticity=given)


def test_columns():
    with pytest.raises(DataError, match="limit is 2,000,000"):
        open_table(np.zeros((1, limits.MOST_COLUMNS + 1)))


def test_levels():
    codes = np.arange(limits.MOST_LEVELS + 1.0)
    with pytest.raises(DataError, match=r"'code' has 100,001 levels.* 100,000"):
        gpsserve.train(pd.DataFrame({"code": codes, "y": codes}), "y", categorical=["code"])


def test_the_length_of_a_line(tmp_path, monkeypatch):
    monkeypatch.setattr(text_file, "MOST_LINE_CHARACTERS", 1000)
    (tmp_path / "data.csv").write_text("a,b\n1," + "2" * 1000)
    with pytest.raises(DataError, match="limit of 1,000 characters"):
        open_table(tmp_path / "data.csv")


def test_the_length_of_a_quoted_value(tmp_path):
    (tmp_path / "data.csv").write_text('a,b\n1,"\n' + "x" * 131_072 + '"\n')
    with pytest.raises(DataError, match=r"line 2 .* 131,072 characters"):
        open_table(tmp_path / "data.csv")


def test_the_factors_of_a_term():
    grove = random_grove(0)
    long_term = grove.terms[0][:1] * (limits.MOST_FACTORS_IN_A_TERM + 1)
    with pytest.raises(GroveError):
        unpack(pack(replace(grove, terms=(long_term, *grove.terms[1:]))))


def test_workers():
    outcome = run_command("serve", "absent.grv", "--workers", limits.MOST_WORKERS + 1)
    assert outcome.status == 2
    assert str(limits.MOST_WORKERS) in outcome.err


def test_the_runs_of_a_sweep():
    seeds = ",".join(map(str, range(limits.MOST_SWEEP_RUNS + 1)))
    outcome = run_command("sweep", "absent.csv", "--target", "y", "--vary", f"seed={seeds}")
    assert "1,001 runs, and the limit is 1,000" in outcome.err


def test_the_size_of_a_credential(tmp_path):
    (tmp_path / "tokens").write_bytes(b"x" * ((4 << 20) + 1))
    with pytest.raises(OptionError, match="limit of 4 MiB"):
        read_tokens(tmp_path / "tokens")
