"""Hosts and ports as text."""

import ipaddress

# `gpsserve serve` prints these before its addresses; the line that starts with SERVING comes last.
SERVING = "Serving on "
METRICS = "Metrics on "


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def joined(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
