import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest

from gpsserve.errors import DataError
from gpsserve.limits import MOST_CELL_CHARACTERS, MOST_SHEET_COLUMNS, MOST_SHEET_ROWS
from gpsserve.tables.writing.output import write_table

READERS = {
    "csv": lambda path: pd.read_csv(path, engine="pyarrow"),
    "parquet": pd.read_parquet,
    "xlsx": lambda path: pd.read_excel(path, engine="openpyxl"),
}


@pytest.mark.parametrize("extension", READERS)
def test_other_readers_get_every_bit_back(tmp_path, extension):
    random = np.random.default_rng(1)
    columns = {f"x{i}": random.normal(size=50) * 10.0 ** random.integers(-30, 9, 50) for i in range(30)}
    columns["x0"][3] = np.nan
    columns["row"] = np.arange(50)
    columns["label"] = np.array(['a, "b"', None, "<é&>", "two\nlines", "x"] * 10, object)
    write_table(tmp_path / f"t.{extension}", columns)
    found = READERS[extension](tmp_path / f"t.{extension}")
    pd.testing.assert_frame_equal(found, pd.DataFrame(columns), check_exact=True)


def test_text_stays_text_in_typed_files(tmp_path):
    texts = ["=1+1", "00123", " padded ", "bell\x07", "_x0041_", "a\rb", "</t>"]
    for name in ("t.xlsx", "t.parquet"):
        write_table(tmp_path / name, {"=name": np.array(texts, object), "id": np.full(7, 2**53 + 1)})
    assert pq.read_table(tmp_path / "t.parquet").to_pydict() == {"=name": texts, "id": [2**53 + 1] * 7}
    rows = pd.read_excel(tmp_path / "t.xlsx", engine="calamine", header=None, dtype=str).to_numpy().tolist()
    assert rows == [["=name", "id"], *([text, "9007199254740993"] for text in texts)]
    assert {cell.data_type for cell in openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]} == {"s"}


def test_a_sheet_too_large_for_a_plain_zip_file(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100_000)
    with pytest.raises(DataError, match="2 GB before compression"):
        write_table(tmp_path / "t.xlsx", {"x": np.arange(10_000)})
    assert not list(tmp_path.iterdir())


def test_a_lone_missing_value_is_still_a_record(tmp_path):
    write_table(tmp_path / "t.csv", {"x": np.array([1.5, np.nan])})
    assert (tmp_path / "t.csv").read_text() == 'x\n1.5\n""\n'


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"x": np.zeros(MOST_SHEET_ROWS)}, "1,048,575 records"),
        (dict.fromkeys(map(str, range(MOST_SHEET_COLUMNS + 1)), np.zeros(1)), "16,384 columns"),
        ({"x": np.array(["x" * (MOST_CELL_CHARACTERS + 1)], object)}, "32,767 characters"),
    ],
)
def test_what_a_sheet_cannot_hold_is_refused(tmp_path, columns, message):
    with pytest.raises(DataError, match=message):
        write_table(tmp_path / "t.xlsx", columns)
    assert not list(tmp_path.iterdir())
