"""The Open Inference Protocol, through Triton's own client and its own message classes."""

import struct

import numpy as np
import pytest
import tritonclient.grpc as triton
from tritonclient.grpc import service_pb2
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

import gpsserve
from gpsserve.serving.protocols.messages import POOL
from tests.serving.support import expected_response, random_frame, refusal, same_bits
from tests.support.random_models import random_columns


@pytest.fixture(scope="module")
def client(served):
    with triton.InferenceServerClient(served.server.address) as client:
        yield client


def tensors(columns, shape=(-1,)):
    inputs = []
    for name, values in columns.items():
        if not isinstance(values, np.ndarray):
            is_text = any(isinstance(value, str) for value in values)
            values = np.array(values, object if is_text else float)
        values = values.reshape(shape)
        inputs.append(triton.InferInput(name, values.shape, np_to_triton_dtype(values.dtype)))
        inputs[-1].set_data_from_numpy(values)
    return inputs


def with_empty_for_null(columns):
    """tritonclient sends None as that word, which is a real level of the served groves."""
    return {
        name: [value or "" for value in values] if any(isinstance(value, str) for value in values) else values
        for name, values in columns.items()
    }


def test_our_fields_are_those_of_tritonclient():
    def fields(message):
        own = {(message.full_name, f.name, f.number, f.type, f.is_repeated) for f in message.fields}
        return own.union(*map(fields, message.nested_types))

    for name, message in POOL.FindFileByName("inference.proto").message_types_by_name.items():
        assert fields(message) <= fields(getattr(service_pb2, name).DESCRIPTOR)


@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_outputs_are_the_score_columns(served, client, name, shape):
    model = served.models[name]
    result = client.infer(name, tensors(with_empty_for_null(random_columns(model, 0)), shape), request_id="7")
    expected = (
        gpsserve.load(served.folder / f"{name}.grv")
        .select()
        .score(random_frame(model))
        .drop(columns="CASEID")
    )
    reply = result.get_response()
    assert (reply.model_name, reply.model_version, reply.id) == (name, model.fingerprint, "7")
    assert [output.name for output in reply.outputs] == list(expected)
    for column in expected:
        values = result.as_numpy(column)
        assert values.shape == (40, *shape[1:])
        if values.dtype == object:
            assert [text.decode() for text in values.ravel()] == expected[column].fillna("").tolist()
        else:
            assert same_bits(values.ravel(), expected[column].astype(float))


def test_typed_contents_get_typed_contents(served, name):
    model = served.models[name]
    columns = with_empty_for_null(random_columns(model, 1))
    request = service_pb2.ModelInferRequest(model_name=name)
    for key, values in columns.items():
        if isinstance(values[0], str):
            request.inputs.add(name=key, datatype="BYTES", shape=[40]).contents.bytes_contents.extend(
                map(str.encode, values)
            )
        else:
            request.inputs.add(name=key, datatype="FP64", shape=[40]).contents.fp64_contents.extend(
                np.array(values, float)
            )
    reply = served.caller.ModelInfer(request)
    assert not reply.raw_output_contents
    assert same_bits(reply.outputs[0].contents.fp64_contents, expected_response(model, columns))
    assert all(len(output.contents.ListFields()[0][1]) == 40 for output in reply.outputs)


