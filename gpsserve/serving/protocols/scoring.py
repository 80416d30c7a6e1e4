"""The service gpsserve.v1.Scoring."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpsserve.errors import DataError, quoted
from gpsserve.model.values import Value
from gpsserve.serving.core.faults import Abandoned
from gpsserve.serving.core.registry import Choice, Registry
from gpsserve.serving.core.scored import Scored
from gpsserve.serving.core.scorer import Scorer, check_record_count
from gpsserve.serving.core.values import DOUBLES, Column
from gpsserve.serving.protocols.calls import Answer, Context, Method
from gpsserve.serving.protocols.descriptions import description, grove_summary, model_id
from gpsserve.serving.protocols.messages import encoded_field, v1
from gpsserve.serving.protocols.reasons import add_reasons, encoded_reasons
from gpsserve.serving.protocols.sparse import read_sparse, sparse_scorer

_REPLY_FIELDS = {field.name: field.number for field in v1.ScoreColumnsReply.DESCRIPTOR.fields}
_RECORDS_BETWEEN_DEADLINE_CHECKS = 32


class ScoringService:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self.methods = {
            "Score": Method(v1.ScoreRequest, self._score, grove_field="grove"),
            "ScoreColumns": Method(v1.ScoreColumnsRequest, self._score_columns, grove_field="grove"),
            "ScoreStream": Method(v1.ScoreColumnsRequest, open_stream=self._open_stream, grove_field="grove"),
            "ListGroves": Method(v1.ListGrovesRequest, self._list_groves),
            "DescribeGrove": Method(v1.DescribeGroveRequest, self._describe_grove, grove_field="grove"),
        }

    def _scorer(self, request: Any) -> Scorer:
        return self._registry.find(request.grove).scorer(_choice(request), request.fingerprint)

    def _score(self, request: Any, context: Context) -> bytes:
        scorer, records = self._scorer(request), request.records
        count = len(records)
        check_record_count(count)
        if explain := request.explain:
            scorer.check_reasons(count, explain, named=True)
        scored = (sparse_scorer(scorer) if request.sparse else scorer).score_rows(
            [records[0].fields] if count == 1 else _rows(records, context), _pick, explain
        )
        return _encoded_model(scorer) + _records_reply(scorer, scored, count).SerializeToString()

    def _score_columns(self, request: Any, context: Context) -> bytes:
        return _answer_columns(self._scorer(request), request)

    def _open_stream(self) -> Answer:
        held: dict[tuple[str, Choice, str], Scorer] = {}

        def answer(request: Any, context: Context) -> bytes:
            key = (request.grove, _choice(request), request.fingerprint)
            scorer = held.get(key) or self._scorer(request)
            held.clear()
            if request.fingerprint:
                held[key] = scorer
            return _answer_columns(scorer, request)

        return answer

    def _list_groves(self, request: Any, context: Context) -> bytes:
        return v1.ListGrovesReply(
            groves=map(grove_summary, self._registry.groves.values())
        ).SerializeToString()

    def _describe_grove(self, request: Any, context: Context) -> bytes:
        served = self._registry.find(request.grove)
        scorer = served.scorer(_choice(request), request.fingerprint)
        if "description" not in scorer.kept:
            scorer.kept["description"] = description(served, scorer).SerializeToString()
        return scorer.kept["description"]


def _choice(request: Any) -> Choice:
    if not request.HasField("selector"):
        return ()
    return tuple([(field.name, value) for field, value in request.selector.ListFields()])


def _encoded_model(scorer: Scorer) -> bytes:
    """Give the field that starts both kinds of reply."""
    if "model" not in scorer.kept:
        scorer.kept["model"] = v1.ScoreReply(model=model_id(scorer)).SerializeToString()
    return scorer.kept["model"]


def _rows(records: Any, context: Context) -> Iterator[Any]:
    for position, record in enumerate(records, 1):
        if position % _RECORDS_BETWEEN_DEADLINE_CHECKS == 0 and not context.is_active():
            raise Abandoned
        yield record.fields


def _pick(fields: Any, names: list[str]) -> list[Value]:
    return [
        (value := fields[name]).number_value or value.string_value or _other(value, name) for name in names
    ]


def _other(value: Any, name: str) -> Value:
    """Read a value that is neither a non-zero number nor a word."""
    kind = value.WhichOneof("kind")
    if kind in ("number_value", "string_value"):
        return getattr(value, kind)
    if kind == "bool_value":
        return str(value.bool_value)  # as in a frame, a truth value is its word
    if kind != "null_value":
        raise DataError(f"{quoted(name)} must be a number, a text, a truth value or null.")
    return None


def _records_reply(scorer: Scorer, scored: Scored, count: int) -> Any:
    (response, residual, link, is_event, unseen), observed, errors, reasons = scored
    classes = scorer.model.target.classes
    reply, good = v1.ScoreReply(), 0
    for record in range(count):
        entry = reply.scores.add()
        entry.caseid = record + 1
        if record in errors:
            entry.error = errors[record]
            continue
        if not math.isnan(value := response.item(good)):
            entry.response = value
            if classes and link is not None and is_event is not None:
                entry.link, entry.predicted_class = link.item(good), classes.items[is_event.item(good)].name
        if observed is not None and not math.isnan(value := observed.item(good)):
            entry.observed = value
        if residual is not None and not math.isnan(value := residual.item(good)):
            entry.residual = value
        if unseen is not None:
            entry.unseen = unseen.item(good)
        good += 1
    if reasons:
        add_reasons([entry for entry in reply.scores if not entry.error], reasons)
    return reply


def _answer_columns(scorer: Scorer, request: Any) -> bytes:
    columns = request.columns[:]
    sparse = read_sparse(request) if request.HasField("sparse") else None
    if sparse is not None:
        count = len(sparse.counts)
    elif request.HasField("record_count") or not columns:
        count = request.record_count
    else:
        count = len(columns[0].codes or columns[0].numbers or columns[0].texts)
    names = tuple([column.name for column in columns])
    if explain := request.explain:
        scorer.check_reasons(count, explain, named=False)
    scores, observed, errors, reasons = (
        scorer.score_columns(names, count, lambda at: _column(columns[at], count), explain)
        if sparse is None
        else sparse_scorer(scorer).score_columns(
            sparse, names, lambda at: _column(columns[at], count), explain
        )
    )
    parts = [_encoded_model(scorer)]
    for name, values in (
        ("response", scores.response),
        ("observed", observed),
        ("residual", scores.residual),
        ("link", scores.link),
    ):
        if values is not None:
            parts.append(encoded_field(_REPLY_FIELDS[name], values.astype(DOUBLES, copy=False).tobytes()))
    if errors or scores.is_event is not None or scores.unseen is not None:
        rest = v1.ScoreColumnsReply(
            is_event=None if scores.is_event is None else scores.is_event.tolist(),
            unseen=None if scores.unseen is None else scores.unseen.tolist(),
            errors=[v1.RecordError(caseid=record + 1, error=error) for record, error in errors.items()],
        )
        parts.append(rest.SerializeToString())
    if reasons:
        parts += encoded_reasons(reasons)
    return b"".join(parts)


def _packed_numbers(message: Any, count: int) -> bytes:
    """With nothing else left in a column, its encoding ends with its numbers, as little-endian doubles."""
    message.ClearField("name")
    message.DiscardUnknownFields()
    encoded = message.SerializeToString()
    return encoded[len(encoded) - 8 * count :]


def _column(message: Any, count: int) -> Column | bytes:
    numbers, texts, codes = message.numbers, message.texts, message.codes
    if numbers and texts:
        raise DataError(f"The column {quoted(message.name)} has both numbers and texts. Send one kind.")
    length = len(codes or numbers or texts)
    if length != count:
        raise DataError(
            f"The column {quoted(message.name)} has {length:,} values, and the request has {count:,} records."
        )
    if not codes:
        return Column(texts) if texts else _packed_numbers(message, count)
    values = texts[:] if texts else np.asarray(numbers, np.float64)
    check_record_count(len(values))
    positions = np.asarray(codes, np.uint32)
    if positions.max() >= len(values):
        raise DataError(f"The column {quoted(message.name)} has a code past its {len(values):,} values.")
    return Column(values, positions)
