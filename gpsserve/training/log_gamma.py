"""log(gamma(x)) and its first two derivatives in vector lanes, which is many times as quick as SciPy's.

Stirling's series is taken at x + 8, and the eight factors in between are divided out.
"""

import math

import numpy as np

from gpsserve.arrays import Floats
from gpsserve.training.kernels import fusing_kernel, inlined_kernel

_SHIFT = 8
_HALF_LOG_TWO_PI = math.log(2 * math.pi) / 2
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


def log_gamma(x: Floats, order: int) -> list[Floats]:
    """`x` must be positive, and below 1e30."""
    values = np.ascontiguousarray(x, np.float64).reshape(-1)
    out = np.empty((order + 1, len(values)))
    _fill(values, out)
    return list(out.reshape(order + 1, *x.shape))


@inlined_kernel
def _log(x: float) -> float:
    """The library's log would keep the loops from using lanes. With x = 2^k m, log(m) = 2 atanh(s)."""
    bits = np.float64(x).view(np.int64)
    k = (bits - _ROOT_HALF_BITS) >> 52
    m = np.int64(bits - (k << 52)).view(np.float64)
    s = (m - 1) / (m + 1)
    q = s * s
    tail = 1 / 11 + q * (1 / 13 + q * (1 / 15 + q * (1 / 17 + q * (1 / 19))))
    series = 1 + q * (1 / 3 + q * (1 / 5 + q * (1 / 7 + q * (1 / 9 + q * tail))))
    return 2 * s * series + np.int32(k) * math.log(2)


@fusing_kernel
def _fill(values: Floats, out: Floats) -> None:
    """The factors pair up as (u, u + 6, u + 10, u + 12), where u = x (x + 7). The series are in 1 / z^2."""
    logs, firsts, seconds = out[0], out[min(1, len(out) - 1)], out[-1]
    for i in range(len(values)):
        x = values[i]
        u, z = x * (x + 7), x + _SHIFT
        r = 1 / z
        q = r * r
        tail = -1 / 1680 + q * (1 / 1188 + q * (-691 / 360360 + q * (1 / 156)))
        series = r * (1 / 12 + q * (-1 / 360 + q * (1 / 1260 + q * tail)))
        factors = u * (u + 6) * (u + 10) * (u + 12)
        logs[i] = (z - 0.5) * _log(z) - z + _HALF_LOG_TWO_PI + series - _log(factors)
    for i in range(len(values) if len(out) > 1 else 0):
        x = values[i]
        u, z = x * (x + 7), x + _SHIFT
        r = 1 / z
        q = r * r
        tail = -1 / 240 + q * (1 / 132 + q * (-691 / 32760 + q * (1 / 12)))
        series = q * (1 / 12 + q * (-1 / 120 + q * (1 / 252 + q * tail)))
        low, high = u * (u + 6), (u + 10) * (u + 12)
        reciprocals = (2 * x + 7) * (((2 * u + 6) * high + (2 * u + 22) * low) / (low * high))
        firsts[i] = _log(z) - r / 2 - series - reciprocals
    for i in range(len(values) if len(out) > 2 else 0):
        x = values[i]
        u, r = x * (x + 7), 1 / (x + _SHIFT)
        q = r * r
        tail = -1 / 30 + q * (5 / 66 + q * (-691 / 2730 + q * (7 / 6)))
        series = r + q / 2 + r * q * (1 / 6 + q * (-1 / 30 + q * (1 / 42 + q * tail)))
        low, high = 1 / (u * (u + 6)), 1 / ((u + 10) * (u + 12))
        a, b, c, d = (u + 6) * low, u * low, (u + 12) * high, (u + 10) * high
        seconds[i] = series + (2 * x + 7) ** 2 * (a * a + b * b + c * c + d * d) - 2 * (a + b + c + d)
