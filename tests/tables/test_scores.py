from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gpsserve.errors import DataError
from gpsserve.model.inputs import CategoryInput, NumberInput, Target
from gpsserve.model.terms import LevelIn, NumberValue
from gpsserve.tables.records import read_records
from gpsserve.tables.scores import score_table
from gpsserve.tables.sources import open_table
from tests.support.random_models import as_records, number_levels, random_columns, random_model, text_levels


def small_model(target):
    """The linear predictor is 1 + 2 x + 10 where code is 2.5."""
    return replace(
        random_model(0),
        target=target,
        link="logit" if target.classes else "identity",
        inputs=(NumberInput("x", 4.0), CategoryInput("code", number_levels([1, 2.5]), 0, 0)),
        terms=((NumberValue("x"),), (LevelIn("code", (1,)),)),
        coefficients=(2.0, 10.0),
        constant=1.0,
    )


@pytest.mark.parametrize("seed", range(20))
def test_a_frame_and_its_file_give_the_records_that_were_drawn(tmp_path, seed):
    model = random_model(seed, binary=seed % 2 == 0)
    columns = random_columns(model, seed)
    frame = pd.DataFrame(columns).iloc[:, ::-1].rename(columns=str.upper).assign(extra="words")
    frame.to_csv(tmp_path / "data.csv", index=False)
    for data in (frame, tmp_path / "data.csv"):
        np.testing.assert_equal(tuple(read_records(open_table(data), model, "y")), as_records(model, columns))
        assert read_records(open_table(data), model).observed is None


def test_scores_keep_the_index_of_their_frame():
    frame = pd.DataFrame({"x": [1, None], "code": ["2.50", "7"], "y": [10, 10]}, index=[8, 3])
    expected = {
        "CASEID": [1, 2],
        "RESPONSE": [13.0, 9],
        "y": [10.0, 10],
        "RESIDUAL": [3.0, -1],
        "UNSEEN": [0, 1],
    }
    scores = score_table(open_table(frame), small_model(Target("y")))
    pd.testing.assert_frame_equal(scores, pd.DataFrame(expected, index=[8, 3]))


def test_numeric_levels_follow_the_decimal_mark(tmp_path):
    (tmp_path / "data.csv").write_text("x;code\n0,5;2,5\n")
    assert score_table(open_table(tmp_path / "data.csv"), small_model(Target("y"))).RESPONSE.tolist() == [12]


def test_the_observed_column_is_optional_unless_named():
    table = open_table(pd.DataFrame({"x": [1], "code": [1], "actual": [5]}))
    assert "RESIDUAL" not in score_table(table, small_model(Target("y")))
    assert "RESIDUAL" not in score_table(table, small_model(Target("X")))
    assert score_table(table, small_model(Target("y")), target="actual").RESIDUAL.tolist() == [-2]
    with pytest.raises(DataError, match="no column 'actuals'"):
        score_table(table, small_model(Target("y")), target="actuals")


def test_whole_classes_stay_whole():
    frame = pd.DataFrame({"x": [1, -9], "code": 1, "y": [1.0, None]}, index=[4, 2])
    scores = score_table(open_table(frame), small_model(Target("y", number_levels([0, 1]))))
    assert scores[["y", "CLASS"]].to_csv(lineterminator="\n") == ",y,CLASS\n4,1,1\n2,,0\n"


def test_a_third_class_is_named_but_a_missing_one_is_allowed():
    model = small_model(Target("y", text_levels(["good", "bad"])))
    frame = pd.DataFrame({"x": 1, "code": 1, "y": ["BAD ", "NA", "fair"]})
    np.testing.assert_array_equal(read_records(open_table(frame[:2]), model, "y").observed, [1, np.nan])
    with pytest.raises(DataError, match=r"'y' has 'fair' in row 3 .* neither 'good' nor 'bad'"):
        score_table(open_table(frame), model)


def test_absent_columns_are_all_listed():
    with pytest.raises(DataError, match="no columns 'x', 'code'"):
        score_table(open_table(pd.DataFrame({"z": [1]})), small_model(Target("y")))
