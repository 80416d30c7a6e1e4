import pytest

from tests.support.command import run_command
from tests.support.data import boston


@pytest.mark.parametrize(
    "arguments",
    [("train", "-o", "-"), ("train", "--save-oob", "-"), ("sweep", "--vary", "folds=2,3", "-o", "-")],
)
def test_what_cannot_be_printed_is_not_saved_under_a_dash(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    boston().to_csv("boston.csv", index=False)
    outcome = run_command(*arguments, "boston.csv", "--target", "MV")
    assert (outcome.status, outcome.out) == (2, "") and "standard output" in outcome.err
    assert [file.name for file in tmp_path.iterdir()] == ["boston.csv"]
