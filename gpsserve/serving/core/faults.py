"""The refusals that a protocol must tell apart from a plain mistake in a request."""

from gpsserve.errors import ServerError


class NotFound(ServerError):
    pass


class OtherFingerprint(ServerError):
    """The selected model is not the one that the request pins."""


class OverLimit(ServerError):
    pass


class Unauthenticated(ServerError):
    pass


class Abandoned(ServerError):
    """The caller has stopped waiting."""
