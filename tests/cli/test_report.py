import subprocess
import sys

import pytest

import gpsserve
from tests.support.command import run_command
from tests.support.data import boston


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("report"), boston()
    frame.loc[7, "MV"] = 98.7654
    frame.to_csv(folder / "houses.csv", index=False)
    frame.iloc[:0].to_csv(folder / "empty.csv", index=False)
    frame.drop(columns="RM").to_csv(folder / "short.csv", index=False)
    frame.astype({"RM": str}).replace({"RM": {"6.421": "six"}}).to_csv(folder / "word.csv", index=False)
    foreign = frame.rename(columns={"MV": "Prêt"}).assign(none=0, one=1)
    foreign.to_csv(folder / "foreign.csv", index=False, sep=";", decimal=",", encoding="cp1252")
    gpsserve.train(frame, "MV", points=10, folds=3).save(folder / "houses.grv")
    return folder


@pytest.fixture(autouse=True)
def _in_folder(trained, monkeypatch):
    monkeypatch.chdir(trained)


def test_only_data_puts_records_in_the_file(tmp_path):
    for options, holds in (([], False), (["--data", "houses.csv"], True)):
        status, out, err = run_command("report", "houses.grv", *options, "-o", tmp_path / "report.html")
        assert (status, out, "holds no record" in err) == (0, "", not holds)
        assert ("98.765" in (tmp_path / "report.html").read_text(encoding="utf-8")) == holds


def test_it_takes_the_options_of_score_and_repeats_them_in_its_commands(tmp_path):
    options = ["--encoding", "cp1252", "--target", "Prêt", "--weight", "one", "--where", "CHAS = 0"]
    status, _, err = run_command(
        "report", "houses.grv", "--data", "foreign.csv", *options, "-o", tmp_path / "r.html"
    )
    assert status == 0 and "35 records by --where 'CHAS = 0'" in err
    assert "--weight one --encoding cp1252 --where 'CHAS = 0'" in (tmp_path / "r.html").read_text(
        encoding="utf-8"
    )


def test_the_same_grove_gives_the_same_file_without_numba(tmp_path):
    arguments = ["report", "houses.grv", "--data", "houses.csv", "-o"]
    run_command(*arguments, tmp_path / "first.html")
    command = [sys.executable, "-X", "importtime", "-m", "gpsserve", *arguments, tmp_path / "second.html"]
    imports = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert "jinja2" in imports and "numba" not in imports
    assert (tmp_path / "first.html").read_bytes() == (tmp_path / "second.html").read_bytes()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-o", "houses.grv"], "one of the inputs"),
        (["-o", "report.pdf"], "End it in .html"),
        (["--weight", "RAD"], "Give --data too"),
        (["--point", "3"], "needs --path"),
        (["--data", "absent.csv"], "absent.csv"),
        (["--data", "empty.csv"], "no record"),
        (["--data", "short.csv"], "no column 'RM'"),
        (["--data", "word.csv"], "'six' in line 3"),
        (["--data", "houses.csv", "--where", "RM > 100"], "meets --where"),
        (["--data", "foreign.csv", "--encoding", "cp1252", "--weight", "one"], "--target"),
        (
            ["--data", "foreign.csv", "--encoding", "cp1252", "--target", "Prêt", "--weight", "none"],
            "weight is 0",
        ),
    ],
)
def test_a_mistake_gets_one_message_and_no_file(trained, options, words):
    before = set(trained.iterdir())
    status, _, err = run_command("report", "houses.grv", "-o", "report.html", *options)
    assert (status, err.count("\n"), set(trained.iterdir())) == (2, 1, before)
    assert words in err
