import csv
import gzip
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from gpsserve.errors import DataError, OptionError
from gpsserve.tables.data_files import open_blocks
from gpsserve.tables.delimited import blocks
from gpsserve.tables.sources import open_table
from tests.support.data import boston

CLEAN = "id,price,rate,town\n007,1250,0.5,None\n008,800,,Köln\n009,-3,6.575,NA\n010,2,1.25,Rome\n"
EUROPEAN = "id;price;rate;town\n007;1.250;0,5;None\n008;800 €;;Köln\n009;-3;6,575;NA\n010;2;1,25;Rome\n"
LINES = CLEAN.splitlines()


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table(tmp_path / name, **options)

    return read


def column(table, position):
    values, codes = table.labels(position)
    return [values[code] for code in codes]


def assert_clean(table):
    assert table.names == ["id", "price", "rate", "town"]
    assert table.kinds(range(4)) == ["number", "number", "number", "text"]
    np.testing.assert_array_equal(table.numbers([1, 2]), [[1250, 800, -3, 2], [0.5, np.nan, 6.575, 1.25]])
    assert [value.strip() for value in column(table, 0)] == ["007", "008", "009", "010"]
    assert [value.strip() for value in column(table, 3)] == ["None", "Köln", "NA", "Rome"]


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "decimal commas under a title": "Prices, by town\n" + EUROPEAN,
    "spaced thousands": EUROPEAN.replace("1.250", "1\u202f250"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "title": "House prices\n\n" + CLEAN,
    "padded title": "House prices,,,\n,,,\n" + CLEAN,
    "export details": "Exported,2024-01-02\nBy,someone\nRows,4\n" + CLEAN,
    "padded export details": "Exported,2024-01-02,,\n" + CLEAN,
    "declared separator": "sep=;\n" + EUROPEAN,
    "empty rows": CLEAN.replace("None\n", "None\n\n  \n,,,\n") + "\n\n",
    "bare separators": CLEAN + ",,,\n , ,,\n",
    "spaces": CLEAN.replace(",", " , "),
    "all quoted": "\n".join('"' + line.replace(",", '","') + '"' for line in LINES),
    "spaces before quotes": "\n".join('"' + line.replace(",", '", "') + '"' for line in LINES),
    "money": CLEAN.replace("1250", '"$1,250"').replace("800", "$800").replace("-3", "(3)"),
    "separator ends each line": CLEAN.replace("\n", ",\n"),
    "separator ends the header": CLEAN.replace("\n", ",\n", 1),
    "separator ends the records": LINES[0] + "\n" + ",\n".join(LINES[1:]) + ",\n",
    "row names": "\n".join(f"{number or ''},{line}" for number, line in enumerate(LINES)),
    **{word: CLEAN.replace(",,", f",{word},") for word in ("NA", "n/a", "NaN", "NULL", "#N/A", ".", ".B")},
}


@pytest.mark.parametrize("form", FORMS)
def test_everyday_forms_read_as_the_clean_file(read, form):
    assert_clean(read(FORMS[form]))


def test_gzip_and_named_encodings(read):
    assert_clean(read(gzip.compress(CLEAN.encode()), "data.CSV.GZ"))
    for encoding in ("cp1252", "utf-16"):
        assert_clean(read(EUROPEAN.encode(encoding), encoding=encoding))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header in"),
        ("\n ,\n", "no header in"),
        (CLEAN.encode("cp1252"), "not UTF-8 text.*--encoding"),
        (CLEAN.encode("utf-16"), "--encoding"),
        ("a,b\n1,2\n".encode("utf-16-le"), "--encoding"),
        ("Title\n\n" + CLEAN + "1,2\n", "2 fields in line 8 .* header in line 3 has 4"),
        (CLEAN.replace("1250", "1,250"), "5 fields in line 2 .* Put quotes"),
        ("a,b,c\n1,2,3,4\n5,6,7,8\n", "4 fields in line 2 "),
        ("a,b, a\n1,2,3\n", "named 'a' in line 1 "),
        (CLEAN.replace("Köln", '"Köln'), "starts in line 3 .* not closed"),
        (CLEAN.replace("Köln", '"Köln').replace("Rome", '"Rome"'), "starts in line 3 "),
        (CLEAN + ",2049,,Total\n", "totals row in line 6 "),
        ("a,b,c\nx,1,2\n,,\nNotes,,\nSource: the ledger,,\n", "note below the table in line 4 "),
        ("a,b\n" + "1,2\n" * 9 + "9,18\n", "totals row in line 11 "),
        ("n,a\n" + "x,2\n" * 999 + "Grand total,1998\n", "totals row in line 1001 "),
        ("n,a\nTotal,6\n" + "x,2\n" * 3, "totals row in line 2 "),
        ("n,a\nGrand total,1998\n" + "x,2\n" * 999, "totals row in line 2 "),
        ("a,b,\n" + "1,2,\n" * 150 + "1,000,2\n", "Field 3 has '2' in line 152 "),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_its_cause(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


def test_a_record_named_total_is_a_record(read):
    assert read("firm,sales\nTotal,4\n" + "Eni,3\n" * 300).row_count == 301
    assert read("firm,sales,staff\nShell,5000,9000\n" + "Eni,3,2\n" * 300).row_count == 301
    assert read("firm,sales\nShell,5\nEni,3\nTotal,4\n").row_count == 3
    assert read("firm,sales,fines\n" + "Eni,3,0\n" * 300 + "Eni,3,1\n" * 3 + "Total,4,9\n").row_count == 304


def test_files_that_cannot_be_opened(read, tmp_path):
    for path, message in [(tmp_path / "absent.csv", "no file"), (tmp_path, "Cannot read")]:
        with pytest.raises(DataError, match=message):
            open_table(path)
    with pytest.raises(DataError, match="cut short"):
        read(gzip.compress(CLEAN.encode())[:-12], "data.csv.gz")
    with pytest.raises(DataError, match="not a workbook"):
        read(CLEAN, "data.xlsx")
    for options in ({"encoding": "klingon"}, {"encoding": "hex"}, {"decimal": "dot"}):
        with pytest.raises(OptionError, match=f"--{next(iter(options))}"):
            read(CLEAN, **options)


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [("a;b\n1.000;2\n", 1, 1000), ("a\tb\n1,250\t2\n", 1250, 1.25), ("a;tags\n6.575;3,4\n", 6.575, 6575)],
)
def test_a_mark_that_could_mean_two_things_needs_the_option(read, content, point, comma):
    with pytest.raises(DataError, match=r"Column 'a' .* line 2 .*--decimal"):
        read(content).numbers([0])
    assert read(content, decimal="point").numbers([0]) == point
    assert read(content, decimal="comma").numbers([0]) == comma


