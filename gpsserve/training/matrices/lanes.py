"""Sixteen models side by side in one vector register. numba's own loops are slow at this short length."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gpsserve.arrays import Floats
from gpsserve.training.kernels import kernel

LANES = 16
_CACHE_LINE = 64


def _add_lanes(_: Any, target: Any, target_row: Any, source: Any, source_row: Any, factor: Any) -> Any:
    """target[target_row] += factor * source[source_row], for contiguous arrays of LANES columns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(context.get_data_type(target.dtype), LANES)

        def address(array: int) -> Any:
            data = context.make_array(signature.args[array])(context, builder, arguments[array]).data
            return builder.gep(builder.bitcast(data, vector.as_pointer()), [arguments[array + 1]])

        alignment, first = target.dtype.bitwidth // 8, cgutils.int32_t(0)
        one = builder.insert_element(vector(ir.Undefined), arguments[4], first)
        factors = builder.shuffle_vector(one, one, ir.VectorType(cgutils.int32_t, LANES)(None))
        product = builder.fmul(factors, builder.load(address(2), align=alignment), flags=["contract"])
        total = builder.fadd(builder.load(address(0), align=alignment), product, flags=["contract"])
        builder.store(total, address(0), align=alignment)
        return context.get_dummy_value()

    if target.layout == source.layout == "C" and target.dtype == source.dtype:
        return types.none(target, types.intp, source, types.intp, target.dtype), generate
    return None


add_lanes = intrinsic(_add_lanes)


def lane_groups(count: int) -> list[slice]:
    return [slice(first, min(first + LANES, count)) for first in range(0, count, LANES)]


def zero_lanes(length: int, dtype: np.dtype[np.floating]) -> Floats:
    """Give zeros whose rows each begin a cache line."""
    memory = np.zeros((length + 1) * LANES, dtype)
    skipped = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[skipped : skipped + length * LANES].reshape(length, LANES)


def into_lanes(vectors: Floats) -> Floats:
    """Transpose up to LANES array rows."""
    lanes = zero_lanes(vectors.shape[1], vectors.dtype)
    _fill(vectors, lanes)
    return lanes


@kernel
def _fill(vectors: Floats, lanes: Floats) -> None:
    for place in range(len(lanes)):
        for lane in range(len(vectors)):
            lanes[place, lane] = vectors[lane, place]
