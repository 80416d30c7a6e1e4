"""Listing a folder's files, and cutting a file into pieces that read as the whole does."""

import gzip

import numpy as np
import pandas as pd
import pytest

from gpsserve import DataError
from gpsserve.tables.folders import pieces, text_pieces
from gpsserve.tables.folders.listing import data_files
from gpsserve.tables.sources import open_table


def read_pieces(path, **reading):
    heading, bundles = pieces.survey(path, reading)
    return [piece.read(heading.names) for bundle in bundles for piece in bundle]


def cells(tables):
    """Give each record's place and values."""
    return [
        (table.place(row), *values)
        for table in tables
        for row, values in enumerate(
            zip(*(table.copied(at).to_pylist() for at in range(len(table.names))), strict=True)
        )
    ]


@pytest.mark.parametrize("seed", range(12))
def test_text_is_cut_only_between_records(tmp_path, monkeypatch, seed):
    rng, end, separator = np.random.default_rng(seed), ["\n", "\r\n", "\r"][seed % 3], ",;\t|"[seed % 4]
    texts = [
        "é",
        '5" nail',
        f'"a{separator}b"',
        f'"two{end}lines"',
        f'"say ""{end}{end}"""',
        '""',
        "",
        "plain",
    ]
    lines = [
        separator.join([str(row), *rng.choice(texts, 2)]) + end * rng.choice([1, 1, 1, 2])
        for row in range(400)
    ]
    text = f"Title{end}{end}{separator.join(['id', 'a', 'b'])}{end}{''.join(lines)}"
    encoding, path = (
        ["utf-8", "cp1252", "utf-8-sig"][seed // 4],
        tmp_path / ("a.csv" if seed % 5 else "a.csv.gz"),
    )
    path.write_bytes((bytes if seed % 5 else gzip.compress)(text.encode(encoding)))
    monkeypatch.setattr(pieces, "CELLS_A_PIECE", int(rng.integers(50, 200)))
    tables = read_pieces(path, encoding=encoding)
    assert len(tables) > 4
    assert cells(tables) == cells([open_table(path, encoding=encoding)])
    assert [record[1] for record in cells(tables)] == [str(row) for row in range(400)]


@pytest.mark.parametrize("group", [7, 100, 1000])
def test_parquet_is_cut_within_and_between_row_groups(tmp_path, monkeypatch, group):
    frame = (
        pd.DataFrame(np.arange(10_000).reshape(1000, 10))
        .add_prefix("x.")
        .assign(x=pd.Categorical(["a", "b"] * 500))
    )
    frame.set_axis(np.arange(1000) ** 2).to_parquet(path := tmp_path / "a.parquet", row_group_size=group)
    monkeypatch.setattr(pieces, "CELLS_A_PIECE", 700)
    tables = read_pieces(path)
    assert max(table.row_count for table in tables) < 100
    assert cells(tables) == cells([open_table(path)])


@pytest.mark.parametrize(
    ("last", "message"), [("1,2,3", "3 fields in line 1002"), ("Total,1000", "totals row in line 1002")]
)
def test_a_fault_in_a_later_piece_has_its_line(tmp_path, monkeypatch, last, message):
    (tmp_path / "a.csv").write_text("name,x\n" + "n,1\n" * 1000 + last)
    monkeypatch.setattr(pieces, "CELLS_A_PIECE", 490)
    monkeypatch.setattr("gpsserve.tables.delimited.blocks.BLOCK_CHARACTERS", 100)
    with pytest.raises(DataError, match=message):
        read_pieces(tmp_path)


def test_utf_16_is_read_whole_and_a_long_gzip_file_is_refused(tmp_path, monkeypatch):
    text = "x,y\n" + "1,2\n" * 1000
    (tmp_path / "a.csv").write_text(text, "utf-16")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(text.encode()))
    monkeypatch.setattr(pieces, "CELLS_A_PIECE", 100)
    monkeypatch.setattr(text_pieces, "MOST_GZIP_PIECES", 4)
    assert [table.row_count for table in read_pieces(tmp_path / "a.csv", encoding="utf-16")] == [1000]
    with pytest.raises(DataError, match="Decompress it"):
        read_pieces(tmp_path / "a.csv.gz")


def test_hive_keys_are_columns(tmp_path):
    for key in ("a%2Fb", "__HIVE_DEFAULT_PARTITION__"):
        (folder := tmp_path / "year=2024" / f"_shop={key}").mkdir(parents=True)
        (folder / "000000_0").write_text("x,YEAR\n1,2023\n")
    tables = read_pieces(tmp_path)
    assert list(tables[0].names) == ["x", "YEAR", "_shop"]
    assert [record[1:] for record in cells(tables)] == [("1", "2023", ""), ("1", "2023", "a/b")]


def test_names_that_differ_only_in_case_within_a_file_stay_apart(tmp_path):
    (tmp_path / "1.csv").write_text("a,A,b\n1,2,3\n")
    (tmp_path / "2.csv").write_text("B,a\n4,5\n")
    _, second = read_pieces(tmp_path)
    assert second.numbers([0, 2]).ravel().tolist() == [5, 4]
    with pytest.raises(DataError, match="no column 'A'"):
        second.numbers([1])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("_SUCCESS", "no data file in the folder"),
        ("header.csv", "only column names"),
        ("_delta_log", "Delta Lake table"),
        ("schema.json", "'.*schema.json' is a JSON file"),
        ("a.svm", "neither from a folder nor on a cluster"),
        ("a.parquet", "cut short, damaged"),
    ],
)
def test_a_folder_that_cannot_be_read_says_why(tmp_path, name, message):
    (tmp_path / name).write_text("x,y\n")
    with pytest.raises(DataError, match=message):
        read_pieces(tmp_path)


def test_a_link_in_a_circle_and_a_file_that_changes(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    [[piece]] = pieces.survey(tmp_path, {}).bundles
    (tmp_path / "a.csv").write_text("x,y\n1,2\n3,4\n")
    with pytest.raises(DataError, match="must not change during a run"):
        piece.read(["x", "y"])
    (tmp_path / "again").symlink_to(tmp_path)
    with pytest.raises(DataError, match="a second time"):
        data_files(tmp_path)
