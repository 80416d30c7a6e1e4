"""Limits, deadlines, stopping, workers and metrics."""

import os
import signal
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from queue import SimpleQueue

import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from gpsserve import Client, ServerError
from gpsserve.serving.local import local_server
from gpsserve.serving.protocols.messages import SCORING, v1
from tests.serving.support import (
    Caller,
    columns_request,
    eventually,
    expected_response,
    metric,
    records_request,
    refusal,
    resident_kib,
    same_bits,
    save_random,
    workers,
)
from tests.support.random_models import random_columns

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="--workers needs Linux")
WORKERS = [1, pytest.param(2, marks=linux_only)]


@pytest.fixture
def model(tmp_path):
    return save_random(tmp_path / "a.grv", 0)


def slow_call(caller, timeout=20):
    """Start a ScoreColumns call whose request comes only once it is put in the queue."""
    queue = SimpleQueue()
    call = caller.channel.stream_unary(f"/{SCORING}/ScoreColumns", None, v1.ScoreColumnsReply.FromString)
    return queue, call.future((queue.get().SerializeToString() for _ in range(1)), timeout=timeout)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_slow_senders_hold_up_nobody_until_the_limit(tmp_path, model):
    columns = random_columns(model, 0)
    request = columns_request("a", columns)
    with local_server(tmp_path, "--max-calls", 20) as server, Caller(server.address) as caller:
        slow = [slow_call(caller) for _ in range(19)]
        assert caller.ScoreColumns(request, timeout=5).response
        batches = SimpleQueue()
        batches.put(request)
        stream = caller.ScoreStream(iter(batches.get, None))
        next(stream)
        eventually(lambda: caller.ScoreColumns.future(request).code().name == "RESOURCE_EXHAUSTED")
        with Client(server.address) as client, pytest.raises(ServerError, match="limit of 20 calls"):
            client.groves()
        assert HealthStub(caller.channel).Check(HealthCheckRequest()).status == HealthCheckResponse.SERVING
        batches.put(None)
        for queue, call in slow:
            queue.put(request)
            assert same_bits(call.result().response, expected_response(model, columns))
        assert caller.ScoreColumns(request).response


def test_a_call_past_its_deadline_is_dropped_and_frees_its_place(tmp_path, model):
    options = ["--max-calls", 1, "--metrics-port", 0]
    with local_server(tmp_path, *options) as server, Caller(server.address) as caller:
        caller.ServerLive(b"")
        queue, call = slow_call(caller, timeout=0.2)
        assert call.code().name == "DEADLINE_EXCEEDED"
        queue.put(columns_request("a", random_columns(model, 0)))
        eventually(lambda: metric(server, "errors_total") == 1)
        long = records_request("a", random_columns(model, 0, 100)).SerializeToString() * 900
        assert refusal(caller.Score, long, timeout=0.1)[0] == "DEADLINE_EXCEEDED"
        eventually(lambda: metric(server, "errors_total") == 2)
        assert metric(server, "records_total") == 0
        assert caller.ListGroves(b"").groves


@pytest.mark.parametrize("count", WORKERS)
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_calls_in_flight_finish(tmp_path, model, count, number):
    columns = random_columns(model, 0)
    with local_server(tmp_path, "--workers", count) as server, Caller(server.address) as caller:
        children = workers(server)
        watch = HealthStub(caller.channel).Watch(HealthCheckRequest(), timeout=20)
        assert next(watch).status == HealthCheckResponse.SERVING
        queue, call = slow_call(caller)
        caller.ListGroves(b"")
        server.process.send_signal(number)
        assert next(watch).status == HealthCheckResponse.NOT_SERVING
        time.sleep(0.1)
        queue.put(columns_request("a", columns))
        assert same_bits(call.result().response, expected_response(model, columns))
        assert server.process.wait(10) == 0
        assert not any(map(is_running, children))
        assert "Traceback" not in server.log_file.read_text()


def test_sigterm_finishes_the_calls_that_still_wait_their_turn(tmp_path, model):
    request = records_request("a", random_columns(model, 0, 200)).SerializeToString()
    with local_server(tmp_path) as server, Caller(server.address) as caller:
        caller.Score(request)
        calls = [caller.Score.future(request, timeout=30) for _ in range(200)]
        server.process.terminate()
        assert {call.code().name for call in calls} == {"OK"}


def test_a_flood_is_refused_rather_than_queued(tmp_path, model):
    request = records_request("a", random_columns(model, 0, 300)).SerializeToString()
    with local_server(tmp_path, "--max-calls", 100) as server, Caller(server.address) as caller:
        caller.Score(request)
        calls = [caller.Score.future(request, timeout=30) for _ in range(1500)]
        assert {call.code().name for call in calls} == {"OK", "RESOURCE_EXHAUSTED"}


