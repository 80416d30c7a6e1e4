"""What workers hold and send: any value, wrapped so that Dask knows its size and restores it aligned."""

import pickle
from collections.abc import Sequence
from typing import Any

import cloudpickle
import numpy as np

_ALIGNMENT = 16


class Parcel:
    def __init__(self, value: Any) -> None:
        self.value = value

    def __sizeof__(self) -> int:
        """Dask spills by this figure. Arrays are counted where they lie, without a copy."""
        frame, buffers = self._packed()
        return len(frame) + sum(memoryview(buffer).nbytes for buffer in buffers)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        if protocol < 5:
            return Parcel, (self.value,)
        frame, buffers = self._packed()
        return _unpacked, (frame, [pickle.PickleBuffer(buffer.raw()) for buffer in buffers])

    def __repr__(self) -> str:
        return "<parcel>"  # Dask logs the arguments of a task that fails

    def _packed(self) -> tuple[bytes, list[pickle.PickleBuffer]]:
        buffers: list[pickle.PickleBuffer] = []
        return cloudpickle.dumps(self.value, 5, buffer_callback=buffers.append), buffers


def _unpacked(frame: bytes, buffers: Sequence[Any]) -> Parcel:
    """Dask cuts the buffers from one read, at any offset. NumPy would not hand such an array to BLAS, and
    so its sums would differ in the last bits, and numba would compile each kernel again for it."""
    views = (np.frombuffer(buffer, np.uint8) for buffer in buffers)
    aligned = [view.copy() if view.ctypes.data % _ALIGNMENT else view for view in views]
    return Parcel(pickle.loads(frame, buffers=aligned))
