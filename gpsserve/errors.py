"""The mistakes that a caller can make, and how users' text is shown in messages."""

from collections.abc import Iterable, Sequence


class GpsserveError(ValueError):
    """A mistake in a call or its input. The message names the cause and the way out."""


class DataError(GpsserveError):
    """A file, frame or record cannot be used as it is."""


class OptionError(GpsserveError):
    """An option has a wrong value, or contradicts another."""


class SelectionError(GpsserveError):
    """A selector matches no point."""


class GroveError(GpsserveError):
    """A file is not a readable grove."""


class TranslationError(GpsserveError):
    """A language cannot express the model."""


class ClusterError(GpsserveError):
    """A Dask cluster cannot be reached, or cannot do the work."""


class ServerError(GpsserveError):
    """A server cannot start, cannot be reached, or refused a call."""


def printable(text: str) -> str:
    """Escape control characters, so that users' text cannot steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def quoted(value: object, longest: int = 80) -> str:
    text = str(value)
    return f"'{printable(text[:longest])}{'...' if len(text) > longest else ''}'"


def listed(values: Iterable[object], most: int | None = 8) -> str:
    """Quote the first few values and count the rest."""
    items = values if isinstance(values, Sequence) else list(values)
    shown = items[:most]
    rest = f" and {len(items) - len(shown):,} more" if len(items) > len(shown) else ""
    return ", ".join(map(quoted, shown)) + rest