@linux_only
def test_memory_comes_back_after_large_and_oversized_requests(tmp_path, model):
    columns = {name: values * 2500 for name, values in random_columns(model, 0).items()}
    large, oversized = columns_request("a", columns).SerializeToString(), bytes(17 << 20)
    with local_server(tmp_path) as server, Caller(server.address) as caller:
        caller.ScoreColumns(large)
        time.sleep(0.6)
        warm = resident_kib(server)
        calls = [caller.ScoreColumns.future(request) for request in [large, oversized] * 4]
        assert [call.code().name for call in calls] == ["OK", "RESOURCE_EXHAUSTED"] * 4
        # gRPC keeps a connection's last buffers until the connection is closed or used again.
        caller.channel.close()
        eventually(lambda: resident_kib(server) < 1.1 * warm)


def test_the_grace_ends_a_call_that_never_finishes(tmp_path, model):
    with local_server(tmp_path, "--grace", 0.2) as server, Caller(server.address) as caller:
        caller.ListGroves(b"")
        queue, call = slow_call(caller)
        server.process.terminate()
        assert server.process.wait(10) == 0
        assert call.code().name in ("UNAVAILABLE", "CANCELLED")
        queue.put(v1.ScoreColumnsRequest())


@pytest.mark.parametrize("first", WORKERS)
def test_a_port_in_use_is_an_error_and_is_free_once_its_server_stops(tmp_path, model, first):
    with local_server(tmp_path, "--workers", first) as server, Caller(server.address) as caller:
        port = server.address.split(":")[1]
        for options in (["--port", port], ["--port", port, "--workers", first], ["--metrics-port", port]):
            with (
                pytest.raises(ServerError, match=f"Cannot listen on {server.address}"),
                local_server(tmp_path, *options),
            ):
                pass
        assert caller.ListGroves(b"").groves
        server.process.terminate()
        server.process.wait()
    with local_server(tmp_path, "--port", port, "--workers", first) as again, Caller(again.address) as caller:
        assert caller.ListGroves(b"").groves


@linux_only
def test_dead_workers_are_replaced_with_the_last_good_grove_and_counts_stay(tmp_path, model):
    request = columns_request("a", random_columns(model, 0))
    with local_server(tmp_path, "--workers", 2, "--metrics-port", 0) as server, ExitStack() as stack:
        for _ in range(30):
            stack.enter_context(Caller(server.address)).ScoreColumns(request)
        assert metric(server, "records_total") == 30 * 40
        (tmp_path / "a.grv").write_bytes(b"damaged")
        dead = workers(server)
        for pid in dead:
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: metric(server, "worker_restarts_total") == metric(server, "workers") == 2, 30)
        assert len(set(workers(server)) - set(dead)) == 2
        assert (
            stack.enter_context(Caller(server.address)).ScoreColumns(request).model.fingerprint
            == model.fingerprint
        )
        assert metric(server, "records_total") == 31 * 40
        assert metric(server, "grove_workers", fingerprint=model.fingerprint) == 2


@linux_only
def test_connections_spread_over_workers_and_none_outlives_a_killed_supervisor(tmp_path, model):
    with local_server(tmp_path, "--workers", 2) as server, ExitStack() as stack:
        before = {pid: len(list(Path(f"/proc/{pid}/fd").iterdir())) for pid in workers(server)}
        for _ in range(30):
            stack.enter_context(Caller(server.address)).ListGroves(b"")
        assert [len(list(Path(f"/proc/{pid}/fd").iterdir())) > before[pid] for pid in before] == [True, True]
        server.process.kill()
        eventually(lambda: not any(map(is_running, before)))


def test_metrics_count_what_was_scored(tmp_path, model):
    columns = random_columns(model, 0)
    columns[model.numbers[0].name][0] = "many"
    good = {item: columns[item.name][1:] for item in model.inputs}
    filled = sum(value in (None, "") for item in good if item.fill is not None for value in good[item])
    unseen = sum(value in ("never seen", 77.0) for values in good.values() for value in values)
    with local_server(tmp_path, "--metrics-port", 0) as server, Caller(server.address) as caller:
        caller.Score(records_request("a", columns))
        caller.ScoreColumns(columns_request("a", columns))
        refusal(caller.Score, v1.ScoreRequest(grove="a", fingerprint="other"))
        expected = {
            "calls_total": 3,
            "errors_total": 1,
            "records_total": 2 * 39,
            "record_errors_total": 2,
            "missing_values_filled_total": 2 * filled,
            "unseen_levels_total": 2 * unseen,
            "call_seconds_count": 3,
        }
        assert {name: metric(server, name, grove="a") for name in expected} == expected
        assert metric(server, "calls_total", method="Score", code="FAILED_PRECONDITION") == 1
        assert metric(server, "call_seconds_bucket", le="10") == 3
        assert metric(server, "call_seconds_sum") > 0
