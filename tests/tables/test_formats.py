"""Parquet, SAS, SPSS and Stata files, and Arrow and Polars tables, against their CSV twins."""

import datetime as dt
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

import gpsserve
from gpsserve.errors import DataError
from gpsserve.model.values import level_text
from gpsserve.tables import parquet, statistical
from gpsserve.tables.data_files import open_blocks
from gpsserve.tables.sources import open_table
from tests.support.command import run_command
from tests.support.needs import need_data

WRITERS = {
    "parquet": lambda frame, path: frame.to_parquet(path, row_group_size=25),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "xpt": pyreadstat.write_xport,
    "sav": pyreadstat.write_sav,
    "zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
}


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    x, town = random.normal(size=60).round(3), random.choice(["Köln", "None", "NA", ""], 60)
    y = (2 * x + 3 * (town == "None") + random.normal(size=60)).round(2)
    x[[3, 40]] = np.nan
    return pd.DataFrame({"key": [f"k{i:03}" for i in range(60)], "x": x, "town": town, "y": y})


def content(table):
    found = []
    for position, kind in enumerate(table.kinds(range(len(table.names)))):
        values, codes = table.labels(position)
        texts = [level_text(values[code]) for code in codes]
        found.append((kind, repr(table.numbers([position]).tolist()) if kind == "number" else texts))
    return dict(zip(table.names, found, strict=True))


def fingerprint(data, target="y"):
    return gpsserve.train(data, target, no_test=True, elasticity=[1]).select().fingerprint


@pytest.mark.parametrize("name", ["sample.sas7bdat", "sample.xpt", "datasets.xlsx"])
def test_files_from_other_programs_read_as_their_twins(name):
    twin = need_data(f"formats/{name}.csv").read_text()
    if name.startswith("sample"):  # a moment is spelt as pandas spells it
        twin = twin.replace("T00:00:00", "").replace("T10:", " 10:")
    Path("twin.csv").write_text(twin)
    assert content(open_table(need_data(f"formats/{name}"))) == content(open_table("twin.csv"))


@pytest.mark.parametrize("extension", WRITERS)
def test_each_format_trains_and_scores_as_csv_does(frame, extension, monkeypatch):
    monkeypatch.setattr(statistical, "BLOCK_CELLS", 80)
    name = f"data.{extension}"
    WRITERS[extension](frame, name)
    frame.to_csv("data.csv", index=False)
    assert fingerprint(name) == fingerprint("data.csv")
    gpsserve.train(frame, "y", no_test=True).save("m.grv")
    for options in (["--keep-all"], ["--id", "key", "--where", "x > 0"], ["--where", "x > 99"]):
        expected = run_command("score", "m.grv", "data.csv", *options)
        assert run_command("score", "m.grv", name, *options) == expected
        assert expected.status == 0


@pytest.mark.parametrize("extension", WRITERS)
def test_a_file_with_no_records(frame, extension):
    WRITERS[extension](frame[["x", "y"]][:0], f"data.{extension}")
    assert [(table.names, table.row_count) for table in open_blocks(f"data.{extension}")] == [(["x", "y"], 0)]


