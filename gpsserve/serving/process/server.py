"""One gRPC server in this process, with every service on one port."""

from collections import Counter
from typing import Any

import grpc

from gpsserve.serving.addresses import joined
from gpsserve.serving.core.counts import Counts, Key
from gpsserve.serving.core.registry import Registry
from gpsserve.serving.process.access import check_token
from gpsserve.serving.process.ports import cannot_listen
from gpsserve.serving.process.settings import Settings
from gpsserve.serving.process.threads import CallThreads
from gpsserve.serving.process.watcher import Holdings
from gpsserve.serving.protocols.calls import Calls, Context
from gpsserve.serving.protocols.health import HEALTH, Health
from gpsserve.serving.protocols.inference import InferenceService
from gpsserve.serving.protocols.messages import INFERENCE, SCORING
from gpsserve.serving.protocols.reflection import REFLECTION_VERSIONS, reflection_methods
from gpsserve.serving.protocols.scoring import ScoringService

# Calls, health checks and health watches each have `max_calls` threads. These few more send the refusals.
_SPARE_THREADS = 8
_MOST_WAITING_CALLS = 20_000


class Server:
    """It listens only once it can answer."""

    def __init__(self, settings: Settings, holdings: Holdings) -> None:
        self._grace = settings.grace
        self._counts = Counts()
        self._registry = Registry(self._counts)
        self._health = Health(self._registry, settings.max_calls)
        self._calls = Calls(self._registry, self._counts, self._check_token, settings.max_calls)
        self.update(holdings)
        self._server = grpc.server(
            CallThreads(3 * settings.max_calls + _SPARE_THREADS),
            options=[
                ("grpc.so_reuseport", int(settings.workers > 1)),
                ("grpc.max_receive_message_length", settings.max_message_mib << 20),
                # Finds a client that has vanished, and so frees the places of its calls.
                ("grpc.keepalive_time_ms", 60_000),
                # By default gRPC hangs up on a client that pings more often than every five minutes.
                ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
                ("grpc.keepalive_permit_without_calls", 1),
                # Past these gRPC cancels waiting calls, before we can refuse them with a reason.
                ("grpc.server.max_pending_requests", _MOST_WAITING_CALLS),
                ("grpc.server.max_pending_requests_hard_limit", _MOST_WAITING_CALLS),
            ],
        )
        self._add_services()
        address = joined(settings.host, settings.port)
        try:
            if holdings.tls:
                self._server.add_secure_port(address, self._credentials(holdings.tls.client_ca is not None))
            else:
                self._server.add_insecure_port(address)
        except RuntimeError:
            raise cannot_listen(settings.host, settings.port, "it is in use") from None
        self._server.start()

    def update(self, holdings: Holdings) -> None:
        self._tls, self._token_digests = holdings.tls, holdings.token_digests
        self._registry.replace(holdings.groves)

    def counts(self) -> Counter[Key]:
        gauges: list[Key] = [
            ("grove", name, grove.fingerprint) for name, grove in self._registry.groves.items()
        ]
        return self._counts.read() + Counter([("workers",), *gauges])

    def stop(self) -> None:
        """Refuse new calls, and let those in flight finish."""
        self._health.stopping.set()
        self._calls.intake.drain()
        self._server.stop(self._grace).wait()

    def _add_services(self) -> None:
        """A registered method has its own queue in gRPC, so a health check never waits behind scoring."""
        services = {
            SCORING: ScoringService(self._registry).methods,
            INFERENCE: InferenceService(self._registry, self._health).methods,
            HEALTH: self._health.methods,
            **dict.fromkeys(REFLECTION_VERSIONS, reflection_methods()),
        }
        for service, methods in services.items():
            handlers = {name: self._calls.handler(name, method) for name, method in methods.items()}
            if service == HEALTH:
                handlers["Watch"] = grpc.stream_stream_rpc_method_handler(self._health.watch)
            self._server.add_registered_method_handlers(service, handlers)

    def _check_token(self, context: Context) -> None:
        if self._token_digests is not None:
            check_token(context.invocation_metadata(), self._token_digests)

    def _credentials(self, is_mutual: bool) -> grpc.ServerCredentials:
        in_use = None

        def renewed() -> Any:
            """gRPC asks before each handshake, and takes None for no change."""
            nonlocal in_use
            tls = self._tls
            if tls is None or tls == in_use:
                return None
            in_use = tls
            return grpc.ssl_server_certificate_configuration([(tls.key, tls.chain)], tls.client_ca)

        return grpc.dynamic_ssl_server_credentials(renewed(), renewed, is_mutual)
