"""The page's data as JSON that is safe inside a script element, and holds each repeated part once."""

import json
from typing import Any

_SHORTEST_SHARED = 48  # characters


def packed(contents: Any) -> str:
    """Give a list of parts, the last being the whole. Within them, {"$": k} stands for part k."""
    parts: dict[str, int] = {}

    def written(value: Any) -> str:
        if isinstance(value, dict):
            text = "{" + ",".join(f"{_json(str(key))}:{written(item)}" for key, item in value.items()) + "}"
        elif isinstance(value, list | tuple) and value and _holds_parts(value[0]):
            text = "[" + ",".join(map(written, value)) + "]"
        else:
            text = _json(value)
        return text if len(text) < _SHORTEST_SHARED else f'{{"$":{parts.setdefault(text, len(parts))}}}'

    whole = written(contents)
    return f"[{','.join([*parts, whole])}]".replace("<", "\\u003c")


def _holds_parts(item: Any) -> bool:
    """The short rows of a table are not worth looking into."""
    return isinstance(item, dict) or (isinstance(item, list) and len(item) > 4)


_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode
