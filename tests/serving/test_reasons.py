"""Every way of asking the server for reasons gives those of `model.score`, bit for bit."""

import math

import numpy as np
import pandas as pd
import pytest
import tritonclient.grpc as triton
from tritonclient.utils import InferenceServerException

import gpsserve
from gpsserve.serving.local import local_server
from tests.serving.support import (
    Caller,
    columns_request,
    optional,
    random_frame,
    records_request,
    refusal,
    same_bits,
    save_random,
)
from tests.serving.test_inference import tensors, with_empty_for_null
from tests.support.random_models import random_columns


def local(served, name, data, explain, **selector):
    return gpsserve.load(served.folder / f"{name}.grv").select(**selector).score(data, explain=explain)


@pytest.mark.parametrize("explain, selector", [(2, {}), (10**12, {}), (3, {"size": 0})])
def test_the_client_gives_the_frame_of_the_model(served, name, explain, selector):
    frame = random_frame(served.models[name])
    for data in (frame, frame[:1], frame[:0]):
        found = served.client.score(name, data, explain=explain, **selector)
        pd.testing.assert_frame_equal(found, local(served, name, data, explain, **selector), check_exact=True)


def test_a_stream_of_batches(served):
    frame = random_frame(served.models["g1"], count=500).sample(60_000, replace=True, random_state=0)
    found = served.client.score("g1", frame, explain=3)
    pd.testing.assert_frame_equal(found, local(served, "g1", frame, 3), check_exact=True)


def test_records_and_columns_around_a_refused_one(served, name):
    model = served.models[name]
    columns = random_columns(model, 1)
    expected = local(served, name, pd.DataFrame(columns), 2)
    columns[model.numbers[0].name][3] = math.inf
    expected.iloc[3, -5:] = np.nan
    scores = served.caller.Score(records_request(name, columns, explain=2)).scores
    reply = served.caller.ScoreColumns(columns_request(name, columns, explain=2))
    assert same_bits(optional(scores, "baseline"), expected.BASELINE)
    assert same_bits(reply.baseline, expected.BASELINE)
    for rank in range(2):
        names, amounts = (
            expected[f"REASON_{rank + 1}"].fillna("").tolist(),
            expected[f"CONTRIBUTION_{rank + 1}"],
        )
        assert [score.reasons[rank].input if score.reasons else "" for score in scores] == names
        assert same_bits([s.reasons[rank].contribution if s.reasons else math.nan for s in scores], amounts)
        assert ["" if at == -1 else reply.input_names[at] for at in reply.reasons[rank].inputs] == names
        assert same_bits(reply.reasons[rank].contributions, amounts)


def test_open_inference(served, name):
    columns = random_columns(served.models[name], 2)
    expected, inputs = (
        local(served, name, pd.DataFrame(columns), 2, path="ridge"),
        tensors(with_empty_for_null(columns)),
    )
    with triton.InferenceServerClient(served.server.address) as client:
        result = client.infer(name, inputs, parameters={"explain": 2, "path": "ridge"})
        for bad in (-1, "2", True):
            with pytest.raises(InferenceServerException, match=r"INVALID_ARGUMENT.*explain must be"):
                client.infer(name, inputs, parameters={"explain": bad})
    assert [text.decode() for text in result.as_numpy("REASON_2")] == expected.REASON_2.fillna("").tolist()
    for column in ("CONTRIBUTION_1", "CONTRIBUTION_2", "BASELINE"):
        assert same_bits(result.as_numpy(column), expected[column])


def test_a_reply_has_no_reasons_unasked(served):
    columns = random_columns(served.models["g0"], 1)
    reply = served.caller.ScoreColumns(columns_request("g0", columns))
    assert not (reply.reasons or reply.input_names or reply.baseline)
    scores = served.caller.Score(records_request("g0", columns)).scores
    assert not any(score.reasons or score.HasField("baseline") for score in scores)


def test_long_names_cannot_swell_a_reply(tmp_path):
    model = save_random(tmp_path / "a.grv", 0, names=[letter * 20_000 for letter in "abcd"])
    columns = random_columns(model, 0, 500)
    with local_server(tmp_path) as server, Caller(server.address) as caller:
        request = records_request("a", {"x": [0] * 500}, explain=4)
        status, text = refusal(caller.Score, request)
        assert (status, "at most 419 records" in text) == ("RESOURCE_EXHAUSTED", True)
        with (
            triton.InferenceServerClient(server.address) as client,
            pytest.raises(InferenceServerException, match="32 MiB"),
        ):
            client.infer("a", tensors(columns), parameters={"explain": 4})
        assert caller.ScoreColumns(columns_request("a", columns, explain=4)).ByteSize() < 200_000
