"""From a file to a grove to a server, by the commands that a user would run."""

import pandas as pd
import pytest

import gpsserve
from gpsserve.serving.local import local_server
from tests.serving.support import Caller, columns_request, optional, records_request, same_bits
from tests.support.command import run_command
from tests.support.needs import need_data


@pytest.mark.parametrize(
    ("name", "options"),
    [("ames", ["--target", "SalePrice", "--exclude", "Order,PID"]), ("credit", ["--target", "Status"])],
)
def test_the_server_agrees_with_score_bit_for_bit(tmp_path, name, options):
    data, grove = need_data(f"{name}.csv"), tmp_path / f"{name}.grv"
    assert run_command("train", data, *options, "-o", grove).status == 0
    assert run_command("score", grove, data, "-o", tmp_path / "scores.csv").status == 0
    expected = pd.read_csv(tmp_path / "scores.csv", dtype=str)
    as_typed = pd.read_csv(data, dtype=str, keep_default_na=False).to_dict("list")
    with (
        local_server(grove) as server,
        Caller(server.address) as caller,
        gpsserve.Client(server.address) as client,
    ):
        for selector in ({}, {"size": 3}, {"path": "ridge"}):
            local = gpsserve.load(grove).select(**selector).score(data)
            pd.testing.assert_frame_equal(client.score(name, data, **selector), local, check_exact=True)
        by_columns = caller.ScoreColumns(columns_request(name, as_typed))
        by_records = caller.Score(records_request(name, as_typed)).scores
    for column in {"RESPONSE", "RESIDUAL", "LINK", "UNSEEN"} & set(expected):
        assert same_bits(getattr(by_columns, column.lower()), expected[column].map(float))
        assert same_bits(optional(by_records, column.lower()), expected[column].map(float))
