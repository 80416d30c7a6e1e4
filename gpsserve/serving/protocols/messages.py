"""The message classes, made from the compiled descriptors in protos/.

They live in a pool of their own, so that one process can also load another copy of the Open Inference
Protocol, such as tritonclient's.
"""

from types import SimpleNamespace
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, struct_pb2

from gpsserve.files import shipped_folder

SCORING = "gpsserve.v1.Scoring"
INFERENCE = "inference.GRPCInferenceService"


def _load_pool() -> descriptor_pool.DescriptorPool:
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(struct_pb2.DESCRIPTOR.serialized_pb)
    compiled = (shipped_folder("protos") / "descriptors.binpb").read_bytes()
    for file in descriptor_pb2.FileDescriptorSet.FromString(compiled).file:
        pool.Add(file)
    return pool


POOL = _load_pool()


def _classes(service: str) -> Any:
    messages = POOL.FindFileContainingSymbol(service).message_types_by_name
    return SimpleNamespace(**{name: message_factory.GetMessageClass(kind) for name, kind in messages.items()})


v1 = _classes(SCORING)
inference = _classes(INFERENCE)


def encoded_field(number: int, content: bytes) -> bytes:
    """Encode a field, numbered below 16, that holds bytes, a message or a packed list.

    Encoded fields can be joined into a message. For a long list of doubles this is one copy, where
    protobuf would make a Python object of each.
    """
    head, length = [number << 3 | 2], len(content)
    while length > 0x7F:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*head, length]) + content
