"""A grove file: one msgpack map that starts with its format and version and ends with its checksum."""

import hashlib
import itertools
from pathlib import Path
from typing import Any

import msgpack

from gpsserve.errors import GroveError, quoted
from gpsserve.files import FilePath, written_whole
from gpsserve.grove.decoding import decode_grove
from gpsserve.grove.encoding import encode_grove
from gpsserve.grove.grove import Grove
from gpsserve.limits import MOST_GROVE_BYTES

FORMAT_VERSION = 1
_FORMAT = "gpsserve-grove"
_SIGNATURE = msgpack.packb("format") + msgpack.packb(_FORMAT)
_LONGEST_MAP_HEADER = 5
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_FEWEST_BYTES_A_CONTAINER = 3  # the level ["a", ["a"]] is two in six bytes
_OVER_LIMIT = f"larger than the limit of {MOST_GROVE_BYTES >> 20} MiB"


def pack(grove: Grove) -> bytes:
    entries = {"format": _FORMAT, "version": FORMAT_VERSION, **encode_grove(grove)}
    body = msgpack.packb({**entries, "sha256": bytes(_CHECKSUM_BYTES)})[:-_CHECKSUM_BYTES]
    return body + hashlib.sha256(body).digest()


def save_grove(grove: Grove, path: FilePath) -> None:
    content = pack(grove)
    if len(content) > MOST_GROVE_BYTES:
        raise GroveError(f"The grove would be {_OVER_LIMIT}. Train with fewer --points or elasticities.")
    with written_whole(path) as stream:
        stream.write(content)


def load_grove(path: FilePath) -> Grove:
    file = Path(path)
    shown = quoted(file, 200)
    try:
        if file.stat().st_size > MOST_GROVE_BYTES:
            raise GroveError(f"{shown} is {_OVER_LIMIT} for a grove.")
        with file.open("rb") as stream:
            content = stream.read(MOST_GROVE_BYTES)
    except OSError as error:
        raise GroveError(f"Cannot read the grove {shown}: {error.strerror}.") from error
    return unpack(content, file.stem, shown)


def unpack(content: bytes, name: str | None = None, shown: str = "The content") -> Grove:
    if _SIGNATURE not in content[: _LONGEST_MAP_HEADER + len(_SIGNATURE)]:
        raise GroveError(f"{shown} is not a gpsserve grove, or is damaged. `gpsserve train` writes one.")
    if hashlib.sha256(memoryview(content)[:-_CHECKSUM_BYTES]).digest() != content[-_CHECKSUM_BYTES:]:
        raise _damaged(shown, "it was cut short or changed after it was saved")
    try:
        entries = _plain_values(content)
        version = entries["version"]
        if version == FORMAT_VERSION:
            return decode_grove(entries, name)
    except (ValueError, TypeError, LookupError, AttributeError, msgpack.UnpackException) as error:
        raise _damaged(shown, "its content does not follow the format") from error
    raise GroveError(
        f"{shown} has format version {quoted(version)}, and this gpsserve reads version {FORMAT_VERSION}. "
        "Upgrade gpsserve."
    )


def _plain_values(content: bytes) -> Any:
    """Unpack in no more memory than a true grove of this size could need."""
    # A list is allotted the length that it claims. Skipping allots nothing, and finds a false claim.
    rehearsal = msgpack.Unpacker(max_buffer_size=len(content))
    rehearsal.feed(content)
    rehearsal.skip()
    containers, most = itertools.count(), len(content) // _FEWEST_BYTES_A_CONTAINER

    def counted(container: Any) -> Any:
        if next(containers) > most:
            raise ValueError("too many lists and maps")
        return container

    return msgpack.unpackb(content, list_hook=counted, object_hook=counted)


def _damaged(shown: str, cause: str) -> GroveError:
    return GroveError(f"{shown} is a damaged grove: {cause}. Copy it again, or train it again.")
