"""A server's life: load, listen, watch, stop."""

import logging
import signal
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Protocol

from gpsserve.errors import OptionError, listed
from gpsserve.serving.addresses import joined
from gpsserve.serving.core.counts import Counts, Key
from gpsserve.serving.process import ports
from gpsserve.serving.process.access import check_exposure
from gpsserve.serving.process.logs import start_logging
from gpsserve.serving.process.settings import Settings
from gpsserve.serving.process.stopping import StopSignal
from gpsserve.serving.process.watcher import Holdings, Watcher

_log = logging.getLogger(__name__)


class _Serving(Protocol):
    def update(self, holdings: Holdings) -> None: ...
    def counts(self) -> Counter[Key]: ...
    def stop(self) -> None: ...


def run(settings: Settings, announce: Callable[[str, str | None], None]) -> None:
    """Serve until SIGTERM or SIGINT. `announce` gets the address, and that of the metrics, once ready."""
    if settings.workers > 1 and sys.platform != "linux":
        raise OptionError("--workers needs Linux, which spreads a port's connections. Run several servers.")
    settings = replace(settings, host=ports.resolved(settings.host))
    check_exposure(settings)
    reloads = Counts()
    watcher = Watcher(settings, reloads)
    with ExitStack() as stack:
        holder = stack.enter_context(ports.claim(settings.host, settings.port))
        settings = replace(settings, port=holder.getsockname()[1])
        start_logging(settings.log_format)
        stop = StopSignal(signal.SIGTERM, signal.SIGINT)
        serving: _Serving
        if settings.workers > 1:
            from gpsserve.serving.process.supervisor import Supervisor

            ports.share(holder)
            serving = Supervisor(settings, watcher.holdings)
        else:
            from gpsserve.serving.process.server import Server

            holder.close()
            serving = Server(settings, watcher.holdings)
        stack.callback(serving.stop)

        def read_counts() -> Counter[Key]:
            failing = Counter[Key](("failing", *subject) for subject, _ in watcher.problems)
            return serving.counts() + reloads.read() + failing

        address = joined(settings.host, settings.port)
        announce(address, _start_metrics(settings, read_counts))
        _log_start(address, watcher.holdings)
        while not stop.wait(settings.reload_every):
            if watcher.look():
                serving.update(watcher.holdings)
        _log.info("Stopping once the calls in flight have finished.", extra={"facts": {"event": "stop"}})


def _start_metrics(settings: Settings, read_counts: Callable[[], Counter[Key]]) -> str | None:
    if settings.metrics_port is None:
        return None
    from gpsserve.serving.process.metrics import serve_metrics

    host = ports.resolved(settings.metrics_host)
    return joined(host, serve_metrics(host, settings.metrics_port, read_counts).server_port)


def _log_start(address: str, holdings: Holdings) -> None:
    facts = {"facts": {"event": "start", "address": address, "groves": sorted(holdings.groves)}}
    if holdings.groves:
        _log.info("Ready with %s.", listed(sorted(holdings.groves)), extra=facts)
    else:
        _log.warning("There is no .grv file to serve yet, so health is NOT_SERVING.", extra=facts)
