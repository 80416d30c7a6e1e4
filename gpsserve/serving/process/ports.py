"""Claiming a port. gRPC by itself would share one that is in use, and answer with another server's models."""

import socket

from gpsserve.errors import ServerError, quoted
from gpsserve.serving.addresses import joined


def resolved(host: str) -> str:
    """Give the one numeric address that a host stands for, IPv4 if it has both."""
    try:
        found = socket.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise ServerError(f"There is no host {quoted(host)}. Give an address of this machine.") from None
    return str(min(found, key=lambda entry: entry[0] != socket.AF_INET)[4][0])


def claim(host: str, port: int) -> socket.socket:
    """Bind the port without listening, so that connections are refused until the groves can answer."""
    holder = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    try:
        try:
            holder.bind((host, port))  # this way also shuts out a server that is starting at the same time
        except OSError:
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # past an old server's connections
            holder.bind((host, port))
    except OSError as error:
        holder.close()
        raise cannot_listen(host, port, error.strerror) from None
    return holder


def share(holder: socket.socket) -> None:
    """Let workers listen on a claimed port. The holder keeps it while they come and go."""
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)


def cannot_listen(host: str, port: int, cause: str | None, option: str = "--port") -> ServerError:
    return ServerError(f"Cannot listen on {joined(host, port)}: {cause}. Choose another {option}.")
