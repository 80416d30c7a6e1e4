"""The service gpsserve.v1.Scoring, against a real server."""

import math
import struct

import numpy as np
import pytest

from gpsserve.limits import MOST_COLUMNS_IN_A_CALL, MOST_RECORDS_IN_A_CALL
from gpsserve.serving.protocols.messages import encoded_field, v1
from tests.serving.support import (
    columns_request,
    expected_response,
    optional,
    records_request,
    refusal,
    same_bits,
)
from tests.support.random_models import as_records, random_columns, with_blanks


def test_records_score_bit_for_bit(served, name):
    model = served.models[name]
    columns = random_columns(model, 1)
    records = as_records(model, columns)
    expected, reply = model.score(records), served.caller.Score(records_request(name, columns))
    assert reply.model == v1.ModelId(grove=name, fingerprint=model.fingerprint, path="lasso", point=3)
    assert [(score.caseid, score.error) for score in reply.scores] == [
        (number, "") for number in range(1, 41)
    ]
    for field, values in {**expected._asdict(), "observed": records.observed}.items():
        if field != "is_event":
            assert same_bits(optional(reply.scores, field), np.full(40, np.nan) if values is None else values)
    if model.target.classes:
        classes = [level.name for level in model.target.classes.items]
        assert [score.predicted_class for score in reply.scores] == [
            "" if math.isnan(response) else classes[response >= 0.5]
            for response in expected.response.tolist()
        ]


def test_columns_score_bit_for_bit(served, name):
    model = served.models[name]
    columns = random_columns(model, 2, 300)
    expected, reply = (
        model.score(as_records(model, columns)),
        served.caller.ScoreColumns(columns_request(name, columns)),
    )
    assert (reply.model.fingerprint, list(reply.errors)) == (model.fingerprint, [])
    for field, values in expected._asdict().items():
        assert same_bits(getattr(reply, field), [] if values is None else values)


def test_a_record_scores_alone_as_in_a_batch(served, name):
    model = served.models[name]
    columns = random_columns(model, 3)
    for record, expected in enumerate(expected_response(model, columns)):
        one = {key: values[record : record + 1] for key, values in columns.items()}
        assert same_bits(
            optional(served.caller.Score(records_request(name, one)).scores, "response"), [expected]
        )
        assert same_bits(served.caller.ScoreColumns(columns_request(name, one)).response, [expected])


def test_names_match_in_any_order_and_case_and_numbers_can_be_text(served):
    model = served.models["g0"]
    columns = random_columns(model, 4)
    respelt = {f" {key.upper()}": values for key, values in reversed(columns.items())}
    respelt["extra"] = ["anything"] * 40
    number = f" {model.numbers[0].name.upper()}"
    respelt[number] = ["NA" if value is None else repr(value) for value in respelt[number]]
    expected = expected_response(model, columns)
    assert same_bits(
        optional(served.caller.Score(records_request("g0", respelt)).scores, "response"), expected
    )
    assert same_bits(served.caller.ScoreColumns(columns_request("g0", respelt)).response, expected)


def test_there_is_no_residual_without_the_target(served):
    columns = random_columns(served.models["g0"], 5)
    del columns["y"]
    assert not any(
        score.HasField("residual") for score in served.caller.Score(records_request("g0", columns)).scores
    )
    assert not served.caller.ScoreColumns(columns_request("g0", columns)).residual


def test_a_bad_record_gets_its_own_error(served):
    model = served.models["g1"]
    number, columns = model.numbers[0].name, random_columns(model, 6, 10)
    expected = expected_response(model, columns)
    request = records_request("g1", columns)
    request.records[0][number] = math.inf
    request.records[2][number] = "many"
    request.records[3][number] = [1.0]
    request.records[5][number + "x"] = 1.0
    del request.records[5][number]
    request.records[6]["y"] = "neither"
    request.records[8][number] = "1e999"
    scores = served.caller.Score(request).scores
    causes = {
        0: "'inf'",
        2: "'many'",
        3: "must be a number",
        5: f"mean '{number}x'",
        6: "'neither'",
        8: "1e999",
    }
    assert [record for record, score in enumerate(scores) if score.error] == list(causes)
    assert all(cause in scores[record].error for record, cause in causes.items())
    expected[list(causes)] = np.nan
    assert same_bits(optional(scores, "response"), expected)


def test_a_bad_record_in_columns_gets_its_own_error(served):
    model = served.models["g0"]
    first, second = (item.name for item in model.numbers[:2])
    columns = random_columns(model, 7, 10)
    expected = expected_response(model, columns)
    columns[first][7], columns[second][1], columns["y"][4] = -math.inf, "many", math.inf
    reply = served.caller.ScoreColumns(columns_request("g0", columns))
    assert [(error.caseid, error.error.split("'")[1]) for error in reply.errors] == [
        (2, second),
        (5, "y"),
        (8, first),
    ]
    expected[[1, 4, 7]] = np.nan
    assert same_bits(reply.response, expected)


def test_numbers_may_come_unpacked_and_beside_unknown_fields(served):
    model = served.models["g0"]
    columns = random_columns(model, 8, 3)
    request = columns_request("g0", columns)
    column = request.columns.pop(0)
    unpacked = b"".join(b"\x11" + struct.pack("<d", number) for number in column.numbers)
    encoded = v1.Column(name=column.name).SerializeToString() + unpacked + encoded_field(15, b"a later field")
    reply = served.caller.ScoreColumns(request.SerializeToString() + encoded_field(4, encoded))
    assert same_bits(reply.response, expected_response(model, columns))


