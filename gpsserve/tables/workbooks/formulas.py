"""Finding a formula with no stored result, as programs write them. The library reads one as an empty cell."""

import re
import zipfile
from typing import BinaryIO
from xml.etree import ElementTree

_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
_CHUNK, _OVERLAP = 1 << 22, 1 << 16


def uncalculated_cell(stream: BinaryIO, sheet: str) -> str | None:
    if not zipfile.is_zipfile(stream):
        return None
    with zipfile.ZipFile(stream) as archive:
        part = _sheet_part(archive, sheet)
        if part not in archive.namelist():
            return None
        with archive.open(part) as content:
            text = b""
            while more := content.read(_CHUNK):
                text = text[-_OVERLAP:] + more
                if b"<f" in text and (found := _UNCALCULATED.search(text)):
                    return found[1].decode()
    return None


def _sheet_part(archive: zipfile.ZipFile, sheet: str) -> str:
    try:
        book, relations = (
            ElementTree.fromstring(archive.read(name))
            for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
        )
    except (KeyError, ElementTree.ParseError):  # a workbook of another kind
        return ""
    targets = {item.get("Id"): item.get("Target", "") for item in relations}
    entries = (item for item in book.iterfind(".//{*}sheet") if item.get("name") == sheet)
    relation = next((value for item in entries for key, value in item.items() if key.endswith("}id")), None)
    target = targets.get(relation, "")
    return target[1:] if target.startswith("/") else f"xl/{target}"
