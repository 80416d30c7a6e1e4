import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from gpsserve.errors import DataError
from gpsserve.model.missing_codes import missing_codes
from gpsserve.tables.coded import without_codes
from gpsserve.tables.hidden_rows import hiding
from gpsserve.tables.sources import open_table, vector_table

FORMATS = ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"]


def untidy(dtype):
    """With duplicates, stored zeros and unsorted indices."""
    values = np.array([3, 1, 2, 0, 1, 1, 5], dtype)
    return sparse.csr_array((values, [3, 0, 3, 1, 2, 2, 0], [0, 3, 3, 7]), shape=(3, 5))


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.float32, np.float64, np.longdouble])
@pytest.mark.parametrize("kind", [f"{name}_{kind}" for name in FORMATS for kind in ("array", "matrix")])
def test_any_sparse_matrix_reads_as_its_dense_twin(kind, dtype):
    matrix = getattr(sparse, kind)(untidy(dtype))
    dense, before = matrix.toarray().astype(float), pickle.dumps(matrix)
    table = open_table(matrix)
    assert table.names == ["X1", "X2", "X3", "X4", "X5"]
    for positions in (range(5), np.array([3, 0, 2]), []):
        found = table.sparse_numbers(positions)
        assert isinstance(found, sparse.csr_array) and found.has_canonical_format
        assert found.dtype == (np.float32 if dtype == np.float32 else np.float64)
        np.testing.assert_array_equal(found.toarray(), dense[:, positions])
        np.testing.assert_array_equal(table.numbers(positions), dense[:, positions].T)
        assert table.kinds(positions) == ["number"] * len(positions)
    values, codes = table.labels(0)
    assert [float(values[code]) for code in codes] == dense[:, 0].tolist()
    if kind.startswith(("csr", "csc", "coo")):
        assert pickle.dumps(matrix) == before


def test_a_tidy_matrix_is_not_copied():
    matrix = sparse.csr_matrix(np.eye(4))
    found = open_table(matrix).sparse_numbers(range(4))
    assert np.shares_memory(found.data, matrix.data) and np.shares_memory(found.indices, matrix.indices)


def test_an_infinity_is_named_only_in_a_column_that_is_read():
    table = open_table(sparse.csr_array([[0, 0, 0], [1, 0, 0], [0, np.nan, -np.inf]]))
    assert np.isnan(table.sparse_numbers([1]).data).all()
    for read in (table.sparse_numbers, table.numbers):
        with pytest.raises(DataError, match="'X3' has '-inf' in row 3 of the matrix"):
            read([2, 0])


def test_wrappers_pass_the_matrix_on():
    matrix = sparse.csr_array([[-9.0, 0], [0, 2]])
    table = hiding(without_codes(open_table(matrix), missing_codes(["-9"])), np.array([False, True]))
    np.testing.assert_array_equal(table.sparse_numbers(range(2)).toarray(), [[np.nan, 0], [0, 2]])
    assert matrix[0, 0] == -9
    assert without_codes(open_table(np.eye(2)), missing_codes(["0"])).sparse_numbers([0]) is None
    with pytest.raises(DataError, match="0 is a missing code"):
        without_codes(open_table(matrix), missing_codes(["0"])).sparse_numbers([0])


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (sparse.csr_array([[1j]]), "complex"),
        (sparse.coo_array(np.ones(3)), "a row for each record"),
        (sparse.coo_array((2, 2**40)), "the limit is 2,000,000"),
    ],
)
def test_other_sparse_data_is_refused(matrix, message):
    with pytest.raises(DataError, match=message):
        open_table(matrix)


def test_a_sparse_column_can_be_a_target():
    assert vector_table(sparse.csr_array([[0.0], [2]]), "y").numbers([0]).tolist() == [[0, 2]]


@pytest.mark.parametrize("form", ["frame", "a.csv", "a.parquet"])
def test_every_table_takes_positions_as_an_array(form, tmp_path):
    frame = pd.DataFrame({"a": [1.0, 2], "b": ["x", "y"], "c": ["3", "4"]})
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    table = open_table(frame if form == "frame" else tmp_path / form)
    for each in (table, hiding(table, np.array([False, True]))):
        assert each.kinds(np.arange(3)) == each.kinds(range(3)) == each.kinds([0, 1, 2])
        assert each.numbers(np.array([2, 0]))[:, 0].tolist() == [3, 1]
        assert each.sparse_numbers(np.array([0])) is None
