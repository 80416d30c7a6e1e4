"""Each language's page has a complete program. Run it as a reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import gpsserve
from tests.support.command import run_command
from tests.support.data import credit
from tests.support.needs import ROOT

TRAIN = "gpsserve train credit.csv --target Status --predictors Seniority,Home,Income -o credit.grv"
RECORD = pd.DataFrame({"Seniority": [9], "Home": ["rent"], "Income": [float("nan")], "Status": ["good"]})


@pytest.fixture(scope="module")
def grove(tmp_path_factory):
    folder = tmp_path_factory.mktemp("credit")
    credit().to_csv(folder / "credit.csv", index=False)
    arguments = [folder / word if word.startswith("credit.") else word for word in TRAIN.split()[1:]]
    assert run_command(*arguments).status == 0
    return folder / "credit.grv"


def follow_page(language, grove, folder):
    """Save the page's program, and run the commands that follow training."""
    page = (ROOT / "docs" / f"translation-{language}.md").read_text(encoding="utf-8")
    training, commands = re.search(r"```sh\n(.*?)\n(.*?)```", page, re.DOTALL).groups()
    file, program = re.search(r"\n`([Mm]ain\.\w+)`[^\n]*:\n\n```\w+\n(.*?)```", page, re.DOTALL).groups()
    assert training == TRAIN
    (folder / file).write_text(program)
    (folder / grove.name).write_bytes(grove.read_bytes())
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-ec", commands], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_scored(grove, response, label, residual):
    expected = gpsserve.load(grove).select().score(RECORD).iloc[0]
    assert label == expected["CLASS"]
    assert [float(response), float(residual)] == pytest.approx(
        expected[["RESPONSE", "RESIDUAL"]].tolist(), rel=1e-13
    )


@pytest.mark.parametrize(
    ("language", "name"), [("c", "c"), ("java", "java"), ("pmml", "jpmml"), ("sql", "sqlite")]
)
def test_the_program_prints_the_score(engine, grove, tmp_path, language, name):
    engine(name)
    assert_scored(grove, *follow_page(language, grove, tmp_path).split()[:3])


def test_the_sas_program_sets_the_score(engine, grove, tmp_path):
    runner = engine("saslite")
    follow_page("sas", grove, tmp_path)
    program = (tmp_path / "main.sas").read_text().replace("credit.sas", str(tmp_path / "credit.sas"))
    scored, _ = runner.execute(program)
    assert_scored(grove, *(scored[name][0] for name in ("RESPONSE", "CLASS", "RESIDUAL")))
