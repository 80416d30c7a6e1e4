"""The requests that serving.py sends, each with the way to read RESPONSE from its reply."""

import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpsserve.serving.protocols.messages import INFERENCE, SCORING, inference, v1


class Call(NamedTuple):
    path: str
    request: bytes
    response: Callable[[bytes], Any]


def records_call(grove: str, frame: pd.DataFrame) -> Call:
    request = v1.ScoreRequest(grove=grove)
    for record in frame.to_dict("records"):
        request.records.add().update(record)
    return Call(
        f"/{SCORING}/Score",
        request.SerializeToString(),
        lambda reply: [score.response for score in v1.ScoreReply.FromString(reply).scores],
    )


def columns_call(grove: str, frame: pd.DataFrame) -> Call:
    request = v1.ScoreColumnsRequest(grove=grove)
    for name, column in frame.items():
        if column.dtype == float:
            request.columns.add(name=name, numbers=column.tolist())
        else:
            codes, texts = pd.factorize(column)
            request.columns.add(name=name, texts=list(texts), codes=codes.tolist())
    return Call(
        f"/{SCORING}/ScoreColumns",
        request.SerializeToString(),
        lambda reply: list(v1.ScoreColumnsReply.FromString(reply).response),
    )


def named_tensors_call(model: str, frame: pd.DataFrame) -> Call:
    request = inference.ModelInferRequest(model_name=model)
    for name, column in frame.items():
        if column.dtype == float:
            request.inputs.add(name=name, datatype="FP64", shape=[len(frame)])
            request.raw_input_contents.append(column.to_numpy().tobytes())
        else:
            tensor = request.inputs.add(name=name, datatype="BYTES", shape=[len(frame)])
            tensor.parameters["content_type"].string_param = "str"
            elements = (struct.pack("<I", len(text)) + text for text in map(str.encode, column))
            request.raw_input_contents.append(b"".join(elements))
    return _inference_call(request)


def one_tensor_call(model: str, frame: pd.DataFrame) -> Call:
    request = inference.ModelInferRequest(model_name=model, raw_input_contents=[frame.to_numpy().tobytes()])
    request.inputs.add(name="x", datatype="FP64", shape=frame.shape)
    return _inference_call(request)


def _inference_call(request: Any) -> Call:
    return Call(
        f"/{INFERENCE}/ModelInfer",
        request.SerializeToString(),
        lambda reply: np.frombuffer(inference.ModelInferResponse.FromString(reply).raw_output_contents[0]),
    )
