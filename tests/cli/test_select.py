import json

import pandas as pd
import pytest

import gpsserve
from gpsserve.grove.file import load_grove
from tests.support.command import run_command
from tests.support.data import boston, credit


@pytest.fixture(scope="module")
def groves(tmp_path_factory):
    folder = tmp_path_factory.mktemp("groves")
    gpsserve.train(boston(), "MV", test_fraction=0.2).save(folder / "boston.grv")
    gpsserve.train(boston()[::30], "MV", no_test=True, elasticity=[2]).save(folder / "few.grv")
    gpsserve.train(credit(), "Status", test_fraction=0.2, elasticity=[1]).save(folder / "credit.grv")
    return folder


def shown(*arguments):
    return json.loads(run_command("show", *arguments, "--json").out)


@pytest.mark.parametrize(
    ("name", "selector"),
    [
        ("boston", []),
        ("boston", ["--size", 3]),
        ("boston", ["--size", 0]),
        ("boston", ["--path", "ridge", "--point", 57]),
        ("few", ["--point", 150]),  # larger than BIC is allowed to choose
        ("credit", ["--one-se"]),
    ],
)
def test_the_saved_point_is_the_selected_one(groves, tmp_path, name, selector):
    source, saved = groves / f"{name}.grv", tmp_path / "one.grv"
    outcome, expected = run_command("select", source, *selector, "-o", saved), shown(source, *selector)
    assert (outcome.status, outcome.out) == (0, expected["fingerprint"] + "\n")
    assert shown(saved) == shown(saved, *selector) == shown(saved, "--point", expected["point"]) == expected
    grove = load_grove(saved)
    assert len(grove.terms) == expected["size"]
    assert {item.name for item in grove.inputs} == {factor.input for term in grove.terms for factor in term}


@pytest.mark.parametrize("language", ["sas", "c", "java", "pmml", "sql"])
def test_the_fingerprint_is_the_one_in_generated_code(groves, tmp_path, language):
    fingerprint = run_command(
        "select", groves / "credit.grv", "--size", 5, "-o", tmp_path / "one.grv"
    ).out.strip()
    assert fingerprint in run_command("translate", groves / "credit.grv", "--size", 5, "--to", language).out
    assert fingerprint in run_command("translate", tmp_path / "one.grv", "--to", language).out


def test_a_cutoff_moves_the_class_and_nothing_else(groves, tmp_path):
    run_command("select", groves / "credit.grv", "--cutoff", 0.3, "-o", tmp_path / "strict.grv")
    run_command("select", tmp_path / "strict.grv", "-o", tmp_path / "again.grv")
    before, after = (gpsserve.load(file).select() for file in (groves / "credit.grv", tmp_path / "again.grv"))
    scores = after.score(credit())
    assert ((scores["CLASS"] == after.event) == (scores["RESPONSE"] >= 0.3)).all()
    pd.testing.assert_frame_equal(scores.drop(columns="CLASS"), before.score(credit()).drop(columns="CLASS"))
    assert after.fingerprint != before.fingerprint
    assert after.metrics["test"] == {**before.metrics["test"], "class_error": None}


def test_python_saves_the_same_file(groves, tmp_path):
    run_command(
        "select", groves / "credit.grv", "--size", 4, "--cutoff", 0.25, "-o", tmp_path / "command.grv"
    )
    gpsserve.load(groves / "credit.grv").select(size=4).save(tmp_path / "python.grv", cutoff=0.25)
    assert (tmp_path / "python.grv").read_bytes() == (tmp_path / "command.grv").read_bytes()


def test_mistakes(groves, tmp_path):
    one, output = tmp_path / "one.grv", tmp_path / "out.grv"
    run_command("select", groves / "boston.grv", "--path", "ridge", "--point", 57, "-o", one)
    for arguments, cause in [
        ([one, "-o", one], "one of the inputs"),
        ([one, "--cutoff", 0.3, "-o", output], "for a binary target"),
        ([groves / "credit.grv", "--cutoff", 30, "-o", output], "between 0 and 1"),
        ([groves / "credit.grv", "--cutoff", "nan", "-o", output], "between 0 and 1"),
        ([one, "--point", 1, "-o", output], "keeps only point 57"),
        ([one, "--size", 1, "-o", output], f"Give a --size of {shown(one)['size']} or more"),
    ]:
        outcome = run_command("select", *arguments)
        assert (outcome.status, output.exists()) == (2, False)
        assert cause in outcome.err


def test_a_grove_does_not_go_to_standard_output(groves, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = run_command("select", groves / "boston.grv", "-o", "-")
    assert (outcome.status, outcome.out) == (2, "") and "standard output" in outcome.err
    assert not list(tmp_path.iterdir())
