"""The Open Inference Protocol (KServe V2). A model is a grove, and its version is a fingerprint."""

from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpsserve.errors import DataError, GpsserveError, listed, quoted
from gpsserve.grove.selection import Selector
from gpsserve.model.inputs import CategoryInput
from gpsserve.model.reasons import checked_explain
from gpsserve.model.records import Records, score_columns
from gpsserve.serving.core.faults import NotFound, OtherFingerprint
from gpsserve.serving.core.registry import Choice, Registry
from gpsserve.serving.core.scored import Scored
from gpsserve.serving.core.scorer import Scorer
from gpsserve.serving.protocols.calls import Context, Method
from gpsserve.serving.protocols.health import Health
from gpsserve.serving.protocols.messages import inference
from gpsserve.serving.protocols.tensors import (
    datatype_of,
    fill_contents,
    raw_contents,
    read_tensor,
    record_count,
)

_PARAMETERS = [*(item.name for item in fields(Selector)), "explain"]
_IGNORED_PARAMETERS = frozenset({"content_type", "priority", "timeout"})


class InferenceService:
    def __init__(self, registry: Registry, health: Health) -> None:
        self._registry = registry
        self._health = health
        self.methods = {
            "ServerLive": Method(inference.ServerLiveRequest, self._live, is_probe=True),
            "ServerReady": Method(inference.ServerReadyRequest, self._ready, is_probe=True),
            "ServerMetadata": Method(inference.ServerMetadataRequest, self._server_metadata),
            "ModelReady": Method(inference.ModelReadyRequest, self._model_ready, grove_field="name"),
            "ModelMetadata": Method(inference.ModelMetadataRequest, self._model_metadata, grove_field="name"),
            "ModelInfer": Method(inference.ModelInferRequest, self._infer, grove_field="model_name"),
        }

    def _scorer(self, name: str, version: str, choice: Choice = ()) -> Scorer:
        try:
            return self._registry.find(name).scorer(choice, version)
        except OtherFingerprint as error:
            raise NotFound(str(error)) from None

    def _live(self, request: Any, context: Context) -> bytes:
        return inference.ServerLiveResponse(live=True).SerializeToString()

    def _ready(self, request: Any, context: Context) -> bytes:
        return inference.ServerReadyResponse(ready=self._health.ready).SerializeToString()

    def _server_metadata(self, request: Any, context: Context) -> bytes:
        from importlib.metadata import version

        return inference.ServerMetadataResponse(
            name="gpsserve", version=version("gpsserve")
        ).SerializeToString()

    def _model_ready(self, request: Any, context: Context) -> bytes:
        try:
            self._scorer(request.name, request.version)
        except GpsserveError:
            return inference.ModelReadyResponse(ready=False).SerializeToString()
        return inference.ModelReadyResponse(ready=self._health.ready).SerializeToString()

    def _model_metadata(self, request: Any, context: Context) -> bytes:
        scorer = self._scorer(request.name, request.version)
        model = scorer.model
        reply = inference.ModelMetadataResponse(
            name=scorer.grove, versions=[scorer.fingerprint], platform="gpsserve"
        )
        for item in model.inputs:
            is_text = isinstance(item, CategoryInput) and not item.levels.numeric
            reply.inputs.add(name=item.name, datatype="BYTES" if is_text else "FP64", shape=[-1])
        for name in model.columns[len(model.inputs) :]:
            reply.inputs.add(name=name, datatype="FP64", shape=[-1])
        no_records = Records(
            np.empty((len(model.numbers), 0)),
            np.empty((len(model.categories), 0), np.int32),
            roles=dict.fromkeys(model.target.offsets, np.empty(0)),
        )
        for name, values in score_columns(model.target, model.score(no_records), None).items():
            reply.outputs.add(name=name, datatype=datatype_of(values), shape=[-1])
        return reply.SerializeToString()

    def _infer(self, request: Any, context: Context) -> bytes:
        choice, explain = _read_parameters(request.parameters)
        scorer = self._scorer(request.model_name, request.model_version, choice)
        scored = _score(scorer, request, explain)
        columns = score_columns(scorer.model.target, scored.scores, scored.observed, scored.reasons)
        if request.outputs:
            columns = _requested(request.outputs, columns)
        reply = inference.ModelInferResponse(id=request.id)
        shape = request.inputs[0].shape[:]
        for name, values in columns.items():
            tensor = reply.outputs.add(name=name, datatype=datatype_of(values), shape=shape)
            if request.raw_input_contents:
                reply.raw_output_contents.append(raw_contents(values))
            else:
                fill_contents(tensor.contents, values)
        return _encoded_model(scorer) + reply.SerializeToString()


def _read_parameters(parameters: Any) -> tuple[Choice, int]:
    """Give the selector, and the number of reasons."""
    if not parameters:
        return (), 0
    given = {}
    for name in sorted(set(parameters) - _IGNORED_PARAMETERS):
        kind = parameters[name].WhichOneof("parameter_choice")
        if name not in _PARAMETERS or kind is None:
            raise DataError(
                f"The parameter {quoted(name)} is unknown or has no value. Use {', '.join(_PARAMETERS)}."
            )
        given[name] = getattr(parameters[name], kind)
    explain = checked_explain(given.pop("explain", None))
    return tuple(given.items()), explain


def _score(scorer: Scorer, request: Any, explain: int) -> Scored:
    tensors, raws = request.inputs[:], request.raw_input_contents
    if not tensors:
        raise DataError("The request has no inputs. Send one tensor a column.")
    if raws and len(raws) != len(tensors):
        raise DataError(f"The request has {len(tensors):,} inputs, and raw contents for {len(raws):,}.")
    count, names = record_count(tensors[0]), tuple([tensor.name for tensor in tensors])
    if explain:
        scorer.check_reasons(count, explain, named=True)
    scored = scorer.score_columns(
        names, count, lambda at: read_tensor(tensors[at], raws[at] if raws else None, count), explain
    )
    # The protocol has no place for one record's error, and a NaN alone would pass unnoticed.
    for record, error in scored.errors.items():
        raise DataError(f"In record {record + 1:,}, {error}")
    return scored


def _requested(outputs: Any, columns: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    for output in outputs:
        if output.name not in columns:
            raise DataError(f"There is no output {quoted(output.name)}. These inputs give {listed(columns)}.")
    return {output.name: columns[output.name] for output in outputs}


def _encoded_model(scorer: Scorer) -> bytes:
    """Give the fields of a reply that depend only on the model."""
    if "inference" not in scorer.kept:
        origin = scorer.model.origin
        reply = inference.ModelInferResponse(model_name=scorer.grove, model_version=scorer.fingerprint)
        reply.parameters["path"].string_param = origin.path
        reply.parameters["point"].int64_param = origin.point
        scorer.kept["inference"] = reply.SerializeToString()
    return scorer.kept["inference"]
