"""Offsets, exposures and trials in requests."""

import numpy as np
import pandas as pd
import pytest

import gpsserve
from gpsserve.errors import DataError
from gpsserve.grove.file import save_grove
from gpsserve.serving.local import local_server
from gpsserve.serving.protocols.messages import inference
from tests.serving.conftest import FORMED
from tests.serving.support import (
    Caller,
    columns_request,
    expected_response,
    optional,
    random_frame,
    records_request,
    refusal,
    same_bits,
)
from tests.support.random_models import in_form, random_columns
from tests.support.sparse_models import sparse_grove, sparse_matrix

NAMES = {form: name for name, form in FORMED.items()}


@pytest.mark.parametrize(
    "form, bad, message",
    [
        ("exposure", {"Years at risk": -2.0}, "'Years at risk' has '-2', but an exposure cannot be negative"),
        ("exposure", {"Years at risk": np.inf}, "not a finite number"),
        (
            "trials and scale",
            {"y": 5.0, "observed": 4.0},
            "'y' has '5', but successes must be from 0 to the 4",
        ),
        ("trials and scale", {"y": None, "observed": -4.0}, "trials cannot be negative"),
    ],
)
def test_an_impossible_record_gets_its_own_error(served, form, bad, message):
    model = served.models[name := NAMES[form]]
    columns = random_columns(model, 1)
    expected = expected_response(model, columns)
    columns[model.numbers[0].name][2], expected[[2, 5]] = "word", np.nan
    for column, value in bad.items():
        columns[column][5] = value
    scores = served.caller.Score(records_request(name, columns)).scores
    reply = served.caller.ScoreColumns(columns_request(name, columns))
    assert [score.caseid for score in scores if score.error] == [e.caseid for e in reply.errors] == [3, 6]
    assert message in scores[5].error and message in reply.errors[1].error
    assert same_bits(optional(scores, "response"), expected) and same_bits(reply.response, expected)


def test_an_exposure_must_be_there_and_trials_need_not(served):
    columns = random_columns(served.models[name := NAMES["exposure"]], 1)
    del columns["Years at risk"]
    assert "needs the exposure" in refusal(served.caller.ScoreColumns, columns_request(name, columns))[1]
    assert "needs the exposure" in served.caller.Score(records_request(name, columns)).scores[0].error

    columns = random_columns(model := served.models[name := NAMES["trials and scale"]], 1)
    expected = expected_response(model, columns)
    del columns["observed"]
    reply = served.caller.ScoreColumns(columns_request(name, columns))
    assert same_bits(reply.response, expected) and not reply.residual


def test_descriptions_name_the_form(served):
    name = NAMES["offset, exposure and scale"]
    described = served.client.describe(name)
    assert [described[key] for key in ("link", "offset", "exposure", "trials")] == [
        "log",
        "offset",
        "log",
        None,
    ]
    assert described["parameters"] == {"theta": 1.5, "zero_probability": 0.3}
    metadata = served.caller.ModelMetadata(inference.ModelMetadataRequest(name=name))
    assert [tensor.name for tensor in metadata.inputs][-2:] == ["offset", "log"]


def test_the_client_cannot_send_two_columns_of_one_name(served):
    frame = random_frame(served.models[name := NAMES["inputs as offsets"]])
    with pytest.raises(DataError, match="Leave exposure= out"):
        served.client.score(name, frame, exposure=1)


def test_sparse_records_take_an_exposure_and_never_assume_it(tmp_path):
    groves = {
        "own": in_form(sparse_grove(), "exposure"),
        "shared": in_form(sparse_grove(), "inputs as offsets"),
    }
    for name, grove in groves.items():
        save_grove(grove, tmp_path / f"{name}.grv")
    own, shared = (gpsserve.Grove(grove).select() for grove in groves.values())
    matrix, years, first = sparse_matrix(), np.arange(50.0), own.inputs[0]
    with (
        local_server(tmp_path) as server,
        Caller(server.address) as caller,
        gpsserve.Client(server.address) as client,
    ):
        pd.testing.assert_frame_equal(
            client.score("own", matrix, exposure=years), own.score(matrix, exposure=years), check_exact=True
        )
        pd.testing.assert_frame_equal(
            client.score("shared", abs(matrix)), shared.score(abs(matrix)), check_exact=True
        )
        request = records_request("own", {first: [2.0], "Years at risk": [3.0]}, sparse=True)
        request.records.add().update({first: 2.0})
        good, bad = caller.Score(request).scores
    dense = np.zeros((1, 60))
    dense[0, int(first[1:]) - 1] = 2
    assert good.response == own.predict(dense, exposure=3)[0]
    assert "needs the exposure" in bad.error
