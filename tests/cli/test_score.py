import csv
import gzip
import io
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.special
from sklearn import metrics

from gpsserve.cli.main import main
from gpsserve.grove.file import save_grove
from gpsserve.model.inputs import UNSEEN
from gpsserve.tables.delimited import blocks
from tests.support.command import run_command
from tests.support.random_models import as_records, random_columns, random_grove, random_model


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def prepare(seed=0, count=40, extra=None, **shape):
    save_grove(random_grove(seed, **shape), "m.grv")
    model = random_model(seed, **shape)
    columns = random_columns(model, seed, count)
    pd.DataFrame({**columns, **(extra or {})}).to_csv("data.csv", index=False, quoting=csv.QUOTE_NONNUMERIC)
    return model, as_records(model, columns)


def score(*arguments):
    return run_command("score", "m.grv", "data.csv", *arguments)


def columns_of(text, separator=","):
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    return {name: values for name, *values in zip(*rows, strict=True)}


@pytest.mark.parametrize("seed", range(8))
def test_scores_read_back_exactly_over_many_blocks(seed, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 2000)
    model, records = prepare(seed, 300, binary=seed % 2 == 0)
    expected, outcome = model.score(records), score()
    found = columns_of(outcome.out)
    assert found["CASEID"] == [str(number) for number in range(1, 301)]
    for name, values in [("RESPONSE", expected.response), ("RESIDUAL", expected.residual)]:
        np.testing.assert_array_equal([float(text or "nan") for text in found[name]], values)
    if model.target.classes:
        first, second = (level.name for level in model.target.classes.items)
        assert found["CLASS"] == [
            "" if np.isnan(p) else second if p >= 0.5 else first for p in expected.response
        ]
        assert f"probability of '{second}'" in outcome.err
    assert "Scored 300 records with point 3 of the lasso path" in outcome.err
    assert f"Scored {(records.levels == UNSEEN).sum()} unseen levels" in outcome.err


def test_a_record_scores_alone_as_in_its_batch():
    prepare(count=15)
    batch = score().out.splitlines()[1:]
    header, *lines = Path("data.csv").read_text().splitlines()
    for line, expected in zip(lines, batch, strict=True):
        Path("data.csv").write_text(f"{header}\n{line}\n")
        assert score().out.splitlines()[1].partition(",")[2] == expected.partition(",")[2]


def test_the_selector_picks_the_point_and_only_its_inputs_are_needed():
    prepare()
    Path("data.csv").write_text("other,more\nx,1\n,\ny,2\n")
    outcome = score("--path", "ridge", "--point", 1)
    constant = random_grove(0).paths[1].coefficients.constants[0]
    assert outcome.out == f"CASEID,RESPONSE\n1,{constant}\n2,{constant}\n"
    assert "point 1 of the ridge path" in outcome.err
    assert "Skipped 1 empty row." in outcome.err


def test_a_file_with_no_records_gives_the_header():
    prepare(count=1)
    Path("data.csv").write_text(Path("data.csv").read_text().splitlines()[0])
    assert score().out == "CASEID,RESPONSE,y,RESIDUAL,UNSEEN\n"


def test_copied_text_stays_as_typed_and_formulas_become_text():
    typed = ["00123", "1e5", "-12.50", "-1,5", "-", 'a "b", c', "two\nlines", "é ", ""]
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx", '=A1&","']
    prepare(1, 16, {"=key": typed + formulas}, binary=True, level_names=["=a", "-b", "c", "d", "e"])
    found = columns_of(score("--id", "=KEY").out)
    assert list(found)[:3] == ["CASEID", "'=key", "RESPONSE"]
    assert found["'=key"] == typed + ["'" + formula for formula in formulas]
    assert set(found["y"]) == {"'=a", "'-b", ""}


