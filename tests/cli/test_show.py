import json

import numpy as np
import pandas as pd
import pytest

import gpsserve
from tests.support.command import run_command
from tests.support.data import boston


@pytest.fixture(scope="module")
def grove(tmp_path_factory):
    path = tmp_path_factory.mktemp("show") / "boston.grv"
    gpsserve.train(boston(), "MV", test_fraction=0.2).save(path)
    return path


def shown(*arguments):
    return json.loads(run_command("show", *arguments, "--json").out)


def test_json_describes_the_selected_point(grove):
    point = shown(grove, "--size", 3)
    facts = {
        "target": "MV",
        "family": "normal",
        "path": "ridged-lasso",
        "elasticity": 1.1,
        "point": 170,
        "size": 3,
    }
    assert facts.items() <= point.items()
    assert point["rows"] == {"learn": 414, "test": 92}
    assert list(point["coefficients"]) == ["RM", "PT", "LSTAT"]
    assert " ".join(point["metrics"]["test"]) == "mse rmse mad mrad r2 r2_norm ssy sse aic aicc bic deviance"


def test_importance_is_the_coefficient_times_the_standard_deviation(tmp_path):
    gpsserve.train(boston(), "MV").save(tmp_path / "all.grv")
    raw = (pd.Series(shown(tmp_path / "all.grv")["coefficients"]).abs() * boston().std()).dropna()
    rows = [line.split() for line in run_command("show", tmp_path / "all.grv").out.splitlines()]
    printed = {row[0]: float(row[2]) for row in rows if row and row[0] in raw}
    assert printed == pytest.approx((100 * raw / raw.max()).to_dict(), abs=0.051)


def test_tables(grove):
    assert len(shown(grove, "--table", "points")) == 800
    assert [point["point"] for point in shown(grove, "--table", "paths")][1:] == [170, 170, 184]
    assert [point["point"] for point in shown(grove, "--table", "paths", "--point", 7)] == [7] * 4
    sizes = shown(grove, "--table", "sizes")
    assert (np.diff([point["size"] for point in sizes]) > 0).all()
    assert (np.diff([point["metrics"]["test"]["mse"] for point in sizes]) < 0).all()
    assert run_command("show", grove, "--table", "sizes").out.splitlines()[-1].split()[:4] == [
        "*",
        "ridge",
        "2",
        "184",
    ]


def test_names_cannot_steer_the_terminal(tmp_path):
    gpsserve.train(boston().rename(columns={"RM": "a\x1b[2Jb", "MV": "c\x07"}), "c\x07").save(
        tmp_path / "x.grv"
    )
    out = run_command("show", tmp_path / "x.grv").out
    assert "a\\x1b[2Jb" in out
    assert out.replace("\n", "").isprintable()


def test_mistakes(grove, tmp_path):
    (tmp_path / "cut.grv").write_bytes(grove.read_bytes()[:5000])
    (tmp_path / "data.csv").write_text("a,b\n1,2\n")
    for arguments, message in [
        ([tmp_path / "absent.grv"], "No such file"),
        ([tmp_path / "cut.grv"], "damaged grove"),
        ([tmp_path / "data.csv"], "not a gpsserve grove"),
        ([grove, "--elasticity", 0.3], "No path has elasticity 0.3"),
        ([grove, "--table", "sizes", "--size", -1], "No point has at most -1"),
    ]:
        status, out, err = run_command("show", *arguments)
        assert (status, out, err.count("\n")) == (2, "", 1)
        assert message in err
