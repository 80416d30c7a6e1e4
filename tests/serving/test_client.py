import socket

import numpy as np
import pandas as pd
import pytest

import gpsserve
from gpsserve import Client, DataError, OptionError, SelectionError, ServerError
from gpsserve.serving.local import local_server
from tests.serving.support import random_frame, save_random


def local(served, name, **selector):
    return gpsserve.load(served.folder / f"{name}.grv").select(**selector)


def assert_same(actual, expected):
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)


@pytest.mark.parametrize("selector", [{}, {"size": 0}, {"path": "ridge", "point": np.int64(2)}])
def test_the_frame_is_that_of_the_model(served, name, selector):
    frame = random_frame(served.models[name]).set_axis(range(100, 140))
    for data in (frame, frame.drop(columns="y"), frame.rename(columns=str.upper), frame[:1], frame[:0]):
        assert_same(served.client.score(name, data, **selector), local(served, name, **selector).score(data))


def test_a_file_and_a_renamed_target(served, tmp_path):
    file = tmp_path / "data.csv"
    random_frame(served.models["g1"]).rename(columns={"y": "seen"}).to_csv(
        file, index=False, encoding="utf-16"
    )
    options = {"target": "seen", "encoding": "utf-16"}
    assert_same(served.client.score("g1", file, **options), local(served, "g1").score(file, **options))


def test_a_named_sheet(served, tmp_path):
    file, frame = tmp_path / "data.xlsx", random_frame(served.models["g0"])
    with pd.ExcelWriter(file) as workbook:
        frame.to_excel(workbook, sheet_name="old", index=False)
        frame[:7].to_excel(workbook, sheet_name="new", index=False)
    scores = served.client.score("g0", file, sheet="new")
    assert len(scores) == 7
    assert_same(scores, local(served, "g0").score(file, sheet="new"))


def test_a_matrix_is_matched_against_the_training_predictors(served):
    matrix = np.random.default_rng(0).normal(size=(5, 8))
    assert_same(served.client.score("g0", matrix), local(served, "g0").score(matrix))


@pytest.mark.parametrize("selector", [{}, {"size": 0}])
def test_a_frame_past_every_limit_of_one_call_is_split(served, selector):
    frame = random_frame(served.models["g1"], count=1000).sample(230_000, replace=True, random_state=0)
    assert_same(served.client.score("g1", frame, **selector), local(served, "g1", **selector).score(frame))


def test_long_levels_do_not_push_a_batch_past_the_limit(tmp_path):
    model = save_random(tmp_path / "a.grv", 0, level_names=[letter * 20_000 for letter in "abcde"])
    frame = random_frame(model, count=40).astype({item.name: "category" for item in model.categories})
    frame = frame.sample(40_000, replace=True, random_state=0)
    with local_server(tmp_path, "--max-message-mib", 1) as server, Client(server.address) as client:
        assert_same(client.score("a", frame), gpsserve.load(tmp_path / "a.grv").select().score(frame))


def test_bad_data_gets_the_errors_of_the_model(served):
    model = served.models["g1"]
    frame, number = random_frame(model), model.numbers[0].name
    for bad in (
        frame.drop(columns=[item.name for item in model.inputs[:2]]),
        frame.assign(**{number: [1.0] * 39 + [np.inf]}),
        frame.assign(**{number: ["1"] * 39 + ["many"]}),
        frame.assign(y="neither"),
    ):
        with pytest.raises(DataError) as here:
            local(served, "g1").score(bad)
        with pytest.raises(DataError) as there:
            served.client.score("g1", bad)
        assert str(there.value) == str(here.value)


@pytest.mark.parametrize("selector", [{"point": 2}, {"size": -1}, {"by": "roc"}, {"size": "3"}, {"path": ""}])
def test_a_bad_selector_gets_the_error_of_the_grove(served, selector):
    with pytest.raises(SelectionError) as here:
        local(served, "g0", **selector)
    with pytest.raises(SelectionError) as there:
        served.client.score("g0", random_frame(served.models["g0"]), **selector)
    assert str(there.value) == str(here.value)


def test_groves_and_their_descriptions(served):
    assert {grove["name"]: grove["fingerprint"] for grove in served.client.groves()} == {
        name: model.fingerprint for name, model in served.models.items()
    }
    model, described = (
        local(served, "g1", path="ridge", point=2),
        served.client.describe("g1", path="ridge", point=2),
    )
    assert (described["fingerprint"], described["size"]) == (model.fingerprint, model.size)
    assert [item["name"] for item in described["inputs"]] == model.inputs
    assert described["classes"][1] == model.event
    assert described["paths"][1] == {"name": "ridge", "elasticity": 2.0, "points": 3}


def test_the_blend_has_no_elasticity(tmp_path):
    x = np.random.default_rng(0).normal(size=(60, 4))
    gpsserve.train(x, target=x[:, 0] + x[:, 1] ** 2).save(tmp_path / "a.grv")
    with local_server(tmp_path) as server, Client(server.address) as client:
        paths = {path["name"]: path["elasticity"] for path in client.groves()[0]["paths"]}
    assert (paths["compact"], paths["blend"]) == (0, None)


def test_a_pinned_fingerprint(served):
    frame, fingerprint = random_frame(served.models["g0"]), served.models["g0"].fingerprint
    assert len(served.client.score("g0", frame, fingerprint=fingerprint)) == len(frame)
    with pytest.raises(ServerError, match=f"has the fingerprint {fingerprint}, not 'abc'"):
        served.client.score("g0", frame, fingerprint="abc")


def test_an_unknown_grove(served):
    with pytest.raises(ServerError, match=r"no grove 'boston'.*'g0', 'g1'"):
        served.client.describe("boston")


def test_no_server_and_a_silent_one():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with Client(address) as client, pytest.raises(ServerError, match=f"{address} cannot be reached"):
            client.groves()
        silent.listen()
        with (
            Client(address, timeout=0.1) as client,
            pytest.raises(ServerError, match="did not answer"),
        ):
            client.groves()


@pytest.mark.parametrize(
    ("address", "options"),
    [
        ("localhost", {}),
        ("http://localhost:1", {}),
        ("localhost:1", {"cert": "client.pem"}),
        ("localhost:1", {"ca": "absent.pem"}),
        ("localhost:1", {"ca": __file__, "tls": False}),
        ("localhost:1", {"token": "two\nlines"}),
    ],
)
def test_wrong_options(address, options):
    with pytest.raises(OptionError):
        Client(address, **options)