def test_decimal_commas_beside_commas_are_never_guessed(read):
    content = 'a,b\n"1,250",1\n"12,5",2\n"0,25",3\n'
    assert read(content).kinds([0]) == ["number"]
    with pytest.raises(DataError, match=r"'12,5' in line 3 .*--decimal comma"):
        read(content).numbers([0])
    assert read(content, decimal="comma").numbers([0]).tolist() == [[1.25, 12.5, 0.25]]


def test_small_shapes(read):
    header_only = read("a,b\n")
    assert header_only.kinds([0, 1]) == ["number", "number"]
    assert header_only.numbers([0, 1]).shape == (2, 0)
    assert column(header_only, 0) == []
    np.testing.assert_array_equal(read('a\n1\n""\n\n3\n').numbers([0]), [[1, np.nan, 3]])
    assert read("0,1\n5,6\n7,8\n").names == ["0", "1"]
    assert read(",x\n0,5\n1,6\n").names == ["x"]
    assert read("a,,c\n1,2,3\n").names == ["a", "(column 2)", "c"]
    assert read("a,b\n1,\n2,\n").kinds([1]) == ["number"]


@pytest.mark.parametrize("seed", range(40))
def test_whatever_the_csv_module_writes_reads_back_with_its_lines(tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", int(rng.integers(1, 200)))
    separator = ",;\t|"[seed % 4]
    pieces = ["a", "é", "12", "x y", "", "", separator, *(['"', "\n"] if seed % 3 else [])]
    rows = [[f"r{i}", *("".join(rng.choice(pieces, 2)) for _ in range(3))] for i in range(160)]
    text, lines = io.StringIO(), []
    quoting = csv.QUOTE_ALL if seed % 5 == 0 else csv.QUOTE_MINIMAL
    writer = csv.writer(text, delimiter=separator, lineterminator="\n", quoting=quoting)
    writer.writerow("abcd")
    for row in rows:
        text.write("\n" * (rng.random() < 0.05))
        lines.append(text.getvalue().count("\n") + 1)
        writer.writerow(row)
    path = tmp_path / "data.csv"
    path.write_text(text.getvalue(), encoding="utf-8")
    for tables in ([open_table(path)], list(open_blocks(path))):
        found = [list(row) for t in tables for row in zip(*(column(t, i) for i in range(4)), strict=True)]
        assert found == rows
        assert [int(t.place(row).split()[1]) for t in tables for row in range(t.row_count)] == lines


def test_the_first_fault_of_a_long_file_is_the_one_named(read, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 100)
    table = read("a,b\n" + "1,2\n" * 300 + "1,oops\n" + "1,2\n" * 300 + "inf,later\n")
    with pytest.raises(DataError, match="Column 'b' has 'oops' in line 302 "):
        table.numbers([0, 1])
    with pytest.raises(DataError, match="Column 'b' has 'oops' in line 302 "):
        table.kinds([0, 1])


def test_a_wide_file_reads_exactly(read):
    matrix = np.random.default_rng(0).normal(size=(4, 20_000))
    rows = [[f"x{i}" for i in range(20_000)], *matrix.tolist()]
    table = read("\n".join(",".join(map(str, row)) for row in rows))
    assert set(table.kinds(range(20_000))) == {"number"}
    np.testing.assert_array_equal(table.numbers(range(20_000)), matrix.T)


def test_reading_a_file_does_not_load_pandas(tmp_path):
    (tmp_path / "data.csv").write_text(EUROPEAN, encoding="utf-8")
    code = (
        "import sys; from gpsserve.tables.sources import open_table; t = open_table('data.csv');"
        "t.kinds(range(4)); t.numbers([1]); t.number_labels(2); sys.exit('pandas' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.parametrize("rows", [30, 506])
def test_a_row_of_averages_is_refused_but_a_level_called_average_is_not(rows, tmp_path):
    data = boston()[:rows].assign(town=[f"town {number % 40}" for number in range(rows)])
    pd.concat([data, data.mean(numeric_only=True).round(3).to_frame().T.assign(town="Average")]).to_csv(
        tmp_path / "means.csv", index=False
    )
    with pytest.raises(DataError, match=f"row of averages in line {rows + 2}"):
        open_table(tmp_path / "means.csv")
    data.assign(quality=["Good"] * (rows - 1) + ["Average"]).to_csv(tmp_path / "graded.csv", index=False)
    assert open_table(tmp_path / "graded.csv").row_count == rows