def test_kept_columns_give_way_to_score_columns():
    model, _ = prepare(extra={"CASEID": "c", "response": "r", "response_INPUT": "i"})
    found = columns_of(score("--keep-all").out)
    inputs = [item.name for item in (*model.numbers, *model.categories)]
    kept = ["CASEID_INPUT", "response_INPUT_INPUT", "response_INPUT"]
    assert list(found) == ["CASEID", *inputs, *kept, "RESPONSE", "y", "RESIDUAL", "UNSEEN"]
    assert [found[name][0] for name in kept] == ["c", "r", "i"]


def test_an_output_holds_what_its_name_promises():
    prepare()
    expected = score().out
    assert [score("-o", name).out for name in ("s.csv", "s.csv.gz", "s.tsv")] == ["", "", ""]
    assert Path("s.csv").read_text() == gzip.decompress(Path("s.csv.gz").read_bytes()).decode() == expected
    assert columns_of(Path("s.tsv").read_text(), "\t") == columns_of(expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "s.xls"], "a workbook"),
        (["-o", "s.PARQUET.gz"], "a Parquet file"),
        (["-o", "data.csv"], "one of the inputs"),
        (["--id", "agee"], "Did you mean 'age'"),
        (["--id", "age", "--keep-all"], "only one"),
        (["--target", "actual"], "no column 'actual'"),
        (["--sheet", "Data"], "is for a workbook"),
        (["--where", "agee > 1", "-o", "s.xlsx"], "Did you mean 'age'"),
        (["--decimal", "dot"], "point or comma"),
    ],
)
def test_mistakes_leave_no_output(arguments, message):
    prepare()
    outcome = score(*arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "m.grv"]


@pytest.mark.parametrize("name", ["s.csv", "s.csv.gz", "s.parquet", "s.xlsx"])
def test_a_late_fault_leaves_the_older_output(name, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 2000)
    prepare(count=500, extra={"y": [1] * 499 + ["oops"]})
    Path(name).write_text("older")
    outcome = score("-o", name)
    assert outcome.status == 2
    assert "'y' has 'oops' in line 501 of 'data.csv'" in outcome.err
    assert Path(name).read_text() == "older"
    assert len(list(Path().iterdir())) == 3


def test_a_terminal_is_not_steered_by_copied_text(capsys, monkeypatch):
    prepare(extra={"key": "\x1b[2J"})
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    with pytest.raises(SystemExit):
        main(["score", "m.grv", "data.csv", "--id", "key"])
    assert "\n1,\\x1b[2J," in capsys.readouterr().out


