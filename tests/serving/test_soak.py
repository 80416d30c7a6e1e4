"""A million records, 200 reloads, a killed worker and bad requests, all at once."""

import os
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from gpsserve.serving.local import local_server
from gpsserve.serving.protocols.messages import v1
from tests.serving.support import (
    Caller,
    columns_request,
    eventually,
    expected_response,
    metric,
    optional,
    records_request,
    resident_kib,
    same_bits,
    save_variant,
    workers,
)
from tests.support.random_models import random_columns

RECORDS, RELOADS, SECONDS = 1_000_000, 200, 120


def worker_of(caller, server):
    """Find the worker that holds a caller's connection, from the socket that its first call opens."""

    def sockets(pid):
        return {entry.name for entry in Path(f"/proc/{pid}/fd").iterdir()}

    before = {pid: sockets(pid) for pid in workers(server)}
    caller.ListGroves(b"")
    (pid,) = (pid for pid in before if sockets(pid) - before[pid])
    return pid


class Traffic:
    """Calls until `done`. Every reply must be exactly that of the model that it names."""

    def __init__(self, models):
        columns = random_columns(models[0], 0, 1000)
        one = {name: values[:1] for name, values in columns.items()}
        self.expected = {model.fingerprint: expected_response(model, columns) for model in models}
        self.batch, self.record = (
            request.SerializeToString()
            for request in (columns_request("a", columns), records_request("a", one))
        )
        self.done = threading.Event()
        self.deadline = time.monotonic() + SECONDS

    def going(self):
        return not self.done.is_set() and time.monotonic() < self.deadline

    def send_good(self, caller, tally):
        while self.going():
            for method, request in ((caller.ScoreColumns, self.batch), (caller.Score, self.record)):
                call = method.future(request, timeout=30)
                tally[call.code().name] += 1
                if call.code().name == "OK":
                    reply = call.result()
                    response = reply.response if request is self.batch else optional(reply.scores, "response")
                    count = 1000 if request is self.batch else 1
                    assert same_bits(response, self.expected[reply.model.fingerprint][:count])
                    tally["records"] += count
                else:
                    time.sleep(0.01)

    def send_bad(self, caller):
        oversized = v1.ScoreRequest(grove="a" * (2 << 20)).SerializeToString()
        bad = [(oversized, "RESOURCE_EXHAUSTED"), (self.batch[:-3], "INVALID_ARGUMENT"), (b"", "NOT_FOUND")]
        while self.going():
            for request, status in bad:
                assert caller.ScoreColumns.future(request, timeout=30).code().name == status
            time.sleep(0.02)


@pytest.mark.skipif(sys.platform != "linux", reason="--workers needs Linux")
def test_soak(tmp_path):
    file = tmp_path / "a.grv"
    models = [save_variant(file, number) for number in range(7)]
    traffic = Traffic(models)
    options = ["--workers", 2, "--reload-every", 0.01, "--metrics-port", 0, "--max-message-mib", 1]
    with local_server(tmp_path, *options) as server, ExitStack() as stack:
        doomed, survivor = workers(server)
        callers = {doomed: [], survivor: []}
        while min(map(len, callers.values())) < 2:
            caller = stack.enter_context(Caller(server.address))
            callers[worker_of(caller, server)].append(caller)
        steady, hit = Counter(), Counter()
        pool = stack.enter_context(ThreadPoolExecutor())
        stack.callback(traffic.done.set)
        senders = [
            pool.submit(traffic.send_good, callers[survivor][0], steady),
            pool.submit(traffic.send_good, callers[doomed][0], hit),
            pool.submit(traffic.send_bad, callers[survivor][1]),
        ]

        def reload(times):
            for number in range(times):
                fingerprint = save_variant(file, number % len(models)).fingerprint
                eventually(lambda: callers[survivor][0].ListGroves(b"").groves[0].fingerprint == fingerprint)  # noqa: B023

        reload(len(models) * 2)
        warm = resident_kib(server)
        reload(RELOADS // 2)
        os.kill(doomed, signal.SIGKILL)
        eventually(
            lambda: metric(server, "worker_restarts_total") == 1 and metric(server, "workers") == 2, 30
        )
        reload(RELOADS // 2)
        eventually(lambda: steady["records"] + hit["records"] >= RECORDS, SECONDS)
        growth = resident_kib(server) / warm
        traffic.done.set()
        for sender in senders:
            sender.result()
        assert set(steady) == {"OK", "records"}
        assert set(hit) <= {"OK", "records", "UNAVAILABLE"}
        assert metric(server, "reloads_total", result="loaded") >= RELOADS
        print(f"Memory grew {growth:.3f} times. The survivor had {dict(steady)}, and the other {dict(hit)}.")
        assert growth < 1.1