@pytest.mark.parametrize("extension", WRITERS)
def test_a_cut_or_misnamed_file_is_refused(frame, extension):
    path = Path(f"data.{extension}")
    WRITERS[extension](frame, str(path))
    whole = path.read_bytes()
    for damaged in (whole[: len(whole) * 3 // 4 + 1], b"x,y\n1,2\n", b""):
        path.write_bytes(damaged)
        for read in (open_table, lambda path: list(open_blocks(path))):
            with pytest.raises(DataError, match="cut short, damaged or not"):
                read(path)


def test_a_fault_in_a_later_block_names_its_row(frame, monkeypatch):
    monkeypatch.setattr(parquet, "BLOCK_CELLS", 1)
    frame.loc[55, "x"] = np.inf
    WRITERS["parquet"](frame, "data.parquet")
    with pytest.raises(DataError, match=r"'x' has 'inf' in row 56 of 'data.parquet'"):
        [table.only(np.arange(2, 8)).numbers([1]) for table in open_blocks("data.parquet")]


def test_the_index_that_pandas_stores_is_no_predictor(frame):
    frame.sort_values("y").to_parquet("data.parquet")
    assert open_table("data.parquet").names == list(frame)


@pytest.mark.parametrize(
    ("extension", "write", "formats"),
    [
        ("xpt", pyreadstat.write_xport, {"day": "MONYY7."}),
        ("sav", pyreadstat.write_sav, {}),
        ("dta", pyreadstat.write_dta, {}),
    ],
)
def test_dates_and_times_are_not_numbers(extension, write, formats):
    moment = dt.datetime(1959, 3, 4, 5, 6, 7)
    columns = {"day": [moment.date(), None], "moment": [moment, None]}
    write(pd.DataFrame(columns), f"d.{extension}", variable_format=formats)
    assert content(open_table(f"d.{extension}")) == {
        "day": ("date", ["1959-03-04", ""]),
        "moment": ("date", ["1959-03-04 05:06:07", ""]),
    }


def test_labelled_codes_are_categories_and_declared_missing_values_are_missing():
    labels = {"region": {1: "North", 2: "South"}, "age": {99: "Refused"}}
    frame = pd.DataFrame({"region": [1.0, 2, 1], "age": [30.0, 99, 41]})
    pyreadstat.write_sav(frame, "d.sav", variable_value_labels=labels, missing_ranges={"age": [99]})
    assert content(open_table("d.sav")) == {
        "region": ("text", ["1", "2", "1"]),
        "age": ("number", "[[30.0, nan, 41.0]]"),
    }


def test_polars_and_arrow_tables_train_and_score_as_pandas_does(frame):
    model = gpsserve.train(frame, "y", no_test=True).select()
    table, polar = pa.Table.from_pandas(frame), pl.from_pandas(frame)
    for data in (
        pa.concat_tables([table[:7], table[7:]]),
        table.to_batches()[0],
        polar,
        polar.with_columns(pl.col("town").cast(pl.Categorical)),
        frame.convert_dtypes(dtype_backend="pyarrow"),
    ):
        assert fingerprint(data) == fingerprint(frame)
        pd.testing.assert_frame_equal(model.score(data), model.score(frame))
    assert fingerprint(polar, polar["y"]) == fingerprint(frame)
    with pytest.raises(DataError, match="LazyFrame"):
        model.score(polar.lazy())


def test_arrow_types():
    columns = {
        "money": [Decimal("1.10"), None, Decimal("0.07")],
        "count": pa.array([1, None, 3], pa.int8()),
        "flag": [True, None, False],
        "nothing": [None] * 3,
        "written": ["1,000", "NA", None],
        "code": pa.array([7, None, 7]).dictionary_encode(),
        "day": [dt.date(2024, 1, 31), None, None],
    }
    assert content(open_table(pa.table(columns))) == {
        "money": ("number", "[[1.1, nan, 0.07]]"),
        "count": ("number", "[[1.0, nan, 3.0]]"),
        "flag": ("text", ["True", "", "False"]),
        "nothing": ("number", "[[nan, nan, nan]]"),
        "written": ("number", "[[1000.0, nan, nan]]"),
        "code": ("text", ["7", "", "7"]),
        "day": ("date", ["2024-01-31", "", ""]),
    }


def test_copied_columns_keep_their_types_from_parquet_to_parquet(frame):
    gpsserve.train(frame, "y", no_test=True).save("m.grv")
    extra = {"id": [2**62 + 1] * 60, "money": [Decimal("1.10")] * 60, "tags": [["a"], None] * 30}
    table = pa.table({**frame.to_dict("list"), **extra})
    pq.write_table(table, "data.parquet", row_group_size=25)
    for output in ("s.parquet", "s.csv", "s.xlsx"):
        assert run_command("score", "m.grv", "data.parquet", "--keep-all", "-o", output).status == 0
    assert pq.read_table("s.parquet").select(list(extra)).to_pydict() == extra
    assert f",{2**62 + 1},1.10," in Path("s.csv").read_text()
