"""Regularized regression for production: train GPS paths, translate any model, score over gRPC."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gpsserve.errors import (
    ClusterError,
    DataError,
    GpsserveError,
    GroveError,
    OptionError,
    SelectionError,
    ServerError,
    TranslationError,
)

if TYPE_CHECKING:
    from gpsserve.api import Grove, Model, load, train
    from gpsserve.serving.client import Client

__all__ = [
    "Client",
    "ClusterError",
    "DataError",
    "GpsserveError",
    "Grove",
    "GroveError",
    "Model",
    "OptionError",
    "SelectionError",
    "ServerError",
    "TranslationError",
    "load",
    "train",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that each command pays only for the libraries that it needs.
    if name in __all__:
        return getattr(import_module("gpsserve.serving.client" if name == "Client" else "gpsserve.api"), name)
    raise AttributeError(f"module 'gpsserve' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
