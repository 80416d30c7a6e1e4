"""A file as lines of text, counted, with every fault in reading it turned into a message."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, TextIO

from gpsserve.errors import DataError, OptionError, quoted
from gpsserve.files import FilePath
from gpsserve.limits import MOST_LINE_CHARACTERS
from gpsserve.tables.formats import damaged, is_gzipped, opened, source_name

ENCODING_ADVICE = "Name its encoding with --encoding, such as cp1252 or utf-16, or save it as CSV in UTF-8."


class TextFile:
    """Every kind of line end reads as a line feed, and the last line has one too."""

    def __init__(self, stream: TextIO, source: str, raw: BinaryIO) -> None:
        self._raw = raw
        self._size = 0
        with suppress(OSError):
            self._size = os.fstat(raw.fileno()).st_size if raw.seekable() else 0
        self._stream = stream
        self._returned = ""
        self.source = source

    def lines(self, characters: int = 0) -> str:
        """Give about that many characters of whole lines, and at least one line unless the file is over."""
        if self._returned and not characters:
            line, _, self._returned = self._returned.partition("\n")
            return line + "\n"
        text, self._returned = self._returned + self._stream.read(characters), ""
        rest = self._stream.readline(MOST_LINE_CHARACTERS)
        if len(rest) == MOST_LINE_CHARACTERS:
            raise DataError(f"A line of {self.source} passes the limit of {len(rest):,} characters.")
        text += rest
        return text if not text or text.endswith("\n") else text + "\n"

    def put_back(self, text: str) -> None:
        self._returned = text + self._returned

    def share_read(self) -> float | None:
        return self._raw.tell() / self._size if self._size else None

    def place(self, line: int) -> str:
        return f"line {line} of {self.source}"


@contextmanager
def open_text(path: FilePath, encoding: str | None) -> Iterator[TextFile]:
    source, encoding = source_name(path), encoding or "UTF-8"
    with opened(path) as raw:
        try:
            stream = io.TextIOWrapper(gzip.GzipFile(fileobj=raw) if is_gzipped(path) else raw, encoding)
        except LookupError:
            raise OptionError(
                f"There is no encoding {quoted(encoding)}. Give --encoding a name such as cp1252."
            ) from None
        try:
            yield TextFile(stream, source, raw)
        except UnicodeError:
            raise DataError(f"The file {source} is not {encoding} text. {ENCODING_ADVICE}") from None
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise damaged(path, "gzip") from None
        finally:
            stream.detach()  # or it would close standard input
