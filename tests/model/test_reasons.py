import math
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import gpsserve
from gpsserve import OptionError
from gpsserve.model.inputs import NumberInput
from gpsserve.model.reasons import NO_REASON
from gpsserve.model.records import Records
from gpsserve.model.terms import Comparison, NumberValue
from tests.support.command import run_command
from tests.support.data import credit
from tests.support.random_models import as_records, random_columns, random_model


def explained(model, records, most):
    return model.explain(records, model.score(records), most)


def test_a_case_worked_by_hand():
    a, b, c = map(NumberValue, "abc")
    model = replace(
        random_model(0),
        inputs=(NumberInput("c", 0.0), NumberInput("a", 1.0), NumberInput("b", None)),
        terms=((a,), (Comparison("a", "missing"),), (a, a, b), (c,)),
        coefficients=(2.0, 4.0, 1.0, -1.0),
        term_means=(1.0, 0.25, 2.0, 3.0),
        constant=10.0,
    )
    numbers = np.array([[5, 3, 0, 0], [2, math.nan, 1, 1], [3, 2, 4, math.nan]])
    columns = explained(model, Records(numbers, np.empty((0, 4), np.int32)), 9).columns()
    expected = {
        "REASON_1": ["a", "a", "c", None],
        "CONTRIBUTION_1": [2 - 1 + 5, 3, 3, math.nan],
        "REASON_2": ["b", "c", "b", None],  # in the second record, c ties with b and is the earlier input
        "CONTRIBUTION_2": [5, 0, 1, math.nan],
        "REASON_3": ["c", "b", "a", None],
        "CONTRIBUTION_3": [-2, 0, -1 + 1, math.nan],
        "BASELINE": [12, 12, 12, math.nan],
    }
    assert list(columns) == list(expected)
    np.testing.assert_equal({name: values.tolist() for name, values in columns.items()}, expected)


@pytest.mark.parametrize("seed", range(20))
def test_all_the_contributions_add_up_to_the_score(seed):
    model = random_model(seed, binary=seed % 2 == 1, term_count=seed * 3)
    records = as_records(model, random_columns(model, seed))
    scores, reasons = model.score(records), explained(model, records, 100)
    linear = scores.response if scores.link is None else scores.link
    np.testing.assert_allclose(reasons.baseline + reasons.contributions.sum(axis=0), linear, atol=1e-11)
    scored = ~np.isnan(linear)
    assert (np.diff(reasons.contributions[:, scored], axis=0) <= 0).all()
    assert (np.sort(reasons.inputs[:, scored].T) == np.arange(len(model.inputs))).all()
    assert (reasons.inputs[:, ~scored] == NO_REASON).all()
    np.testing.assert_array_equal(explained(model, records, 2).inputs, reasons.inputs[:2])


@pytest.mark.parametrize("seed", range(3))
def test_reasons_do_not_depend_on_the_batch(seed):
    model = random_model(seed, term_count=900)
    records = as_records(model, random_columns(model, seed, count=600))
    together = explained(model, records, 5)
    for rows in [slice(7, 9), slice(100, 400), *(slice(n, n + 1) for n in range(10))]:
        apart = explained(model, Records(records.numbers[:, rows], records.levels[:, rows]), 5)
        for own, whole in zip(apart[1:], together[1:], strict=True):
            np.testing.assert_array_equal(own, whole[..., rows])


def test_each_input_contributes_nothing_on_average_over_the_learn_rows():
    frame = credit()
    weights = np.random.default_rng(0).integers(1, 4, len(frame))
    model = gpsserve.train(frame, "Status", weight=weights, cap=2, elasticity=1, no_test=True).select()
    scores, ranks = model.score(frame, explain=99), range(1, len(model.inputs) + 1)
    for name in model.inputs:
        own = sum(scores[f"CONTRIBUTION_{k}"].where(scores[f"REASON_{k}"] == name, 0) for k in ranks)
        assert abs(np.average(own, weights=weights)) < 1e-6 * own.std()
    np.testing.assert_allclose(
        scores.BASELINE + scores.filter(like="CONTRIBUTION").sum(axis=1), scores.LINK, atol=1e-12
    )


@pytest.fixture(scope="module")
def clashing(tmp_path_factory):
    """A binary target named BASELINE, and inputs named as a formula and as a reason."""
    folder, rng = tmp_path_factory.mktemp("reasons"), np.random.default_rng(0)
    frame = pd.DataFrame({"=1+1": rng.normal(size=200), "reason_1": rng.normal(size=200)})
    frame["BASELINE"] = (frame.sum(axis=1) > rng.normal(size=200)).astype(int)
    frame.loc[0, "=1+1"] = np.nan
    frame.to_csv(folder / "data.csv", index=False)
    gpsserve.train(frame, "BASELINE", missing="drop").save(folder / "a.grv")
    return folder / "a.grv", folder / "data.csv"


@pytest.mark.parametrize(
    "suffix, read",
    [("csv", pd.read_csv), ("parquet", pd.read_parquet), ("xlsx", partial(pd.read_excel, engine="openpyxl"))],
)
def test_a_score_file_has_the_reasons_of_the_frame(clashing, tmp_path, suffix, read):
    output = tmp_path / f"scores.{suffix}"
    assert run_command("score", *clashing, "--id", "reason_1", "--explain", 1, "-o", output).status == 0
    written, frame = read(output), gpsserve.load(clashing[0]).select().score(clashing[1], explain=1)
    assert list(written) == ["CASEID", "reason_1_INPUT", *list(frame)[1:]]
    assert list(frame)[2:] == [
        "BASELINE_OBSERVED",
        "RESIDUAL",
        "LINK",
        "CLASS",
        "REASON_1",
        "CONTRIBUTION_1",
        "BASELINE",
    ]
    assert frame.BASELINE_OBSERVED.dtype == np.int64
    spelt = frame.REASON_1.replace("=1+1", "'=1+1") if suffix == "csv" else frame.REASON_1
    assert written.REASON_1[1:].tolist() == spelt[1:].tolist()
    assert set(frame.REASON_1[1:]) == {"=1+1", "reason_1"}
    assert written.iloc[0, -3:].isna().all()
    np.testing.assert_allclose(written.iloc[:, -2:], frame.iloc[:, -2:], rtol=1e-12)


def test_the_number_of_reasons_is_checked(clashing):
    assert (
        "--explain must be a whole number of 1 or more" in run_command("score", *clashing, "--explain", 0).err
    )
    for bad in (0, -1, 1.5, "2", True):
        with pytest.raises(OptionError, match="explain must be"):
            gpsserve.load(clashing[0]).select().score(clashing[1], explain=bad)
