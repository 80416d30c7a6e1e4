import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from gpsserve.errors import DataError, OptionError
from gpsserve.model.names import NumberedNames
from gpsserve.tables.data_files import open_blocks
from gpsserve.tables.sources import open_table
from gpsserve.tables.svmlight import blocks

MATRIX_NAMES = NumberedNames("X", range(1, 5))


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def svmlight(text, **options):
    Path("a.svm").write_bytes(text.encode())
    return open_table("a.svm", **options)


def by_name(table):
    return {name: table.numbers([at])[0].tolist() for at, name in enumerate(table.names)}


@pytest.mark.parametrize("zero_based", [True, False])
@pytest.mark.parametrize("name", ["a.svmlight", "a.SVM", "a.libsvm.gz"])
def test_an_svmlight_file_reads_as_in_scikit_learn(name, zero_based, monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_CHARACTERS", 500)
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(200, 30)) * (rng.random((200, 30)) < 0.1)
    dump_svmlight_file(
        dense,
        rng.normal(size=200),
        "plain",
        zero_based=zero_based,
        comment="a: b",
        query_id=np.arange(200) // 7,
    )
    Path(name).write_bytes((gzip.compress if name.endswith("gz") else bytes)(Path("plain").read_bytes()))
    matrix, labels, queries = load_svmlight_file("plain", query_id=True)
    table = open_table(name)
    assert table.names == [*(f"F{n + (not zero_based)}" for n in range(30)), "label", "qid"]
    assert list(table.not_predictors) == [30, 31]
    np.testing.assert_array_equal(table.sparse_numbers(range(30)).toarray(), matrix.toarray())
    np.testing.assert_array_equal(table.numbers([31, 2, 30]), [queries, matrix.toarray()[:, 2], labels])
    parts = [part.sparse_numbers(range(30)) for part in open_blocks(name, matrix_names=table.names)]
    assert len(parts) > 10 and (sparse.vstack(parts) != matrix).nnz == 0
    assert table.place(199) == f"line 204 of '{name}'"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff+1 1:0.5 3:2\r\n-1\r\n0 2:-100\r\n",
        "# a note\n\n  1\t3:2   1:.5 # why: so\n-1 #\n\n0.0 002:-1E2 3:0",
        "1 1:+0.5 3:2. \r-1 \r0 2:-100 \r",
    ],
)
def test_an_untidy_svmlight_file_reads_as_a_clean_one(text):
    assert by_name(svmlight(text)) == {
        "F1": [0.5, 0, 0],
        "F2": [0, 0, -100],
        "F3": [2, 0, 0],
        "label": [1, -1, 0],
    }


def test_labels_and_values_can_be_missing():
    found = by_name(svmlight("1:nan 2:1\nNA 1:2 2:NA\n3\n"))
    np.testing.assert_equal(found, {"F1": [np.nan, 2, 0], "F2": [1, np.nan, 0], "label": [np.nan, np.nan, 3]})


@pytest.mark.parametrize("text", ["", "\n", "# nothing\n"])
def test_an_svmlight_file_can_be_empty(text):
    assert svmlight(text).row_count == 0


@pytest.mark.parametrize(
    ("line", "word", "message"),
    [
        ("1,2 1:1", "1,2", "not one finite number"),
        ("inf 1:1", "inf", "not one finite number"),
        ("1 1:1 7", "7", "no INDEX:VALUE"),
        ("1 1:1,5", "1:1,5", "not a finite number"),
        ("1 1:", "1:", "not a finite number"),
        ("1 1:2:3", "1:2:3", "not a finite number"),
        ("1 1:1e999", "1:1e999", "not a finite number"),
        ("1 -1:1", "-1:1", "whole number"),
        ("1 :1", ":1", "whole number"),
        ("1 0x10:1", "0x10:1", "whole number"),
        ("1 cost:2", "cost:2", "whole number"),
        ("1 99999999999999999999:1", "99999999999999999999:1", "limit of 2,000,000"),
        ("1 2:1 1:1 2:3", "2:3", "index already"),
        ("1 qid:1 qid:2", "qid:2", "qid already"),
    ],
)
def test_a_fault_in_an_svmlight_file_is_named(line, word, message):
    with pytest.raises(DataError, match=f"'{word}' in line 4 of 'a.svm', .*{message}"):
        svmlight(f"# note\n1 1:1\n\n{line}\n")


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("line", ["1 2:7", "1 0:5 2:7", "1 2:7 9:5", "1 0:5 1:5 2:7 3:5 4:5"])
def test_an_index_is_the_same_column_in_any_two_files(first, line):
    trained = svmlight(f"1 {first}:1 3:1\n").names[:-1]
    table = svmlight(f"{line}\n0 3:2\n", matrix_names=trained)
    found = by_name(table)
    assert list(found) == [*trained, "label", "qid"]
    assert (found["F2"], found["F3"][1]) == ([7, 0], 2)
    assert bool(table.notes) == (first == 1 and " 0:" in line)