@pytest.mark.parametrize("dtype", ["f2", "f4", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"])
def test_every_numeric_datatype(served, client, dtype):
    model = served.models["g0"]
    columns = {item.name: [0.0, 1.0, 20.0] for item in model.inputs}
    result = client.infer("g0", tensors({name: np.array(values, dtype) for name, values in columns.items()}))
    assert same_bits(result.as_numpy("RESPONSE"), expected_response(model, columns))


def test_none_and_nan_are_missing_unless_they_are_levels(served, client, name):
    model = served.models[name]
    sent = {column: np.array([None, np.nan], object) for column in model.columns}
    meant = {column: [None, None] for column in model.columns}
    meant |= {item.name: ["None", None] for item in model.categories if item.levels.code("None") >= 0}
    result = client.infer(name, tensors(sent))
    assert same_bits(result.as_numpy("RESPONSE"), expected_response(model, meant))
    assert not result.as_numpy("UNSEEN").any()


def test_the_selector_version_and_outputs(served, client):
    model = gpsserve.load(served.folder / "g1.grv").select(path="ridge", point=2)
    inputs = tensors(with_empty_for_null(random_columns(served.models["g1"], 0)))
    options = {"parameters": {"elasticity": 2, "point": 2}, "priority": 1, "timeout": 10**7}
    result = client.infer("g1", inputs, model.fingerprint, [triton.InferRequestedOutput("LINK")], **options)
    assert [output.name for output in result.get_response().outputs] == ["LINK"]
    assert result.get_response().parameters["point"].int64_param == 2
    assert same_bits(result.as_numpy("LINK"), model.score(random_frame(served.models["g1"]))["LINK"])
    for arguments, status in [
        ({"model_version": model.fingerprint}, "NOT_FOUND"),
        ({"parameters": {"sise": 3}}, "INVALID_ARGUMENT"),
        ({"parameters": {"size": "3"}}, "INVALID_ARGUMENT"),
        ({"outputs": [triton.InferRequestedOutput("predict")]}, "INVALID_ARGUMENT"),
    ]:
        with pytest.raises(InferenceServerException, match=status):
            client.infer("g1", inputs, **arguments)


def test_metadata_and_readiness(served, client):
    model = served.models["g1"]
    assert client.is_server_live() and client.is_server_ready()
    assert client.get_server_metadata().name == "gpsserve"
    assert client.is_model_ready("g1") and client.is_model_ready("g1", model.fingerprint)
    assert not client.is_model_ready("g1", "1") and not client.is_model_ready("../g1")
    metadata = client.get_model_metadata("g1")
    assert list(metadata.versions) == [model.fingerprint]
    assert [item.name for item in metadata.inputs] == [item.name for item in model.inputs]
    columns = {
        item.name: np.array([1], object if item.datatype == "BYTES" else float) for item in metadata.inputs
    }
    outputs = client.infer("g1", tensors(columns)).get_response().outputs
    assert [(item.name, item.datatype) for item in metadata.outputs] == [
        (item.name, item.datatype) for item in outputs
    ]


def element(text):
    return struct.pack("<I", len(text)) + text


@pytest.mark.parametrize(
    ("datatype", "shape", "raw", "cause"),
    [
        ("BYTES", [2], element(b"1") + b"\xff\xff\xff\xff2", "does not hold"),
        ("BYTES", [2], element(b"1") + b"\x01\x00", "does not hold"),
        ("BYTES", [2], element(b"1"), "does not hold"),
        ("BYTES", [2], element(b"1") * 3, "does not hold"),
        ("BYTES", [2], element(b"1") + element(b"\xe9"), "not UTF-8 in record 2"),
        ("BYTES", [2], element(b"1") + element(b"many"), "In record 2"),
        ("FP64", [2], struct.pack("<2d", 1, np.inf), "In record 2"),
        ("FP64", [2], bytes(15), "does not hold"),
        ("FP64", [3], bytes(24), "has 3 records"),
        ("FP64", [2, 2], bytes(32), "shaped [N] or [N, 1]"),
        ("FP64", [-2], bytes(16), "shaped [N] or [N, 1]"),
        ("FP64", [], bytes(8), "shaped [N] or [N, 1]"),
        ("FLOAT", [2], bytes(8), "datatype 'FLOAT'"),
    ],
)
def test_a_malformed_tensor_is_refused(served, datatype, shape, raw, cause):
    model = served.models["g0"]
    request = service_pb2.ModelInferRequest(model_name="g0")
    for item in (*model.categories, *model.numbers[1:]):
        request.inputs.add(name=item.name, datatype="FP64", shape=[2])
        request.raw_input_contents.append(bytes(16))
    request.inputs.add(name=model.numbers[0].name, datatype=datatype, shape=shape)
    assert "raw contents for" in refusal(served.caller.ModelInfer, request)[1]
    request.raw_input_contents.append(raw)
    code, details = refusal(served.caller.ModelInfer, request)
    assert code == "INVALID_ARGUMENT"
    assert cause in details
