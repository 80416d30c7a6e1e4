import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse

from gpsserve.errors import DataError
from gpsserve.model.values import level_number, level_text
from gpsserve.tables.sources import open_table, vector_table


def column(table, position, read=level_text):
    values, codes = table.labels(position)
    return [read(values[code]) for code in codes]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_a_float_matrix_is_never_copied(dtype, order):
    matrix = np.arange(12, dtype=dtype).reshape((4, 3), order=order)
    for data in (matrix, pd.DataFrame(matrix, copy=False)):
        numbers = open_table(data).numbers([0, 1, 2])
        assert np.shares_memory(numbers, matrix)
        np.testing.assert_array_equal(numbers, matrix.T)
    assert open_table(matrix).names == ["X1", "X2", "X3"]
    np.testing.assert_array_equal(open_table(matrix).numbers([2, 0]), matrix.T[[2, 0]])


@pytest.mark.parametrize(
    "data",
    [
        [[1, None], [3, 4]],
        [["1", np.nan], ["3", "4"]],
        np.ma.masked_equal([[1, -9], [3, 4]], -9),
        np.array([[1, np.nan], [3, 4]], np.float16),
        np.array([[1, np.nan], [3, 4]], ">f8"),
    ],
)
def test_whatever_makes_a_matrix_is_one(data):
    table = open_table(data, matrix_names=["a", "b"])
    assert (table.names, table.kinds([0, 1])) == (["a", "b"], ["number", "number"])
    np.testing.assert_array_equal(table.numbers([0, 1]), [[1, 3], [np.nan, 4]])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (scipy.sparse.eye(3).tocsr(), "3 columns.* 2: 'a', 'b'"),
        (np.zeros(3), "reshape"),
        (np.zeros((2, 2, 2)), r"shape \(2, 2, 2\)"),
        (None, "NoneType"),
        ([[1, 2], [3]], "differ in length"),
        (np.zeros((2, 2), complex), "complex"),
        (np.zeros((2, 3)), "3 columns.* 2: 'a', 'b'"),
        ({"b": [1], "a": [2]}, "Polars frame"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), "named '1'"),
    ],
)
def test_other_data_is_refused(data, message):
    with pytest.raises(DataError, match=message):
        open_table(data, matrix_names=["a", "b"])


def test_an_infinity_or_a_word_is_named():
    with pytest.raises(DataError, match="'X2' has '-inf' in row 3 of the matrix"):
        open_table([[1, 2], [3, 4], [5, -np.inf]]).numbers([1])
    frame = pd.DataFrame({"a": pd.array([1, np.inf], "Float64"), "b": [1, "x"]}, index=["p", "q"])
    for position, value in enumerate(["inf", "x"]):
        with pytest.raises(DataError, match=rf"has '{value}' in row 2 of the frame \(index 'q'\)"):
            open_table(frame).numbers([position])


