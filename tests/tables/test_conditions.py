import numpy as np
import pandas as pd
import pytest

from gpsserve.errors import GpsserveError
from gpsserve.tables.conditions import matching_rows
from gpsserve.tables.sources import open_table

TEXT = """Lot Area,region,a>b,day,income,code,id
1000,North,1,2024-01-31,>50K,007,9007199254740993
"$2,500", north ,0,2024-02-01 08:00,<=50K,7,9007199254740992
NA,NA,1,,>50K,x,1
30.0,,0,2023-12-31T23:59:59,,,2
"""


@pytest.fixture
def table(tmp_path):
    (tmp_path / "data.csv").write_text(TEXT)
    return open_table(tmp_path / "data.csv")


@pytest.mark.parametrize(
    ("conditions", "rows"),
    [
        ([], [0, 1, 2, 3]),
        (["Lot Area >= 1000"], [0, 1]),
        (["lot area<1e3"], [3]),
        (["'Lot Area' == 30"], [3]),
        (["Lot Area = 2500"], [1]),
        (["Lot Area != 30"], [0, 1]),
        (["Lot Area = NA"], [2]),
        (["Lot Area <> na"], [0, 1, 3]),
        (["region = NORTH"], [0, 1]),
        (["region != North"], [2]),
        (["region = 'NA'"], [2]),
        (["region = NA"], [2, 3]),
        (["a>b = 1", "region = North"], [0]),
        (["day <= 2024-02-01", "day > 2023-12-31"], [0, 1]),
        (["income = '>50K'"], [0, 2]),
        (["code = 7"], [0, 1]),
        (['code = "007"'], [0]),
        (["code != 7"], [2]),
        (["id = 9007199254740993"], [0]),
    ],
)
def test_conditions(table, conditions, rows):
    assert np.flatnonzero(matching_rows(table, conditions)).tolist() == rows


def test_letter_case_can_be_kept(table):
    assert matching_rows(table, ["region = north"], keep_case=True).tolist() == [False, True, False, False]


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("region", "COLUMN OP VALUE"),
        ("region =", "Give a value"),
        ("regoin = x", "Did you mean 'region'"),
        ("region > North", "Only a number"),
        ("region > 3", "'North' in line 2"),
        ("region > 2024-01-01", "'North' in line 2"),
        ("region = x and code = 7", "its own --where"),
        ("Lot Area = 1,000", "plainly"),
    ],
)
def test_mistakes(table, condition, message):
    with pytest.raises(GpsserveError, match=message):
        matching_rows(table, [condition])


@pytest.mark.parametrize("sign", ["==", "<", "<=", ">", ">="])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_numbers_compare_as_pandas_compares_them(sign, dtype):
    values = pd.Series(np.random.default_rng(0).choice([0.1, 0.3, 0.7, np.nan], 50), dtype=dtype)
    frame = values.to_frame("x")
    expected = frame.eval(f"x {sign} 0.3", engine="python")
    assert matching_rows(open_table(frame), [f"x {sign} 0.3"]).tolist() == expected.tolist()