@pytest.mark.parametrize("trained", [MATRIX_NAMES, list(MATRIX_NAMES)])
def test_a_model_of_a_matrix_never_guesses_where_indices_start(trained, monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_CHARACTERS", 10)
    unclear = "1 2:7\n" * 9
    assert by_name(svmlight(unclear + "1 0:1", matrix_names=trained))["X3"][0] == 7
    assert by_name(svmlight(unclear, matrix_names=trained, first_index=0))["X3"][0] == 7
    assert by_name(svmlight(unclear, matrix_names=trained, first_index="1"))["X2"][0] == 7
    with pytest.raises(DataError, match="Give --first-index 0"):
        svmlight(unclear + "1 4:1", matrix_names=trained)
    assert by_name(svmlight("1 0:1 3:2 4:3", matrix_names=trained))["X4"] == [2]


def test_the_first_index_can_be_given():
    assert svmlight("1 2:7", first_index=0).names == ["F0", "F1", "F2", "label"]
    assert by_name(svmlight("1 0:7", first_index=0, matrix_names=NumberedNames("F", range(1, 3))))["F1"] == [
        7
    ]
    with pytest.raises(DataError, match="index 0 in line 1"):
        svmlight("1 0:7", first_index=1)
    with pytest.raises(OptionError, match="must be 0 or 1"):
        svmlight("1 0:7", first_index=2)
    with pytest.raises(OptionError, match="is for an svmlight file"):
        open_table("a.csv", first_index=0)


def save_with(matrix, **arrays):
    sparse.save_npz("matrix.npz", matrix)
    with np.load("matrix.npz") as saved:
        np.savez("a.npz", **{**saved, **arrays})
    return "a.npz"


@pytest.mark.parametrize("kind", ["csr_array", "csc_matrix", "coo_array", "bsr_array", "dia_matrix"])
def test_an_npz_file_has_its_matrix_and_then_its_other_arrays(kind):
    matrix = getattr(sparse, kind)(np.array([[0, 1, 0], [2, 0, 3]], np.int16))
    table = open_table(
        save_with(matrix, y=np.array([[0.5], [2]], ">f2"), id=["007", "008"], good=[True, False])
    )
    assert table.names == ["X1", "X2", "X3", "y", "id", "good"]
    assert table.kinds(range(6)) == ["number"] * 5 + ["text"]
    assert table.sparse_numbers([3, 0, 2]).toarray().tolist() == [[0.5, 0, 0], [2, 2, 3]]
    assert table.only(np.array([0])).copied(4).to_pylist() == ["007"]
    assert open_table("matrix.npz", matrix_names=table.names).names == ["X1", "X2", "X3"]
    with pytest.raises(DataError, match=r"no column 'y'.*numpy\.savez"):
        open_table("matrix.npz").columns.require(["y"])


class Trap:
    def __reduce__(self):
        return Path("sprung").touch, ()


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"y": np.array([Trap(), 1], object)}, "'y' in 'a.npz' is damaged or holds Python objects"),
        ({"data": np.array([Trap(), 1], object)}, "damaged"),
        ({"y": np.ones(3)}, "for each of the 2 rows"),
        ({"X1": np.ones(2)}, "More than one column is named 'X1'"),
        ({"indices": [0, 10**6]}, "damaged"),
        ({"indptr": [0, 10**6, 0]}, "damaged"),
        ({"shape": [2, 2**40]}, "the limit is 2,000,000"),
        ({"format": "dense"}, "damaged"),
        ({"data": [1j, 2]}, "complex"),
        ({"data": ["a", "b"]}, "damaged|Give real"),
    ],
)
def test_a_faulty_npz_file_is_refused(arrays, message):
    with pytest.raises(DataError, match=message):
        open_table(save_with(sparse.csr_array(np.eye(2)), **arrays))
    assert not Path("sprung").exists()


def test_other_files_named_npz_are_refused():
    np.savez("dense.npz", np.eye(2))
    with pytest.raises(DataError, match="no sparse matrix"):
        open_table("dense.npz")
    whole = Path(save_with(sparse.csr_array(np.eye(2)))).read_bytes()
    for content in (b"", pickle.dumps(Trap()), whole[:-30], whole[:100] + bytes(60) + whole[160:]):
        Path("a.npz").write_bytes(content)
        with pytest.raises(DataError, match="damaged"):
            open_table("a.npz")
    assert not Path("sprung").exists()
