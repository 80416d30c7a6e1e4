"""Groves on disk, and calls as a client with no help from gpsserve would make them."""

import math
import re
import time
import urllib.request
from collections import Counter
from dataclasses import replace
from pathlib import Path

import grpc
import numpy as np
import pandas as pd
from prometheus_client.parser import text_string_to_metric_families

from gpsserve.grove.file import save_grove
from gpsserve.grove.selection import Selector, select
from gpsserve.serving.protocols.messages import INFERENCE, SCORING, inference, v1
from tests.support.random_models import as_records, random_columns, random_grove


def save_random(path, seed, **shape):
    """Save a random grove, and give its optimal model."""
    grove = random_grove(seed, **shape)
    save_grove(grove, path)
    return select(grove, Selector()).model()


def save_variant(path, number):
    """Save one of a series of groves that take the same records and give other scores."""
    grove = random_grove(0)
    lasso = grove.paths[0]
    coefficients = replace(lasso.coefficients, values=lasso.coefficients.values * (number + 1))
    grove = replace(grove, paths=(replace(lasso, coefficients=coefficients),))
    save_grove(grove, path)
    return select(grove, Selector()).model()


def random_frame(model, seed=0, count=40):
    return pd.DataFrame(random_columns(model, seed, count))


def expected_response(model, columns):
    return model.score(as_records(model, columns)).response


def same_bits(actual, expected):
    actual, expected = np.asarray(actual, float), np.asarray(expected, float)
    known = ~np.isnan(expected)
    return np.array_equal(~np.isnan(actual), known) and actual[known].tobytes() == expected[known].tobytes()


def records_request(grove, columns, **fields):
    request = v1.ScoreRequest(grove=grove, **fields)
    for values in zip(*columns.values(), strict=True):
        request.records.add().update(dict(zip(columns, values, strict=True)))
    return request


def columns_request(grove, columns, **fields):
    request = v1.ScoreColumnsRequest(grove=grove, **fields)
    for name, values in columns.items():
        if any(isinstance(value, str) for value in values):
            request.columns.add(name=name, texts=["" if value is None else str(value) for value in values])
        else:
            request.columns.add(name=name, numbers=[math.nan if value is None else value for value in values])
    return request


def optional(scores, field):
    return [getattr(score, field) if score.HasField(field) else math.nan for score in scores]


class Caller:
    """Calls a method by its name: `caller.Score(request)`. A request can also be bytes."""

    def __init__(self, address):
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        self.channel = grpc.insecure_channel(address, options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.channel.close()

    def __getattr__(self, name):
        if name.startswith(("Server", "Model")):
            path, reply = f"/{INFERENCE}/{name}", getattr(inference, f"{name}Response")
        else:
            path, reply = f"/{SCORING}/{name}", getattr(v1, f"{name.replace('Stream', 'Columns')}Reply")
        kind = self.channel.stream_stream if name == "ScoreStream" else self.channel.unary_unary
        return kind(path, _encoded, reply.FromString)


def _encoded(request):
    return request if isinstance(request, bytes) else request.SerializeToString()


def refusal(call, *arguments, **options):
    """Give the name and text of the status that a call must fail with."""
    try:
        call(*arguments, **options)
    except grpc.RpcError as error:
        return error.code().name, error.details()
    raise AssertionError("the call succeeded")


def eventually(holds, seconds=10.0):
    deadline = time.monotonic() + seconds
    while not (result := holds()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return result


def metric(server, name, **labels):
    """Add up the samples of a metric that have these labels."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(server.metrics_url, timeout=10) as page:
        families = text_string_to_metric_families(page.read().decode())
    sums = Counter()
    for sample in (sample for family in families for sample in family.samples):
        if labels.items() <= sample.labels.items():
            sums[sample.name] += sample.value
    return sums[f"gpsserve_{name}"]


def workers(server):
    tasks = Path(f"/proc/{server.process.pid}/task")
    return sorted(int(pid) for file in tasks.glob("*/children") for pid in file.read_text().split())


def resident_kib(server):
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in (server.process.pid, *workers(server)))
    return sum(int(re.search(r"VmRSS:\s*(\d+)", status)[1]) for status in statuses)
