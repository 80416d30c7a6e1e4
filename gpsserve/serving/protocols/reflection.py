"""The standard reflection service, which lets grpcurl call us with no proto file."""

from typing import Any

from grpc_health.v1 import health_pb2
from grpc_reflection.v1alpha import reflection, reflection_pb2

from gpsserve.serving.protocols.calls import Context, Method
from gpsserve.serving.protocols.health import HEALTH
from gpsserve.serving.protocols.messages import INFERENCE, POOL, SCORING

# The two versions have the same messages.
REFLECTION_VERSIONS = ("grpc.reflection.v1.ServerReflection", reflection.SERVICE_NAME)


def reflection_methods() -> dict[str, Method]:
    for module in (health_pb2, reflection_pb2):
        POOL.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
    servicer: Any = reflection.ReflectionServicer([SCORING, INFERENCE, HEALTH, reflection.SERVICE_NAME], POOL)

    def answer(request: Any, context: Context) -> bytes:
        return next(servicer.ServerReflectionInfo([request], context)).SerializeToString()

    return {
        "ServerReflectionInfo": Method(reflection_pb2.ServerReflectionRequest, open_stream=lambda: answer)
    }
