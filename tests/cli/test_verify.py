import os
import re

import pytest
from scipy import sparse

from gpsserve.grove.file import load_grove, save_grove
from gpsserve.grove.selection import Selector, select
from gpsserve.translate.running import verification
from tests.support.command import run_command
from tests.support.data import credit
from tests.support.needs import lacking, need_program
from tests.support.sparse_models import sparse_grove, sparse_matrix
from tests.translate.engines import THOROUGH

SERVERS = {dialect: os.environ.get(f"GPSSERVE_{dialect.upper()}") for dialect in ("postgres", "mysql")}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verify")
    grove, data = folder / "credit.grv", folder / "credit.csv"
    credit().iloc[:600].to_csv(data, index=False)
    assert run_command("train", data, "--target", "Status", "--elasticity", 1, "-o", grove).status == 0
    return grove, data


@pytest.fixture(autouse=True)
def elsewhere(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GPSSERVE_POSTGRES", raising=False)
    monkeypatch.delenv("GPSSERVE_MYSQL", raising=False)


def test_it_reports_what_agrees_and_what_was_not_run(files, tmp_path):
    need_program("cc")
    outcome = run_command("verify", *files, "--to", "c,sql,sas", "--dialect", "ansi,sqlite,duckdb")
    assert outcome.status == 0, outcome
    differences = re.findall(r"agrees, largest difference (\S+)", outcome.out)
    assert len(differences) == 4 and max(map(float, differences)) < 1e-12
    assert re.search(r"sas +SAS +NOT RUN: run 'credit_check.sas'", outcome.out)
    assert "Agree to 1e-12: 4. Differ or fail: 0. Not run, so not verified: 1." in outcome.out
    assert "datalines" in (tmp_path / "credit_check.sas").read_text()


@pytest.mark.skipif(not THOROUGH, reason="starts three Java machines, so it runs where CI is set")
def test_it_runs_java_and_both_pmml_evaluators(files):
    outcome = run_command("verify", *files, "--to", "java,pmml")
    assert outcome.status == 0 and "Agree to 1e-12: 3." in outcome.out


@pytest.mark.parametrize("choice", [["--to", "c"], ["--dialect", "sqlite"]])
def test_a_damaged_coefficient_fails(files, monkeypatch, choice):
    need_program("cc")
    digits = repr(abs(select(load_grove(files[0]), Selector()).model().coefficients[0]))[:10]
    damaged = digits[:-1] + str((int(digits[-1]) + 1) % 10)
    translate = verification.translate
    monkeypatch.setattr(
        verification, "translate", lambda *a, **k: translate(*a, **k).replace(digits, damaged)
    )
    outcome = run_command("verify", *files, *choice)
    assert outcome.status == 1
    assert re.search(r"DIFFERS by \S+: \w+ is '.*', not '.*', for (line|edge record) \d", outcome.out)


def test_code_that_does_not_run_fails(files, monkeypatch):
    monkeypatch.setattr(verification, "translate", lambda *_, **__: "SELECT nothing")
    outcome = run_command("verify", *files, "--dialect", "sqlite")
    assert outcome.status == 1 and "FAILED: " in outcome.out


def test_an_absent_engine_never_passes(files, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CC", raising=False)
    outcome = run_command("verify", *files, "--to", "c,java,sql", "--dialect", "sqlite,postgres")
    assert outcome.status == 1
    assert "nothing here can run c or java or postgres" in outcome.err
    for advice in ("install a C compiler", "install a JDK", "name a server with --postgres"):
        assert f"NOT RUN: {advice}" in outcome.out
    assert "Agree to 1e-12: 1." in outcome.out


def test_records_without_the_target_and_a_limit_on_rows(files, tmp_path):
    credit().iloc[:90].drop(columns="Status").to_csv(tmp_path / "new.csv", index=False)
    outcome = run_command("verify", files[0], "new.csv", "--dialect", "sqlite", "--rows", 20)
    assert outcome.status == 0 and "20 of the 90 records" in outcome.out


def test_it_replaces_its_own_sas_program_but_no_other(files, tmp_path):
    assert [run_command("verify", *files, "--to", "sas").status for _ in range(2)] == [0, 0]
    (tmp_path / "credit_check.sas").write_text("proc print; run;")
    outcome = run_command("verify", *files, "--to", "sas")
    assert outcome.status == 2 and "--sas-program" in outcome.err
    assert (tmp_path / "credit_check.sas").read_text() == "proc print; run;"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--to", "c,cobol"], "no language 'cobol'"),
        (["--dialect", "oracle"], "no dialect 'oracle'"),
        (["--to", "c", "--dialect", "sqlite"], "--dialect is for sql"),
    ],
)
def test_a_wrong_option_is_refused(files, arguments, message):
    outcome = run_command("verify", *files, *arguments)
    assert (outcome.status, outcome.out) == (2, "") and message in outcome.err


def test_an_absent_input_is_refused(files, tmp_path):
    credit().iloc[:9].drop(columns="Seniority").to_csv(tmp_path / "new.csv", index=False)
    outcome = run_command("verify", files[0], "new.csv", "--dialect", "sqlite")
    assert outcome.status == 2 and "no column 'Seniority'" in outcome.err


@pytest.mark.parametrize("dialect", ["postgres", "mysql"])
def test_a_named_server_runs_its_dialect(files, dialect):
    address = SERVERS[dialect] or lacking(f"a server in GPSSERVE_{dialect.upper()}")
    outcome = run_command("verify", *files, "--dialect", dialect, f"--{dialect}", address)
    assert outcome.status == 0 and "Agree to 1e-12: 1." in outcome.out

    outcome = run_command("verify", *files, "--dialect", dialect, f"--{dialect}", "swordfish")
    assert outcome.status == 2 and "not an address" in outcome.err and "swordfish" not in outcome.err


@pytest.mark.parametrize("form", [[], ["--sparse"]])
def test_it_takes_a_sparse_file(form):
    need_program("cc")
    save_grove(sparse_grove(binary=True), "m.grv")
    sparse.save_npz("a.npz", sparse_matrix())
    outcome = run_command("verify", "m.grv", "a.npz", "--to", "c,sql", "--dialect", "sqlite", *form)
    assert outcome.status == 0 and "on 50 records" in outcome.out and "Agree to 1e-12: 2." in outcome.out


@pytest.mark.parametrize(
    ("options", "message"), [(["--sparse"], "is a category"), (["--sas-program", "-"], "standard output")]
)
def test_what_cannot_be_verified_is_refused_at_once(files, options, message):
    outcome = run_command("verify", *files, *options)
    assert (outcome.status, outcome.out) == (2, "") and message in outcome.err
