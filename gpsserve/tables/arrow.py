"""Moving between Arrow and NumPy through their buffers.

pyarrow's own conversions, and any Python scalar given to a compute function, import pandas. That takes
longer than training on a small file.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpsserve.arrays import Bools, Ints

Strings = Any  # a pyarrow.StringArray with no nulls
Column = Any  # a pyarrow.Array of any type, where a null is a missing value


def strings(texts: Sequence[str]) -> Strings:
    encoded = [text.encode(errors="replace") for text in texts]
    return cut_bytes(b"".join(encoded), np.cumsum([0, *map(len, encoded)]))


def cut_bytes(data: Any, offsets: Ints, valid: Bools | None = None) -> Strings:
    """Give the pieces of `data` between each offset and the next."""
    bounds = pa.py_buffer(offsets.astype(np.int32, copy=False))
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, [_bitmap(valid), bounds, pa.py_buffer(data)])


def bytes_and_offsets(texts: Strings) -> tuple[NDArray[np.uint8], Ints]:
    _, offsets, data = texts.buffers()
    return np.frombuffer(data, np.uint8), np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)


def from_numpy(values: NDArray[Any], valid: Bools | None = None) -> Any:
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), values.size, [_bitmap(valid), data])


def column(values: NDArray[Any]) -> Column:
    """Convert numbers, booleans or labels. NaN and None become nulls."""
    if values.dtype.kind in "fiu":
        return from_numpy(values, ~np.isnan(values))
    if values.dtype.kind == "b":
        return pc.cast(from_numpy(values.astype(np.uint8)), pa.bool_())
    labels = values.tolist()
    codes = {label: code for code, label in enumerate(dict.fromkeys(labels))}
    places = np.fromiter(map(codes.__getitem__, labels), np.intp, len(labels))
    texts = strings([str(label) for label in codes])
    return pc.take(texts, from_numpy(places, places != codes.get(None, -1)))


def holds_numbers(values: Column) -> bool:
    return bool(pa.types.is_integer(values.type) or pa.types.is_floating(values.type))


def as_text(values: Column) -> Strings:
    """Spell each value as a CSV file would, and a null as empty text."""
    if pa.types.is_boolean(values.type):
        values = pc.take(strings(["False", "True"]), pc.cast(values, pa.uint8()))
    try:
        texts = pc.cast(values, pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, or bytes that are not text
        return strings(["" if value is None else str(value) for value in values.to_pylist()])
    if pa.types.is_timestamp(values.type) or pa.types.is_time(values.type):
        texts = pc.replace_substring_regex(texts, r"( 00:00:00)?(\.0+)?$", "", max_replacements=1)
    return pc.coalesce(texts, strings([""])[0]) if texts.null_count else texts


def joined_bytes(texts: Strings) -> memoryview:
    data, offsets = bytes_and_offsets(texts)
    return data[offsets[0] : offsets[-1]].data


def to_numpy(array: Any, dtype: type) -> NDArray[Any]:
    """View an array of numbers. What stands in the place of a null is arbitrary."""
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * np.dtype(dtype).itemsize)


def to_bools(array: Any) -> Bools:
    return to_numpy(pc.cast(array, pa.uint8()), np.bool_)


def taken(texts: Strings, positions: Ints) -> Strings:
    return pc.take(texts, from_numpy(positions))


def matching(texts: Strings, pattern: str) -> Bools:
    """Mark the texts that an RE2 pattern matches from end to end."""
    return to_bools(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def distinct(texts: Strings) -> tuple[Strings, Ints]:
    """Give the distinct texts in order of appearance, and each text's position among them."""
    encoded = pc.dictionary_encode(texts)
    return encoded.dictionary, to_numpy(encoded.indices, np.int32)


def united(parts: Sequence[tuple[Strings, Ints]]) -> tuple[Strings, Ints]:
    """Give what `distinct` would for all the texts, from what it gave for each part of them."""
    if len(parts) == 1:
        return parts[0]
    texts, places = distinct(pa.concat_arrays([texts for texts, _ in parts]))
    starts = np.cumsum([0, *(len(texts) for texts, _ in parts)])
    return texts, np.concatenate([places[starts[i] :].take(codes) for i, (_, codes) in enumerate(parts)])


def _bitmap(valid: Bools | None) -> Any:
    return None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
