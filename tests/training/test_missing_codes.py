"""Data with missing codes gives the model and the scores of the same data with blanks."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gpsserve
from gpsserve import DataError, OptionError
from tests.support.command import run_command

CODES = "-999,?,Unknown"
ROWS = 300


def twins(binary=False):
    """Give a frame with blanks, and the same with codes."""
    rng = np.random.default_rng(0)
    blank = pd.DataFrame(
        {
            "amount": rng.exponential(size=ROWS).round(3),
            "age": rng.integers(18, 90, ROWS).astype(float),
            "region": rng.choice(["north", "south", "west"], ROWS),
            "grade": rng.choice([1.0, 2.0, 5.0], ROWS),
            "note": rng.choice(["a", "b"], ROWS),
        }
    )
    y = blank.amount + blank.age / 30 + (blank.region == "west") + blank.grade + rng.normal(size=ROWS)
    blank["y"] = np.where(y > 6, "yes", "no") if binary else y.round(3)
    coded = blank.copy()
    gaps = {
        "amount": ([-999.0], 0.15),
        "age": (["?", "-999.00", " UNKNOWN"], 0.1),
        "region": (["Unknown", "unknown ", "?", "-999"], 0.1),
        "grade": (["-999.0", "?"], 0.1),
        "note": (["-999"], 0.6),  # more numbers than words, and still a category
        "y": (["?", "-999"], 0.05),
    }
    for name, (codes, share) in gaps.items():
        gone = rng.random(ROWS) < share
        blank[name] = blank[name].mask(gone)
        if isinstance(codes[0], str):
            coded[name] = coded[name].astype(str)
        coded[name] = coded[name].mask(gone, rng.choice(codes, ROWS))
    return blank, coded


def as_source(frame, form, path):
    if form == "csv":
        frame.to_csv(path := path.with_suffix(".csv"), index=False)
        return path
    return pa.Table.from_pandas(frame) if form == "arrow" else frame


def assert_same_model(coded, blank):
    assert coded.size > 0
    assert (coded.coefficients, coded.constant) == (blank.coefficients, blank.constant)
    assert coded.metrics == blank.metrics


@pytest.mark.parametrize("form", ["frame", "csv", "arrow"])
@pytest.mark.parametrize(
    "binary, options",
    [(False, {}), (True, {"cap": 5}), (False, {"missing": "drop"}), (False, {"where": "age < 70"})],
)
def test_codes_are_blanks(tmp_path, form, binary, options):
    blank, coded = (as_source(f, form, tmp_path / name) for f, name in zip(twins(binary), "ab", strict=True))
    options = {"categorical": "grade", "elasticity": 2, "folds": 3, "points": 20, **options}
    expected = gpsserve.train(blank, "y", **options).select()
    gpsserve.train(coded, "y", missing_code=CODES, **options).save(tmp_path / "coded.grv")
    model = gpsserve.load(tmp_path / "coded.grv").select()
    assert_same_model(model, expected)
    for data in (coded, blank):
        pd.testing.assert_frame_equal(model.score(data), expected.score(blank), check_exact=True)
    assert model.fingerprint != expected.fingerprint


def test_a_test_file_has_codes_too():
    blank, coded = twins()
    expected = gpsserve.train(blank[:200], "y", test_file=blank[200:]).select()
    model = gpsserve.train(coded[:200], "y", test_file=coded[200:], missing_code=CODES).select()
    assert_same_model(model, expected)


def test_the_commands_count_codes_as_blanks(tmp_path):
    said = []
    for frame, options in zip(
        twins(), [[], ["--missing-code", "-999", "--missing-code", "?,Unknown"]], strict=True
    ):
        data, grove = as_source(frame, "csv", tmp_path / "data"), tmp_path / "data.grv"
        assert run_command("train", data, "--target", "y", "-o", grove, *options).status == 0
        shown = run_command("show", grove).out.splitlines()
        lines = [line.split() for line in shown if not line.startswith(("Missing codes", "Fingerprint"))]
        said.append((lines, run_command("score", grove, data, "--where", "age > 20")))
    assert said[0] == said[1]
    assert "Filled" in said[1][1].err


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_decimal_code_in_a_matrix_and_a_vector(dtype):
    blank = np.random.default_rng(0).normal(size=(100, 3)).astype(dtype)
    blank[:, 2] += blank[:, 0]
    blank[::7, 0] = blank[::11, 2] = np.nan
    coded = np.nan_to_num(blank, nan=-99.9)
    coded.flags.writeable = False
    model = gpsserve.train(coded[:, :2], coded[:, 2], missing_code=-99.9).select()
    assert_same_model(model, gpsserve.train(blank[:, :2], blank[:, 2]).select())
    np.testing.assert_array_equal(model.predict(coded[:, :2].astype(float)), model.predict(blank[:, :2]))


def test_a_round_number_near_a_code_is_not_missing():
    x = np.array([1e8, 2e8, 3e8] * 10, np.float32)[:, None]
    model = gpsserve.train(x, x[:, 0] / 1e8 + np.arange(30) / 99, missing_code=99999999).select()
    assert model.predict(x[:1]) < model.predict(x[1:2])


def test_a_level_never_gains_a_code_as_a_spelling(tmp_path):
    frame = pd.DataFrame({"c": ["uNknown", "b", "unknown"] * 10, "y": np.arange(30) % 3 + np.arange(30) / 99})
    gpsserve.train(frame, "y", missing_code="Unknown").save(tmp_path / "a.grv")
    scores = (
        gpsserve.load(tmp_path / "a.grv").select().predict(pd.DataFrame({"c": ["UNKNOWN", None, "uNknown"]}))
    )
    assert scores[0] == scores[1] != scores[2]


def test_another_word_is_still_refused():
    with pytest.raises(DataError, match=r"'age' has ' ?UNKNOWN'.*--missing-code"):
        gpsserve.train(twins()[1], "y", missing_code="-999,?")


def test_a_coded_weight_is_missing_and_a_coded_group_is_a_group(tmp_path):
    frame = twins()[0].assign(w=[1] * (ROWS - 1) + [999], customer=np.arange(ROWS) // 2 + 900)
    with pytest.raises(DataError, match="weight 'w' is missing at row 300"):
        gpsserve.train(frame, "y", weight="w", missing_code=999)
    gpsserve.train(frame, "y", group="customer", missing_code=999).save(tmp_path / "a.grv")
    scored = run_command(
        "score", tmp_path / "a.grv", as_source(frame, "csv", tmp_path / "a"), "--weight", "w"
    )
    assert (scored.status, "'999' in line 301" in scored.err) == (2, True)


@pytest.mark.parametrize("codes", ["inf", "1e999", ["a\tb"], "x" * 101, list(range(21))])
def test_codes_past_the_limits_are_refused(codes):
    with pytest.raises(OptionError, match="--missing-code must be up to 20"):
        gpsserve.train(twins()[0], "y", missing_code=codes)
