"""Cutting a large file of delimited text between its records, and reading one piece of it."""

import gzip
import io
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import numpy as np

from gpsserve.errors import DataError
from gpsserve.tables import arrow
from gpsserve.tables.delimited.blocks import Block, read_blocks
from gpsserve.tables.delimited.layout import Layout, read_layout
from gpsserve.tables.delimited.reader import TextTable
from gpsserve.tables.delimited.text_file import TextFile, open_text
from gpsserve.tables.delimited.totals import without_totals
from gpsserve.tables.formats import is_gzipped, opened, source_name
from gpsserve.tables.table import Mark

# A piece of a gzip file is reached only by unpacking all that comes before it.
MOST_GZIP_PIECES = 64
_LONGEST_CELL = 1 << 20


class TextPiece(NamedTuple):
    start: int
    stop: int | None
    first_line: int
    layout: Layout
    mark: Mark

    def read(self, path: str, encoding: str | None) -> TextTable:
        with _bytes_of(path, encoding) as stream:
            stream.seek(self.start)
            raw = io.BytesIO(stream.read(-1 if self.stop is None else self.stop - self.start))
            file = TextFile(io.TextIOWrapper(raw, encoding or "UTF-8"), source_name(path), raw)
            for _ in range(self.first_line, self.layout.first_line):
                file.lines()
            layout = self.layout._replace(first_line=max(self.first_line, self.layout.first_line))
            blocks = read_blocks(file, layout)
            found = list(without_totals(blocks, file.place, self.mark) if self.stop is None else blocks)
        nothing = Block(arrow.strings([]), 1, len(layout.names), np.empty(0, np.intp))
        return TextTable(found or [nothing], layout.names, file.source, self.mark)


def text_pieces(path: str, encoding: str | None, mark: Mark, size: int) -> list[TextPiece]:
    """Cut at about every `size` bytes. Give nothing for a file that is best read whole, or must be."""
    with open_text(path, encoding) as file:
        layout = read_layout(file)
    if b'\n\r"'.decode(encoding or "UTF-8", "replace") != '\n\r"':
        return []
    starts, offset, line = [], 0, 1
    with _bytes_of(path, encoding) as stream, closing(_runs(stream, layout.separator, size)) as runs:
        for run in runs:
            if 2 * len(run) > size:  # a totals row is told by the rows above it, so the end stays with them
                starts.append((offset, line))
            offset += len(run)
            line += run.count(b"\n") + (run.count(b"\r") - run.count(b"\r\n") if b"\r" in run else 0)
            if is_gzipped(path) and len(starts) > MOST_GZIP_PIECES:
                raise DataError(
                    f"The gzip file {source_name(path)} holds over {offset >> 20:,} MiB, and can only be "
                    "read from its start. Decompress it, or split it into smaller files."
                )
    if len(starts) < 2:
        return []
    stops = [*(start for start, _ in starts[1:]), None]
    return [
        TextPiece(start, stop, line, layout, mark) for (start, line), stop in zip(starts, stops, strict=True)
    ]


def _runs(stream: Any, separator: str, size: int) -> Any:
    """Give runs of whole records. A quote opens a cell only at its start, so 5" elsewhere opens none."""
    inside = b"[^\r\n" + re.escape(separator.encode()) + b"]"
    closed = re.compile(rb'(?:[^"]*+(?:(?<=%b)"|"(?:[^"]*+"")*+[^"]*+"))*+' % inside)
    while run := bytearray(stream.read(size)):
        settled = 0
        while rest := _rest_of_line(stream):
            run += rest
            if run.find(b'"', settled) >= 0:
                settled = closed.match(run, settled).end()  # type: ignore[union-attr]
            opening = run.find(b'"', settled)
            # A cell that never closes is for the reader to report.
            if opening < 0 or len(run) - opening > _LONGEST_CELL:
                break
        yield run


def _rest_of_line(stream: Any) -> bytes:
    line = bytearray()
    while not line.endswith((b"\n", b"\r")) and (ahead := stream.peek(1 << 12)):
        end = re.search(b"[\r\n]", ahead)
        line += stream.read(end.end() if end else len(ahead))
    if line.endswith(b"\r") and stream.peek(1).startswith(b"\n"):
        line += stream.read(1)
    return bytes(line)


@contextmanager
def _bytes_of(path: str, encoding: str | None) -> Iterator[Any]:
    """`open_text` turns a fault in decoding or unpacking into its message."""
    with open_text(path, encoding), opened(path) as raw:
        yield gzip.GzipFile(fileobj=raw) if is_gzipped(path) else raw