def test_a_closed_pipe_is_quiet():
    prepare(count=20_000)
    command = [sys.executable, "-m", "gpsserve", "score", "m.grv", "data.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"CASEID,")
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


def test_where_keeps_the_numbers_of_records_and_ignores_faults_in_the_others(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 2000)
    extra = {"batch no": np.arange(300) // 100, "kind": ["a", "b", "B"] * 100}
    prepare(count=300, extra=extra)
    lines = score("--keep-all").out.splitlines()
    header, first, rest = Path("data.csv").read_text().split("\n", 2)
    Path("data.csv").write_text(f"{header}\noops,{first.partition(',')[2]}\n{rest}")
    assert score().status == 2
    outcome = score("--keep-all", "--where", "batch no != 1", "--where", "kind = b")
    assert outcome.out.splitlines() == [
        lines[0],
        *(lines[i + 1] for i in range(300) if i // 100 != 1 and i % 3),
    ]
    assert "Left out 167 records by --where." in outcome.err


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("binary", [False, True])
def test_error_figures_are_those_of_scikit_learn(binary, weighted, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 2000)
    weights = np.random.default_rng(0).integers(0, 4, 600)
    model, records = prepare(2, 600, {"w": weights}, binary=binary)
    scores = model.score(records)
    used = ~np.isnan(scores.residual) & ((weights > 0) | (not weighted))
    y, response = records.observed[used], scores.response[used]
    given = {"sample_weight": weights[used] if weighted else None}
    if binary:
        link = scores.link[used]
        losses = -scipy.special.log_expit(np.where(y == 1, link, -link))
        expected = {
            "cross-entropy": np.average(losses, weights=given["sample_weight"]),
            "ROC": metrics.roc_auc_score(y, link, **given),
            "class error": metrics.zero_one_loss(y, response >= 0.5, **given),
        }
    else:
        expected = {
            "RMSE": metrics.root_mean_squared_error(y, response, **given),
            "MAD": metrics.mean_absolute_error(y, response, **given),
            "R-squared": metrics.r2_score(y, response, **given),
        }
    opening, figures = score(*["--weight", "w"] * weighted).err.splitlines()[-1].split(": ")
    assert opening.startswith(f"On {used.sum()} records with a target")
    found = dict(item.rsplit(" ", 1) for item in figures.removesuffix(".").replace(", ", ";").split(";"))
    assert list(found) == list(expected)
    for name, value in expected.items():
        assert float(found[name].replace(",", "")) == pytest.approx(value, 2e-4 if name == "ROC" else 1e-5)


@pytest.mark.parametrize("weight", [-1, ""])
def test_a_weight_is_never_filled_or_negative(weight):
    prepare(extra={"y": 1, "w": [1] * 39 + [weight]})
    assert "line 41 of 'data.csv', which is no weight" in score("--weight", "w").err


COMMAND = [sys.executable, "-m", "gpsserve", "score", "m.grv"]


def test_standard_input_scores_as_the_file_does_and_is_never_replaced():
    prepare()
    text = Path("data.csv").read_bytes()
    assert subprocess.run([*COMMAND, "-"], input=text, capture_output=True).stdout.decode() == score().out
    with Path("data.csv").open() as data:
        refused = subprocess.run([*COMMAND, "-", "-o", "data.csv"], stdin=data, capture_output=True)
    assert b"one of the inputs" in refused.stderr
    assert Path("data.csv").read_bytes() == text


@pytest.mark.parametrize("name", ["s.csv", "s.csv.gz", "s.parquet", "s.xlsx"])
def test_a_full_disk_leaves_the_older_output(name):
    """A limit on a file's size makes a write fail part of the way, as a full disk does."""
    prepare(count=5000)
    Path(name).write_text("older")
    limited = ["sh", "-c", 'ulimit -f 20; exec "$@"', "sh"]
    outcome = subprocess.run([*limited, *COMMAND, "data.csv", "-o", name], capture_output=True, text=True)
    assert (outcome.returncode, outcome.stderr) == (1, f"Error: File too large: '{name}'.\n")
    assert Path(name).read_text() == "older"
    assert len(list(Path().iterdir())) == 3


def test_a_stopped_job_leaves_no_partial_file():
    prepare()
    with subprocess.Popen([*COMMAND, "-", "-o", "s.csv"], stdin=subprocess.PIPE) as process:
        while process.poll() is None and not list(Path().glob(".*.partial")):
            time.sleep(0.02)
        process.terminate()
        assert process.wait() == 143
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "m.grv"]


def test_a_terminal_gets_a_progress_bar():
    prepare()
    screen, terminal = os.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    subprocess.run([*COMMAND, "data.csv", "-o", "s.csv"], stderr=terminal, env=environment, check=True)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen), os.close(terminal)
    assert "Scoring" in shown
    assert "40 records" in shown.partition("Scored")[0]


def test_an_id_with_a_comma_goes_in_double_quotes():
    prepare(count=2, extra={"Last, First": ["a", "b"], "key": ["c", "d"]})
    assert list(columns_of(score("--id", '"Last, First", key').out))[1:3] == ["Last, First", "key"]
    query = run_command("translate", "m.grv", "--to", "sql", "--id", '"Last, First"', "--id", "key").out
    assert '"Last, First"' in query and '"key"' in query
