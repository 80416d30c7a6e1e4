"""gpsserve serve"""

from pathlib import Path
from typing import Annotated, Any

import typer

from gpsserve.limits import MOST_WORKERS
from gpsserve.serving.process.launch import launch
from gpsserve.serving.process.settings import LogFormat, Settings


def _option(panel: str, metavar: str, text: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, **limits)


def serve(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="GROVE_OR_FOLDER...", help="Groves, and folders of .grv files, to watch and serve."
        ),
    ],
    host: Annotated[str, _option("Address", "ADDRESS", "Where to listen.", "--host")] = Settings.host,
    port: Annotated[int, _option("Address", "N", "0 takes a free port.", min=0, max=65535)] = Settings.port,
    tls_cert: Annotated[
        Path | None, _option("Access", "FILE", "The server's certificate chain, as PEM.")
    ] = None,
    tls_key: Annotated[Path | None, _option("Access", "FILE", "The certificate's key, as PEM.")] = None,
    client_ca: Annotated[
        Path | None, _option("Access", "FILE", "Admit only clients with a certificate from this authority.")
    ] = None,
    token_file: Annotated[
        Path | None,
        _option("Access", "FILE", "Admit only calls with one of these bearer tokens, one a line."),
    ] = None,
    behind_proxy: Annotated[
        bool, _option("Access", "", "A proxy in front encrypts and checks callers.", "--behind-proxy")
    ] = False,
    workers: Annotated[
        int, _option("Load", "N", "Processes that answer calls: one a core.", min=1, max=MOST_WORKERS)
    ] = Settings.workers,
    max_message_mib: Annotated[
        int, _option("Load", "MIB", "The largest request.", min=1, max=1024)
    ] = Settings.max_message_mib,
    max_calls: Annotated[
        int, _option("Load", "N", "Calls in flight in each worker.", min=1, max=10_000)
    ] = Settings.max_calls,
    grace: Annotated[
        float, _option("Load", "SECONDS", "How long calls may go on after SIGTERM.", min=0, max=3600)
    ] = Settings.grace,
    reload_every: Annotated[
        float, _option("Load", "SECONDS", "How often files are looked at.", min=0.01, max=3600)
    ] = Settings.reload_every,
    metrics_port: Annotated[
        int | None, _option("Monitoring", "N", "Offer Prometheus metrics on this port.", min=0, max=65535)
    ] = None,
    metrics_host: Annotated[
        str, _option("Monitoring", "ADDRESS", "Where to offer them, with no TLS or token.")
    ] = Settings.metrics_host,
    log_format: Annotated[
        LogFormat, _option("Monitoring", "plain|json", "The log's form.")
    ] = Settings.log_format,
) -> None:
    """Score over gRPC, and reload groves as their files change.

    Example: gpsserve serve models/ --workers 4 --metrics-port 9100
    """
    launch(Settings(**{**locals(), "sources": tuple(sources)}))
