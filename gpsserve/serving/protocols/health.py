"""The standard gRPC health service. The server is ready while it has a grove and is not stopping.

grpcio's own servicer keeps every name that is ever watched, and its watches hold up a shutdown.
"""

import threading
from collections.abc import Iterator
from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse

from gpsserve.serving.core.faults import NotFound
from gpsserve.serving.core.registry import Registry
from gpsserve.serving.protocols.calls import Context, Method, decoded, refuse
from gpsserve.serving.protocols.intake import Places
from gpsserve.serving.protocols.messages import INFERENCE, SCORING

HEALTH = "grpc.health.v1.Health"
_SERVICES = ("", SCORING, INFERENCE)
_WATCH_SECONDS = 0.2


class Health:
    def __init__(self, registry: Registry, most_watches: int) -> None:
        self._registry = registry
        self._watches = Places(most_watches, "The server has too many health watches open. Try again.")
        self.stopping = threading.Event()
        self.methods = {"Check": Method(HealthCheckRequest, self._check, is_probe=True)}

    @property
    def ready(self) -> bool:
        return bool(self._registry.groves) and not self.stopping.is_set()

    def _status(self, service: str) -> bytes:
        status = "SERVICE_UNKNOWN" if service not in _SERVICES else "SERVING" if self.ready else "NOT_SERVING"
        return HealthCheckResponse(status=status).SerializeToString()

    def _check(self, request: Any, context: Context) -> bytes:
        if request.service not in _SERVICES:
            raise NotFound("There is no service of that name.")
        return self._status(request.service)

    def watch(self, messages: Iterator[bytes], context: Context) -> Iterator[bytes]:
        try:
            with self._watches:
                service, sent = decoded(HealthCheckRequest, next(messages, None)).service, None
                while context.is_active():
                    is_last = self.stopping.is_set()
                    if (status := self._status(service)) != sent:
                        yield (sent := status)
                    if is_last:
                        context.set_code(grpc.StatusCode.UNAVAILABLE)
                        return
                    self.stopping.wait(_WATCH_SECONDS)
        except Exception as error:
            refuse(error, context)
