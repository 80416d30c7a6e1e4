"""Reading credentials, for the server and the client. No message quotes one."""

import re
from pathlib import Path

from gpsserve.errors import OptionError, quoted
from gpsserve.files import FilePath

_TOKEN = re.compile(r"[!-~]+")
_MOST_BYTES = 4 << 20


def read_file(path: FilePath) -> bytes:
    try:
        with Path(path).open("rb") as stream:
            content = stream.read(_MOST_BYTES + 1)
    except OSError as error:
        raise OptionError(f"Cannot read {quoted(path, 200)}: {error.strerror}.") from None
    if len(content) > _MOST_BYTES:
        raise OptionError(
            f"{quoted(path, 200)} is past the limit of {_MOST_BYTES >> 20} MiB for credentials."
        )
    return content


def read_tokens(path: FilePath) -> list[str]:
    """Read one token a line."""
    lines = read_file(path).decode("utf-8-sig", errors="replace").splitlines()
    tokens = [line.strip() for line in lines if line.strip()]
    if not tokens or not all(map(is_token, tokens)):
        raise OptionError(f"{quoted(path, 200)} must hold one token a line, in ASCII with no spaces.")
    return tokens


def is_token(text: str) -> bool:
    return _TOKEN.fullmatch(text) is not None
