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
from gpsserve.serving.addresses import METRICS, SERVING, joined
from gpsserve.serving.core.counts import Counts, Key
from gpsserve.serving.process import ports
from gpsserve.serving.process.access import check_exposure
from gpsserve.serving.process.logs import start_logging
from gpsserve.serving.process.memory import release_free_memory, use_one_heap
from gpsserve.serving.process.settings import Settings
from gpsserve.serving.process.stopping import StopSignal
from gpsserve.serving.process.watcher import Holdings, Watcher

_log = logging.getLogger(__name__)


class _Serving(Protocol):
    def update(self, holdings: Holdings) -> None: ...
    def counts(self) -> Counter[Key]: ...
    def stop(self) -> None: ...


def run(settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT. Once it is ready, print its addresses."""
    if settings.workers > 1 and sys.platform != "linux":
        raise OptionError("--workers needs Linux, which spreads a port's connections. Run several servers.")
    settings = replace(settings, host=ports.resolved(settings.host))
    check_exposure(settings)
    use_one_heap()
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
        if settings.metrics_port is not None:
            print(METRICS + _start_metrics(settings.metrics_host, settings.metrics_port, read_counts))
        _log_start(address, watcher.holdings)
        print(SERVING + address, flush=True)
        while not stop.wait(settings.reload_every):
            if watcher.look():
                serving.update(watcher.holdings)
            release_free_memory()
        _log.info("Stopping once the calls in flight have finished.", extra={"facts": {"event": "stop"}})


def _start_metrics(host: str, port: int, read_counts: Callable[[], Counter[Key]]) -> str:
    from gpsserve.serving.process.metrics import serve_metrics

    host = ports.resolved(host)
    return f"http://{joined(host, serve_metrics(host, port, read_counts).server_port)}/metrics"


def _log_start(address: str, holdings: Holdings) -> None:
    facts = {"facts": {"event": "start", "address": address, "groves": sorted(holdings.groves)}}
    if holdings.groves:
        _log.info("Ready with %s.", listed(sorted(holdings.groves)), extra=facts)
    else:
        _log.warning("There is no .grv file to serve yet, so health is NOT_SERVING.", extra=facts)
