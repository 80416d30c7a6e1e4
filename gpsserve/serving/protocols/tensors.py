"""The Open Inference Protocol's tensors, to and from columns."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpsserve.errors import DataError, quoted
from gpsserve.serving.core.values import Column, factorized
from gpsserve.serving.protocols.messages import encoded_field

# By datatype: its raw layout, and the field of InferTensorContents that holds it when it is not raw.
_NUMBERS: dict[str, tuple[np.dtype[Any], str | None]] = {
    "FP64": (np.dtype("<f8"), "fp64_contents"),
    "FP32": (np.dtype("<f4"), "fp32_contents"),
    "FP16": (np.dtype("<f2"), None),
    "BOOL": (np.dtype("u1"), "bool_contents"),
    "INT64": (np.dtype("<i8"), "int64_contents"),
    "UINT64": (np.dtype("<u8"), "uint64_contents"),
    **{f"INT{8 * size}": (np.dtype(f"<i{size}"), "int_contents") for size in (1, 2, 4)},
    **{f"UINT{8 * size}": (np.dtype(f"<u{size}"), "uint_contents") for size in (1, 2, 4)},
}
_FP64_FIELD = 7
_LENGTH = struct.Struct("<I")
# The protocol has no null, and tritonclient sends Python's and pandas' as their words.
_NULL_WORDS = frozenset({"None", "nan", "<NA>"})


def record_count(tensor: Any) -> int:
    shape = tensor.shape[:]
    if not shape or shape[0] < 0 or shape[1:] not in ([], [1]):
        raise _bad(tensor, f"has the shape {quoted(shape)}. Send one tensor a column, shaped [N] or [N, 1]")
    return shape[0]


def read_tensor(tensor: Any, raw: bytes | None, count: int) -> Column | bytes:
    shape = tensor.shape[:]
    if shape != [count] and shape != [count, 1]:
        raise _bad(tensor, f"has {record_count(tensor):,} records, and the first has {count:,}")
    datatype = tensor.datatype
    if datatype == "BYTES":
        return _text_column(tensor, raw, count)
    if datatype not in _NUMBERS:
        raise _bad(tensor, f"has the datatype {quoted(datatype)}. Use BYTES, {', '.join(_NUMBERS)}")
    layout, field = _NUMBERS[datatype]
    if raw is not None:
        if len(raw) != count * layout.itemsize:
            raise _misfit(tensor, count)
        if datatype == "FP64":
            return raw
        values = np.frombuffer(raw, layout)
    else:
        values = np.asarray(getattr(tensor.contents, field) if field else ())
        if len(values) != count:
            raise _misfit(tensor, count)
        if datatype == "FP32":
            values = values.astype(layout, copy=False)
    # As in a frame, a truth value is its word.
    return Column(["False", "True"], (values != 0).astype(np.intp)) if datatype == "BOOL" else Column(values)


def _text_column(tensor: Any, raw: bytes | None, count: int) -> Column:
    try:
        distinct, codes = factorized(tensor.contents.bytes_contents if raw is None else _split(raw, count))
    except struct.error:
        raise _misfit(tensor, count) from None
    if len(codes) != count:
        raise _misfit(tensor, count)
    try:
        return Column([element.decode() for element in distinct], codes, _NULL_WORDS)
    except UnicodeDecodeError as error:
        record = int(np.argmax(codes == distinct.index(error.object)))
        raise _bad(tensor, f"is not UTF-8 in record {record + 1:,}") from None


def _split(raw: bytes, count: int) -> Iterator[bytes]:
    """Raise struct.error unless `raw` is exactly `count` elements, each a length and that many bytes."""
    end, length_at = 0, _LENGTH.unpack_from
    for _ in range(count):
        start = end + 4
        end = start + length_at(raw, end)[0]
        yield raw[start:end]
    if end != len(raw):
        raise struct.error


def _misfit(tensor: Any, count: int) -> DataError:
    return _bad(tensor, f"does not hold the {count:,} {tensor.datatype} values that its shape says")


def _bad(tensor: Any, problem: str) -> DataError:
    return DataError(f"The input {quoted(tensor.name)} {problem}.")


def datatype_of(values: NDArray[Any]) -> str:
    return {"f": "FP64", "i": "INT64"}.get(values.dtype.kind, "BYTES")


def raw_contents(values: NDArray[Any]) -> bytes:
    datatype = datatype_of(values)
    if datatype == "BYTES":
        return b"".join([_LENGTH.pack(len(element)) + element for element in _encoded(values)])
    return values.astype(_NUMBERS[datatype][0], copy=False).tobytes()


def fill_contents(contents: Any, values: NDArray[Any]) -> None:
    datatype = datatype_of(values)
    if datatype == "FP64":
        contents.MergeFromString(encoded_field(_FP64_FIELD, raw_contents(values)))
    elif datatype == "INT64":
        contents.int64_contents.extend(values.tolist())
    else:
        contents.bytes_contents.extend(_encoded(values))


def _encoded(texts: NDArray[Any]) -> list[bytes]:
    return [(text or "").encode() for text in texts.tolist()]
