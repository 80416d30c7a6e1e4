"""Who may call: TLS, client certificates and bearer tokens."""

import hashlib
import ssl
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from gpsserve.errors import OptionError, quoted
from gpsserve.serving.addresses import is_loopback
from gpsserve.serving.core.faults import Unauthenticated
from gpsserve.serving.credentials import read_file, read_tokens
from gpsserve.serving.process.settings import Settings


class Tls(NamedTuple):
    chain: bytes
    key: bytes
    client_ca: bytes | None


def check_exposure(settings: Settings) -> None:
    is_guarded = settings.tls_cert and (settings.client_ca or settings.token_file)
    if not (is_loopback(settings.host) or is_guarded or settings.behind_proxy):
        raise OptionError(
            f"Other machines could reach {quoted(settings.host)}, so it needs --tls-cert and --tls-key, "
            "with --client-ca or --token-file. If a proxy in front does both jobs, add --behind-proxy."
        )


def load_tls(cert: Path, key: Path, client_ca: Path | None = None) -> Tls:
    """Check the files first: gRPC would take bad ones, and then fail every handshake."""
    tls = Tls(read_file(cert), read_file(key), read_file(client_ca) if client_ca else None)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(cert, key, password="")
    except OSError:
        raise OptionError(
            f"{quoted(cert, 200)} and {quoted(key, 200)} are not a certificate and its key. "
            "Both must be PEM files, and the key must have no password."
        ) from None
    if client_ca:
        try:
            context.load_verify_locations(client_ca)
        except OSError:
            raise OptionError(f"{quoted(client_ca, 200)} does not hold PEM certificates.") from None
    return tls


def load_token_digests(path: Path) -> frozenset[bytes]:
    return frozenset(map(_digest, read_tokens(path)))


def check_token(metadata: Iterable[tuple[str, Any]], digests: frozenset[bytes]) -> None:
    """Compare digests, so that the time taken says nothing about a token."""
    for key, value in metadata:
        if key == "authorization":
            scheme, _, token = value.partition(" ")
            if scheme.lower() == "bearer" and _digest(token.strip()) in digests:
                return
    raise Unauthenticated("The token is wrong or absent. Send it as `authorization: Bearer TOKEN`.")


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
