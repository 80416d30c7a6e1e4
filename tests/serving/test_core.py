"""What only shows from inside the server's process."""

import gc
import weakref
from types import SimpleNamespace
from unittest.mock import Mock

import grpc
import numpy as np
import pytest

from gpsserve import DataError
from gpsserve.limits import MOST_CACHED_POINTS
from gpsserve.model.records import Records
from gpsserve.serving.core.counts import Counts
from gpsserve.serving.core.registry import Registry
from gpsserve.serving.protocols.calls import Calls, Method, refuse
from gpsserve.serving.protocols.messages import v1
from tests.support.random_models import random_grove, random_model


def test_selected_points_are_kept_up_to_a_bound():
    registry = Registry(Counts())
    registry.replace({"a": random_grove(0)})
    served = registry.find("a")
    assert served.scorer((("size", 5),)) is served.scorer((("size", 5),))
    scorers = [weakref.ref(served.scorer((("size", size),))) for size in range(10 * MOST_CACHED_POINTS)]
    assert sum(scorer() is not None for scorer in scorers) == MOST_CACHED_POINTS


def test_a_replaced_grove_is_freed_at_once_and_an_unchanged_one_is_kept():
    registry, kept = Registry(Counts()), random_grove(1)
    registry.replace({"a": random_grove(0), "b": kept})
    old = [weakref.ref(item) for item in (registry.find("a").grove, registry.find("a").scorer().model)]
    scorer = registry.find("b").scorer()
    gc.disable()
    try:
        registry.replace({"a": random_grove(2), "b": kept})
        assert [reference() for reference in old] == [None, None]
    finally:
        gc.enable()
    assert registry.find("b").scorer() is scorer


def test_a_fault_of_our_own_shows_neither_to_the_client_nor_with_its_text(caplog):
    def answer(request, context):
        raise KeyError(request.grove)

    counts, context = Counts(), Mock()
    handler = Calls(Registry(counts), counts, Mock(), 1).handler("Score", Method(v1.ScoreRequest, answer))
    handler.stream_unary(iter([v1.ScoreRequest(grove="secret").SerializeToString()]), context)
    context.set_code.assert_called_once_with(grpc.StatusCode.INTERNAL)
    context.set_details.assert_called_once_with("The server failed. Its log has the cause.")
    (record,) = caplog.records
    assert "KeyError" in record.message and "in answer" in record.facts["traceback"]
    assert "secret" not in str(vars(record))


def test_a_long_message_fits_in_a_status():
    details = []
    refuse(DataError("東" * 5000), SimpleNamespace(set_code=Mock(), set_details=details.append))
    assert details[0].startswith("東東") and 3 * len(details[0].encode()) < 8192


@pytest.mark.parametrize("count", [2, 3, 9, 257, 9000])
@pytest.mark.parametrize("order", "CF")
def test_terms_are_added_in_one_order_whatever_the_shape_of_a_request(count, order):
    model, rng = random_model(0, term_count=12 if count > 1000 else 3000), np.random.default_rng(count)
    numbers = np.asarray(rng.normal(size=(len(model.numbers), count)), order=order)
    levels = np.asarray(rng.integers(2, size=(len(model.categories), count)), order=order)
    alone = [model.score(Records(numbers[:, [at]], levels[:, [at]])).response[0] for at in range(count)]
    assert model.score(Records(numbers, levels)).response.tolist() == alone
