"""Links, scales, offsets, exposures and trials, from a table to its scores."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gpsserve
from gpsserve.errors import DataError, OptionError
from gpsserve.grove.file import pack, save_grove, unpack
from gpsserve.model.inputs import Target
from tests.support.command import run_command
from tests.support.random_models import FORMS, as_records, in_form, random_columns, random_grove, random_model
from tests.support.sparse_models import sparse_grove, sparse_matrix

INVERSES = {"identity": float, "log": math.exp, "logit": lambda x: 1 / (1 + math.exp(-x))}


def public(form, seed=0):
    """Seed 0 has no missing codes."""
    grove = random_grove(seed, form=form, term_count=6)
    model = gpsserve.Grove(grove).select()
    return model, pd.DataFrame(random_columns(model._model, 1))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(3))
def test_response_is_the_scale_times_the_exposure_times_the_inverse_link(form, seed):
    model = random_model(seed, form=form)
    records = as_records(model, random_columns(model, seed, 200))
    sums = replace(model, link="identity", target=Target("y"), scale=1.0).score(records).response
    offsets = records.roles.get("offset", np.zeros(200))
    factor = (1 - FORMS[form][2].get("zero_probability", 0)) * records.roles.get("exposure", 1)
    expected = factor * np.array([INVERSES[model.link](x) for x in sums + offsets])
    assert np.isfinite(expected).sum() > 50
    np.testing.assert_allclose(model.score(records).response, expected, rtol=1e-13, atol=0)


@pytest.mark.parametrize("form", FORMS)
def test_a_file_and_a_selected_point_keep_the_form(form, tmp_path):
    model, frame = public(form)
    model.save(tmp_path / "one.grv")
    for again in (gpsserve.load(tmp_path / "one.grv"), gpsserve.Grove(unpack(pack(model._point.grove)))):
        assert (again.select().fingerprint, again.select().parameters) == (
            model.fingerprint,
            model.parameters,
        )
        pd.testing.assert_frame_equal(again.select().score(frame), model.score(frame))


def test_the_fingerprint_covers_the_link_the_scale_and_each_role():
    model = random_model(0, form="log")
    others = [replace(model, link="identity"), replace(model, scale=0.5)]
    others += [replace(model, target=Target("y", **{role: "n"})) for role in ("offset", "exposure", "trials")]
    assert len({each.fingerprint for each in [model, *others]}) == 6


def test_exp_stays_finite_and_no_exposure_scores_zero():
    model, frame = public("offset, exposure and scale")
    frame = frame[model.score(frame).RESPONSE.notna()].head(4)
    response = model.predict(frame, offset=[1e300, -1e300, 1e300, 0], exposure=[1e300, 1, 0, -0.0])
    assert response.tolist() == pytest.approx([0.7 * math.exp(700), 0.7 * math.exp(-700), 0, 0], abs=0)
    assert not np.signbit(response).any()


def test_an_exposure_can_be_a_vector_a_number_or_another_column():
    model, frame = public("exposure")
    expected, years = model.predict(frame), frame.pop("Years at risk")
    with pytest.raises(DataError, match=r"needs the exposure .* no column 'Years at risk'"):
        model.predict(frame)
    np.testing.assert_array_equal(model.predict(frame, exposure=years.to_numpy()), expected)
    np.testing.assert_array_equal(model.score(frame.assign(t=years), exposure="t").RESPONSE, expected)
    np.testing.assert_allclose(model.predict(frame, exposure=1) * years, expected, rtol=1e-14)
    with pytest.raises(DataError, match="has 2 values"):
        model.predict(frame, exposure=[1, 2])
    with pytest.raises(DataError, match="another order"):
        model.predict(frame, exposure=years[::-1])
    with pytest.raises(OptionError, match="trained with no offset"):
        model.predict(frame, exposure=1, offset=0)


def test_a_bare_matrix_scores_alike_dense_and_sparse():
    model, matrix = gpsserve.Grove(in_form(sparse_grove(), "exposure")).select(), sparse_matrix()
    years = np.arange(50.0)
    expected = model.predict(matrix.toarray(), exposure=years)
    np.testing.assert_array_equal(model.predict(matrix, exposure=years), expected)
    assert expected[:2].tolist() == [0, model.predict(matrix, exposure=1)[1]]


def test_the_observed_value_is_a_share_and_only_it_needs_the_trials():
    model, frame = public("trials and scale")
    frame = (
        frame[model.score(frame).RESPONSE.notna()].head(4).assign(y=[3, 0, 2, None], observed=[4, 0, None, 5])
    )
    scores = model.score(frame)
    np.testing.assert_array_equal(scores.y, [0.75, np.nan, np.nan, np.nan])
    np.testing.assert_array_equal(scores.RESIDUAL, scores.RESPONSE - scores.y)
    without = frame.drop(columns="observed")
    pd.testing.assert_frame_equal(model.score(without), scores.drop(columns=["y", "RESIDUAL"]))
    with pytest.raises(DataError, match="needs the trials"):
        model.score(without, target="y")


@pytest.mark.parametrize(
    "form, values, message",
    [
        ("exposure", {"Years at risk": -0.5}, "'Years at risk' has '-0.5' in line 2 .* cannot be negative"),
        ("exposure", {"Years at risk": "soon"}, "'Years at risk' has 'soon' in line 2"),
        ("identity offset", {"link": "inf"}, "'link' has 'inf' in line 2"),
        (
            "trials and scale",
            {"observed": -1, "y": None},
            "'observed' has '-1' in line 2 .* cannot be negative",
        ),
        ("trials and scale", {"observed": 4, "y": 5}, "'y' has '5' in line 2 .* from 0 to the 4 trials"),
        ("trials and scale", {"observed": 4, "y": -1}, "'y' has '-1' in line 2 .* from 0 to the 4 trials"),
    ],
)
def test_score_refuses_what_cannot_be(tmp_path, form, values, message):
    model, frame = public(form)
    save_grove(model._point.grove, tmp_path / "m.grv")
    frame.assign(**values).to_csv(tmp_path / "d.csv", index=False)
    with pytest.raises(DataError, match=message):
        model.score(tmp_path / "d.csv")
    status, out, _ = run_command("score", tmp_path / "m.grv", tmp_path / "d.csv")
    assert (status, out) == (2, "")


def test_score_and_show_name_the_form(tmp_path):
    model, frame = public("offset, exposure and scale")
    save_grove(model._point.grove, tmp_path / "m.grv")
    frame.to_csv(tmp_path / "d.csv", index=False)
    summary, shown = (
        run_command("score", tmp_path / "m.grv", tmp_path / "d.csv").err,
        run_command("show", tmp_path / "m.grv").out,
    )
    for text in (summary, shown):
        assert "zi-negative-binomial family, log link" in text
        assert "theta 1.50000, zero probability 0.300000" in text
    assert "offset 'offset', exposure 'log'" in summary
    assert ["Exposure", "log"] in [line.split() for line in shown.splitlines()]


def test_reasons_add_up_to_the_link_without_the_offsets():
    model, frame = public("offset, exposure and scale")
    scores = model.score(frame, explain=99)
    total = scores.BASELINE + scores.filter(like="CONTRIBUTION").sum(axis=1)
    np.testing.assert_allclose(0.7 * frame["log"] * np.exp(total + frame.offset), scores.RESPONSE, rtol=1e-12)
