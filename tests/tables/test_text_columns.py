import pandas as pd
import pytest

from gpsserve.errors import DataError
from gpsserve.tables.sources import open_table


@pytest.fixture(params=["file", "frame"])
def kind(request, tmp_path):
    def kind(values):
        frame = pd.DataFrame({"x": values, "other": "a"})
        frame.to_csv(tmp_path / "data.csv", index=False)
        return open_table(frame if request.param == "frame" else tmp_path / "data.csv").kinds([0])[0]

    return kind


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1", "NA", "$2,000", ""], "number"),
        (["", "NA"], "number"),
        (["None", "NA", "Stone"], "text"),
        (["A", "B", "C", "1"], "text"),
        (["36 months", "60 months"] * 20, "text"),
        (["1-5", "6-10", "10-20"], "text"),
        (["May", "June"], "text"),
        (["2024-01-31", "NA", "2023-12-01T10:00:00.5+01:00"], "date"),
        (["1/2/24", "12/31/2024 1:05 PM"], "date"),
        (["31.01.2024"], "date"),
        (["01JAN2020", "01JAN2020:10:30:00"], "date"),
        (["Dec-2011", "5-Jan-24"], "date"),
        (["January 5, 2024", "Feb 6, 2024", "unknown"], "date"),
    ],
)
def test_kinds(kind, values, expected):
    assert kind(values) == expected


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1", "2", "n.a.", "3"], r"'x' has 'n.a.' in (line 4|row 3) .*not a number.*--categorical"),
        ([str(n) for n in range(30)] + ["?"] * 70, r"'\?' in (line 32|row 31) "),
        ([f"{n}.5 kg" for n in range(30)], "'0.5 kg' .* with a unit"),
        ([f"{n}%" for n in range(30)], "'0%' .* with a unit"),
    ],
)
def test_numbers_never_become_a_category(kind, values, message):
    with pytest.raises(DataError, match=message):
        kind(values)
