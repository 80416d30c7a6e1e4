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


def _bitmap(valid: Bools | None) -> Any:
    return None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
