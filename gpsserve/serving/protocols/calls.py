"""What every call goes through: its token, the limit on calls, its status and its counts."""

import logging
import traceback
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any, NamedTuple

import grpc
from google.protobuf.message import DecodeError

from gpsserve.errors import DataError, GpsserveError
from gpsserve.serving.core.counts import Counts
from gpsserve.serving.core.faults import Abandoned, NotFound, OtherFingerprint, OverLimit, Unauthenticated
from gpsserve.serving.core.registry import Registry
from gpsserve.serving.protocols.intake import Intake, Places

_STATUSES: dict[type, grpc.StatusCode] = {
    NotFound: grpc.StatusCode.NOT_FOUND,
    OtherFingerprint: grpc.StatusCode.FAILED_PRECONDITION,
    OverLimit: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Unauthenticated: grpc.StatusCode.UNAUTHENTICATED,
    Abandoned: grpc.StatusCode.CANCELLED,
}
# A status travels in headers, where one byte can become three, and clients refuse 8 KiB of those.
_MOST_STATUS_BYTES = 2400

_log = logging.getLogger(__name__)

Context = grpc.ServicerContext
# Gives the encoded reply to a request.
Answer = Callable[[Any, Context], bytes]


class Method(NamedTuple):
    request: Any  # its message class
    answer: Answer | None = None
    open_stream: Callable[[], Answer] | None = None  # in place of `answer`: makes one for each stream
    grove_field: str = ""
    is_probe: bool = False  # answered with no token, and whatever the load


class Calls:
    """Makes gRPC handlers. Each reads its own requests, so that a refused call's are never waited for."""

    def __init__(
        self, registry: Registry, counts: Counts, check_token: Callable[[Context], None], most_calls: int
    ) -> None:
        self._registry = registry
        self._counts = counts
        self._check_token = check_token
        self.intake = Intake(most_calls, f"The server is at its limit of {most_calls} calls. Try again.")
        self._probe_places = Places(most_calls, "The server has too many health checks open. Try again.")

    def handler(self, name: str, method: Method) -> grpc.RpcMethodHandler:  # type: ignore[type-arg]
        if method.open_stream:
            return grpc.stream_stream_rpc_method_handler(self._stream(name, method, method.open_stream))
        assert method.answer
        return grpc.stream_unary_rpc_method_handler(self._unary(name, method, method.answer))

    def _unary(
        self, name: str, method: Method, answer: Answer
    ) -> Callable[[Iterator[bytes], Context], bytes]:
        places = self._probe_places if method.is_probe else self.intake

        def handle(messages: Iterator[bytes], context: Context) -> bytes:
            began, request, code = perf_counter(), None, "OK"
            try:
                if not method.is_probe:
                    self._check_token(context)
                with places:
                    request = decoded(method.request, next(messages, None))
                    if not method.is_probe:
                        self.intake.give_way()
                    return answer(request, context)
            except Exception as error:
                code = refuse(error, context)
                return b""
            finally:
                self._count(name, method, request, code, began)

        return handle

    def _stream(
        self, name: str, method: Method, open_stream: Callable[[], Answer]
    ) -> Callable[[Iterator[bytes], Context], Iterator[bytes]]:
        def handle(messages: Iterator[bytes], context: Context) -> Iterator[bytes]:
            began, request = None, None
            try:
                self._check_token(context)
                with self.intake:
                    answer = open_stream()
                    for message in messages:
                        began = perf_counter()
                        self._check_token(context)  # a withdrawn token ends its streams too
                        request = decoded(method.request, message)
                        self.intake.give_way()
                        reply = answer(request, context)
                        self._count(name, method, request, "OK", began)
                        began, request = None, None
                        yield reply
            except Exception as error:
                self._count(name, method, request, refuse(error, context), began or perf_counter())

        return handle

    def _count(self, name: str, method: Method, request: Any, code: str, began: float) -> None:
        if not method.is_probe:
            # Only served names become labels, or callers could add labels without end.
            grove = getattr(request, method.grove_field, "")
            label = grove if grove in self._registry.groves else ""
            self._counts.add_call(label, name, code, perf_counter() - began)


def decoded(kind: Any, message: bytes | None) -> Any:
    if message is None:
        raise Abandoned("The call ended before its request came.")
    try:
        return kind.FromString(message)
    except DecodeError:
        raise DataError(f"The request is not a valid {kind.DESCRIPTOR.full_name} message.") from None


def refuse(error: Exception, context: Context) -> str:
    """Set the call's status for an error, and give the status's name."""
    if isinstance(error, grpc.RpcError | Abandoned):  # gRPC has ended the call, and told the client why
        late = context.time_remaining() == 0
        code, details = grpc.StatusCode.DEADLINE_EXCEEDED if late else grpc.StatusCode.CANCELLED, "Ended."
    elif isinstance(error, GpsserveError):
        code, details = _STATUSES.get(type(error), grpc.StatusCode.INVALID_ARGUMENT), str(error)
    else:
        # The exception's own text is left out, as it may quote a record.
        frames = "".join(traceback.format_tb(error.__traceback__))
        _log.error("A call failed with %s.", type(error).__name__, extra={"facts": {"traceback": frames}})
        code, details = grpc.StatusCode.INTERNAL, "The server failed. Its log has the cause."
    encoded = details.encode()
    if len(encoded) > _MOST_STATUS_BYTES:
        details = encoded[:_MOST_STATUS_BYTES].decode(errors="ignore") + "..."
    context.set_code(code)
    context.set_details(details)
    return code.name
