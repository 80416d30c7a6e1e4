"""A fold's own model states only what the grove knows of it."""

import re

import numpy as np
import pytest

import gpsserve
from tests.report.support import shown_json
from tests.support.command import run_command
from tests.support.data import boston


def trained(folds, folder):
    grove = gpsserve.train(boston(), "MV", folds=folds, save_folds=True, elasticity=1, points=10)
    grove.save(folder / "run.grv")
    return grove.select().folds[0], shown_json(folder / "run.grv", "--table", "folds")[0]


def test_a_dealt_fold_learns_from_the_other_rows_and_has_no_figure_of_the_whole_run(tmp_path):
    model, shown = trained(2, tmp_path)
    assert shown["rows"] == {"learn": 253, "test": 253}
    assert re.search(r"Learn +253 rows", model.translate("c"))
    assert set(model.metrics["learn"].values()) == {None}


def test_an_explicit_split_states_no_count_of_learn_rows(tmp_path):
    model, shown = trained([(np.arange(200), np.arange(300, 400))], tmp_path)
    assert shown["rows"] == {"test": 100}
    assert "506 learn, tested on 1 given split" in run_command("show", tmp_path / "run.grv").out
    assert not re.search(r"Learn +\d+ rows", model.translate("c"))
    model.report(tmp_path / "fold.html")
    page = (tmp_path / "fold.html").read_text(encoding="utf-8")
    assert "Rows: those of one split" in page
    assert "Rows read" not in page
    with pytest.raises(gpsserve.SelectionError, match="explicit split are not known"):
        model.save(tmp_path / "fold.grv")
