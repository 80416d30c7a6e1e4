from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import gpsserve
from gpsserve.grove.file import save_grove
from gpsserve.model.inputs import CategoryInput, NumberInput
from gpsserve.model.missing_codes import missing_codes
from gpsserve.model.terms import LevelIn, NumberValue
from gpsserve.serving.local import local_server
from gpsserve.serving.protocols.messages import v1
from tests.serving.support import Caller, columns_request, optional, records_request, refusal, same_bits
from tests.support.random_models import number_levels
from tests.support.sparse_models import sparse_grove, sparse_matrix, with_terms


def small_grove():
    """1 + 2 X1 + 3 X2 + 10 where X3 is 0."""
    inputs = [
        NumberInput("X1", 0.5),
        NumberInput("X2", 0.0),
        CategoryInput("X3", number_levels([0, 1]), 1, 1),
    ]
    terms = [(NumberValue("X1"),), (NumberValue("X2"),), (LevelIn("X3", (0,)),)]
    grove = with_terms(sparse_grove(), inputs, terms)
    grove.paths[0].coefficients.constants[:] = 1
    grove.paths[0].coefficients.values[:] = [2, 3, 10]
    return grove


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sparse")
    groves = {
        "plain": sparse_grove(1),
        "binary": sparse_grove(2, binary=True, prefix="F", first=0),
        "wide": sparse_grove(3, width=1_000_000, used=3000),
        "small": small_grove(),
        "zero": replace(sparse_grove(), missing_codes=missing_codes(["0"])),
    }
    for name, grove in groves.items():
        save_grove(grove, folder / f"{name}.grv")
    with (
        local_server(folder, "--max-message-mib", 1) as server,
        Caller(server.address) as caller,
        gpsserve.Client(server.address) as client,
    ):
        models = {name: gpsserve.load(folder / f"{name}.grv").select() for name in groves}
        yield SimpleNamespace(caller=caller, client=client, models=models)


@pytest.mark.parametrize("name", ["plain", "binary", "small"])
@pytest.mark.parametrize("rows", [0, 1, 30_000])
def test_the_client_scores_a_sparse_matrix_as_the_model_does_its_dense_twin(live, name, rows):
    matrix = sparse_matrix(rows=rows)
    expected = live.models[name].score(matrix.toarray(), explain=2)
    pd.testing.assert_frame_equal(live.client.score(name, matrix, explain=2), expected, check_exact=True)


def test_a_million_columns(live):
    model, rng = live.models["wide"], np.random.default_rng(0)
    columns = rng.choice([int(name[1:]) - 1 for name in model.inputs], 200_000)
    matrix = sparse.coo_array((rng.random(200_000), (np.arange(200_000) // 10, columns)), (20_000, 1_000_000))
    assert same_bits(live.client.score("wide", matrix).RESPONSE, model.predict(matrix))


def test_records_can_leave_out_their_zeros(live):
    records = [
        {},
        {"X1": 1, "x2": "2", "X3": 1, "X60": 5, "label": 8},
        {"X1": None},
        {"1": 1},
        {"X61": 1},
        {"X1": 1, "x1": 1},
        {"X1": "word"},
        {"X2": 1e308},
        {"X2": 1},
    ]
    request = v1.ScoreRequest(grove="small", sparse=True)
    for record in records:
        request.records.add().update(record)
    scores = live.caller.Score(request).scores
    assert same_bits(optional(scores, "response"), [11, 9, 12, *[np.nan] * 5, 14])
    assert scores[1].residual == 1
    faults = [
        "no predictor '1'",
        "no predictor 'X61'",
        "name one column",
        "not a finite",
        "too large to score",
    ]
    assert all(fault in score.error for fault, score in zip(faults, scores[3:8], strict=True))
    request.sparse = False
    assert "are no columns" in live.caller.Score(request).scores[0].error


def test_an_index_that_training_never_saw_is_passed_over(live):
    request = records_request("binary", {"F999": [1.0]}, sparse=True)
    expected = live.models["binary"].predict(np.zeros((1, 60)))
    assert same_bits(optional(live.caller.Score(request).scores, "response"), expected)


def packed(grove="small", dense=None, **fields):
    return columns_request(grove, {"X3": [1.0]} if dense is None else dense, sparse=v1.SparseValues(**fields))


def test_a_bad_sparse_record_leaves_the_others_scored(live):
    request = packed(
        dense={"X3": [0.0, 1, 1, 1, 1, 1], "label": [1.0] * 6},
        names=["X2", "X9", "x1"],
        counts=[0, 3, 1, 2, 1, 1],
        columns=[0, 1, 2, 0, 2, 2, 0, 2],
        values=[2, np.inf, 1, np.inf, 1, 1, -1e308, np.nan],
    )
    reply = live.caller.ScoreColumns(request)
    assert same_bits(reply.residual, [10, 8, np.nan, np.nan, np.nan, 1])
    faults = {3: "not a finite number", 4: "'X1' has two values", 5: "too large to score"}
    assert [error.caseid for error in reply.errors if faults[error.caseid] in error.error] == [3, 4, 5]


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (packed(names=["X1"], counts=[2], columns=[0], values=[1]), "must be equal"),
        (packed(names=["X1"], counts=[1], columns=[1], values=[1]), "past its 1 names"),
        (packed(names=["0"], counts=[1], columns=[0], values=[1]), "no predictor '0'"),
        (packed(names=["X1", "X1"], counts=[0]), "name one column"),
        (packed(names=["X3"], counts=[0]), "Send 'X3' in `columns`"),
        (packed(dense={"X3": [1.0], "x1": [1.0]}, counts=[0]), "Send 'x1' in `sparse`"),
        (packed(dense={}, counts=[0]), "no column 'X3'"),
        (packed(counts=[0, 0]), "has 1 values"),
        (packed("zero", counts=[0]), "0 is a missing code"),
    ],
)
def test_a_faulty_sparse_request_is_refused(live, request_, message):
    status, details = refusal(live.caller.ScoreColumns, request_)
    assert status == "INVALID_ARGUMENT" and message in details


def test_a_dense_record_that_overflows_gets_its_own_error(live):
    columns = {"X1": [1e308, "word", 1.0, 1e308], "X2": [1e308, 0.0, 1.0, -1e308], "X3": [1.0] * 4}
    scores = live.caller.Score(records_request("small", columns)).scores
    reply = live.caller.ScoreColumns(columns_request("small", columns))
    for response in (optional(scores, "response"), reply.response):
        assert same_bits(response, [np.nan, np.nan, 6, np.nan])
    assert [error.error for error in reply.errors] == [score.error for score in scores if score.error]
    with pytest.raises(gpsserve.DataError, match=r"row 2 of the matrix: .*too large to score"):
        live.client.score("small", np.array([[0.0] * 60, [1e308] * 60]))