DAYS = [datetime.date(2024, 1, 2), None, datetime.date(2024, 3, 4)]
COLUMNS = {
    "float": ("number", [0.1, np.nan, 1 / 3]),
    "int": ("number", [1, 2, 3]),
    "Int64": ("number", pd.array([1, None, 3], "Int64")),
    "Float64": ("number", pd.array([0.1, None, 3], "Float64")),
    "arrow double": ("number", pd.array([0.1, None, 3], "double[pyarrow]")),
    "arrow decimal": ("number", pd.array([Decimal("0.1"), None, 2], pd.ArrowDtype(pa.decimal128(5, 2)))),
    "sparse": ("number", pd.arrays.SparseArray([0.0, np.nan, 2.5])),
    "mixed numbers": ("number", np.array([1, "2.5", Decimal("0.1")], object)),
    "spelt numbers": ("number", ["1,000", "NA", " 3"]),
    "nothing": ("number", [None, None, None]),
    "bool": ("text", [True, False, True]),
    "boolean": ("text", pd.array([True, None, False], "boolean")),
    "object bool": ("text", [True, None, False]),
    "string": ("text", pd.array(["None", None, "NA"], "string")),
    "arrow string": ("text", pd.array(["a", None, "b "], pd.ArrowDtype(pa.string()))),
    "arrow dictionary": (
        "text",
        pd.arrays.ArrowExtensionArray(pa.array(["a", None, "a"]).dictionary_encode()),
    ),
    "category": ("text", pd.Categorical(["b", None, "a"], ["a", "b", "unused"])),
    "bins": ("text", pd.cut([1, 2, 9], [0, 5, 10])),
    "intervals": ("text", pd.arrays.IntervalArray.from_breaks([0, 1, 2, 3])),
    "lists": ("text", [[1], [2, 3], None]),
    "datetime": ("date", pd.to_datetime(DAYS)),
    "zoned": ("date", pd.to_datetime(DAYS, utc=True)),
    "dates": ("date", DAYS),
    "arrow dates": ("date", pd.array(DAYS, pd.ArrowDtype(pa.date32()))),
    "months": ("date", pd.to_datetime(DAYS).to_period("M")),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_frame_reads_as_the_file_written_from_it(tmp_path, name):
    kind, values = COLUMNS[name]
    frame = pd.DataFrame({7: [1.5, 2, 3], name: values}).set_axis([5, 5, 0])
    before = frame.copy()
    frame.to_csv(tmp_path / "data.csv")
    ours, written = open_table(frame), open_table(tmp_path / "data.csv")
    assert ours.names == written.names == ["7", name]
    assert ours.kinds([0, 1]) == written.kinds([0, 1]) == ["number", kind]
    if kind == "number":
        np.testing.assert_array_equal(ours.numbers([1, 0]), written.numbers([1, 0]))
    read = level_number if kind == "number" else level_text
    np.testing.assert_equal(column(ours, 1, read), column(written, 1, read))
    pd.testing.assert_frame_equal(frame, before)


def test_a_categorical_of_numbers_is_text_but_can_be_scored_as_numbers():
    table = open_table(pd.DataFrame({"a": pd.Categorical([20, None, 3])}))
    assert table.kinds([0]) == ["text"]
    assert column(table, 0) == ["20", "", "3"]
    np.testing.assert_array_equal(table.numbers([0]), [[20, np.nan, 3]])


def test_levels_keep_their_digits():
    long_codes = pd.array([2**60 + 1, None], "Int64")
    table = open_table(pd.DataFrame({"a": np.float32([0.1, 2]), "b": [2**60, 2**60 + 1], "c": long_codes}))
    assert column(table, 0) == ["0.1", "2"]
    assert column(table, 1) == [str(2**60), str(2**60 + 1)]
    assert column(table, 2) == [str(2**60 + 1), ""]


@pytest.mark.parametrize(
    ("values", "name", "kind", "labels"),
    [
        ([1, 0], "y", "number", ["1", "0"]),
        (np.array([[0.5], [np.nan]]), "y", "number", ["0.5", ""]),
        (["a", np.nan], "y", "text", ["a", ""]),
        (np.array([True, False]), "y", "text", ["True", "False"]),
        (pd.Series([1.0, 2], name="price", index=[9, 3]), "price", "number", ["1", "2"]),
        (pd.Series(["a", "b"], name=0), "y", "text", ["a", "b"]),
        (pd.Categorical([1, 2]), "y", "text", ["1", "2"]),
        (pd.DataFrame({"price": [1, 2]}), "price", "number", ["1", "2"]),
    ],
)
def test_vectors(values, name, kind, labels):
    table = vector_table(values, "y")
    assert (table.names, table.kinds([0]), column(table, 0)) == ([name], [kind], labels)


@pytest.mark.parametrize("values", [3, np.zeros((2, 2))])
def test_other_shapes_are_no_vector(values):
    with pytest.raises(DataError, match="'y' must be"):
        vector_table(values, "y")