def test_codes_stand_for_distinct_values(served):
    model = served.models["g0"]
    columns = random_columns(model, 8, 5)
    request, codes = columns_request("g0", columns), [4, 0, 0, 3, 1, 4, 2]
    for column in request.columns:
        column.codes.extend(codes)
    assert same_bits(served.caller.ScoreColumns(request).response, expected_response(model, columns)[codes])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda columns: columns.pop(0), "There is no column"),
        (lambda columns: columns[1].numbers.append(1), "has 4 values, and the request has 3"),
        (lambda columns: columns[0].texts.extend("abc"), "both numbers and texts"),
        (lambda columns: columns[0].codes.extend([0, 1, 3]), "a code past its 3 values"),
        (lambda columns: columns.add(name=columns[0].name), "two columns named"),
    ],
)
def test_columns_that_do_not_fit_together_are_refused(served, spoil, cause):
    request = columns_request("g0", random_columns(served.models["g0"], 0, 3))
    spoil(request.columns)
    code, details = refusal(served.caller.ScoreColumns, request)
    assert code == "INVALID_ARGUMENT"
    assert cause in details


def test_a_stream_answers_in_order_with_any_grove_and_point(served):
    batches = [
        (name, random_columns(model, 9, 1 + seed)) for seed, (name, model) in enumerate(served.models.items())
    ]
    requests = [columns_request(name, columns) for name, columns in batches]
    requests.append(v1.ScoreColumnsRequest(grove="g0", selector=v1.Selector(size=0), record_count=2))
    *replies, constant = served.caller.ScoreStream(iter(requests))
    for reply, (name, columns) in zip(replies, batches, strict=True):
        assert same_bits(reply.response, expected_response(served.models[name], columns))
    assert (constant.model.point, len(constant.response)) == (1, 2)


def test_statuses(served):
    call = served.caller.Score
    assert refusal(call, v1.ScoreRequest(grove="nowhere"))[0] == "NOT_FOUND"
    assert refusal(call, v1.ScoreRequest(grove="g0", fingerprint="0" * 16))[0] == "FAILED_PRECONDITION"
    assert refusal(call, v1.ScoreRequest(grove="g0", selector=v1.Selector(point=9)))[0] == "INVALID_ARGUMENT"
    assert refusal(call, b"\xff\xff") == (
        "INVALID_ARGUMENT",
        "The request is not a valid gpsserve.v1.ScoreRequest message.",
    )
    assert refusal(list, served.caller.ScoreStream(iter([b"\xff\xff"])))[0] == "INVALID_ARGUMENT"


def test_a_name_is_never_a_path(served):
    for name in ("../" + served.folder.name + "/g0", "./g0", "g0.grv", str(served.folder / "g0"), "g0\0"):
        assert refusal(served.caller.DescribeGrove, v1.DescribeGroveRequest(grove=name))[0] == "NOT_FOUND"


def test_requests_past_a_limit(served):
    many_columns = [v1.Column(name=f"{number:x}") for number in range(MOST_COLUMNS_IN_A_CALL + 1)]
    for call, request in [
        (served.caller.Score, v1.ScoreRequest(grove="g" * (1 << 20))),
        (served.caller.Score, v1.ScoreRequest(grove="g0", records=[{}] * (MOST_RECORDS_IN_A_CALL + 1))),
        (served.caller.ScoreColumns, v1.ScoreColumnsRequest(grove="g0", record_count=2**32 - 1)),
        (served.caller.ScoreColumns, v1.ScoreColumnsRequest(grove="g0", columns=many_columns)),
    ]:
        assert refusal(call, request)[0] == "RESOURCE_EXHAUSTED"


def test_damaged_requests_never_fail_the_server(served):
    rng, columns = np.random.default_rng(0), random_columns(served.models["g1"], 0, 2)
    for call, request in [
        (served.caller.Score, records_request("g1", columns, selector=v1.Selector(size=20, by="mse"))),
        (served.caller.ScoreColumns, columns_request("g1", columns, selector=v1.Selector(elasticity=1))),
    ]:
        for _ in range(300):
            damaged = bytearray(request.SerializeToString())
            damaged[rng.integers(len(damaged))] = rng.integers(256)
            status = call.future(bytes(damaged)).code().name
            assert status in (
                "OK",
                "INVALID_ARGUMENT",
                "NOT_FOUND",
                "FAILED_PRECONDITION",
                "RESOURCE_EXHAUSTED",
            )
    assert "failed" not in served.server.log_file.read_text()


@pytest.mark.parametrize("name", ["g1", "g2"])
def test_a_word_code_is_missing_in_any_column(served, name):
    model = served.models[name]
    blank = with_blanks(model, random_columns(model, 5))
    coded = {key: ["?" if value is None else value for value in values] for key, values in blank.items()}
    for call, request in [
        (served.caller.Score, records_request),
        (served.caller.ScoreColumns, columns_request),
    ]:
        assert (
            call(request(name, coded)).SerializeToString() == call(request(name, blank)).SerializeToString()
        )
    assert "?" in served.client.describe(name)["missing_codes"]
