"""How a server is to run. `gpsserve serve` has an option for each."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gpsserve.errors import OptionError

LogFormat = Literal["plain", "json"]


@dataclass(frozen=True)
class Settings:
    sources: tuple[Path, ...]
    host: str = "127.0.0.1"
    port: int = 50051
    workers: int = 1
    tls_cert: Path | None = None
    tls_key: Path | None = None
    client_ca: Path | None = None
    token_file: Path | None = None
    behind_proxy: bool = False
    max_message_mib: int = 16
    max_calls: int = 256
    grace: float = 20.0
    reload_every: float = 0.25
    metrics_host: str = "127.0.0.1"
    metrics_port: int | None = None
    log_format: LogFormat = "plain"

    def __post_init__(self) -> None:
        if (self.tls_cert is None) != (self.tls_key is None):
            raise OptionError("TLS needs both --tls-cert and --tls-key.")
        if math.isnan(self.grace + self.reload_every):
            raise OptionError("--grace and --reload-every must be numbers of seconds.")
        if self.client_ca and not self.tls_cert:
            raise OptionError("--client-ca needs TLS. Add --tls-cert and --tls-key.")
