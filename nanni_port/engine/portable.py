"""Sums and elementary functions that give the same bits on every processor and system.

Those of NumPy, torch, BLAS and the C library do not: they choose their code by the processor.
These use only operations that IEEE 754 defines exactly, each in one fixed order.
"""

import math
from typing import Any

import numpy as np

from nanni_port.engine.jit import jit
from nanni_port.engine.threads import spread

# Raised whenever any bit of a covered result changes. `nanni conformance` holds its digests.
REVISION = 1

# ln 2 in two parts. The first ends in zeros, so that its whole multiples are exact.
_LN2_HIGH, _LN2_LOW = float.fromhex("0x1.62e42feep-1"), float.fromhex("0x1.a39ef35793c76p-33")
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(13, 1, -1))
_LOG_SERIES = tuple(2 / n for n in range(23, 1, -2))
_SQRT_HALF = math.sqrt(0.5)
_GRAM_COLUMNS = 96


@jit(inline="always")
def scalar_exp(x: float) -> float:
    """e to the power ``x``, to within one unit in the last place."""
    bounded = min(x, 710.0) if x > -750 else -750.0
    twos = np.rint(bounded * (1 / (_LN2_HIGH + _LN2_LOW)))
    r = (bounded - twos * _LN2_HIGH) - twos * _LN2_LOW
    series = 0.0
    for term in _EXP_SERIES:
        series = series * r + term
    # In two halves, since 2 to the whole power may lie outside the normal range.
    half = np.int32(twos) >> 1
    result = (1 + (r + r * r * series)) * _two_to(half) * _two_to(np.int32(twos) - half)
    return x if math.isnan(x) else result


@jit(inline="always")
def _two_to(power: int) -> float:
    return np.int64((power + 1023) << 52).view(np.float64)


@jit
def scalar_log(x: float) -> float:
    """The natural logarithm, to within one unit in the last place."""
    if not 0 < x < math.inf:
        return -math.inf if x == 0 else x if x > 0 else math.nan
    fraction, twos = math.frexp(x)
    if fraction < _SQRT_HALF:
        fraction, twos = 2 * fraction, twos - 1
    f = fraction - 1
    s, series = f / (2 + f), 0.0  # log(1 + f) is 2·atanh(s)
    for term in _LOG_SERIES:
        series = (series + term) * (s * s)
    half_square = f * f / 2
    return twos * _LN2_HIGH + (f - (half_square - (s * (half_square + series) + twos * _LN2_LOW)))


def exp(x: np.ndarray) -> np.ndarray:
    """Of each element, computed in double."""
    return _apply(_exp, x)


def log(x: np.ndarray) -> np.ndarray:
    """Of each element, computed in double."""
    return _apply(_log, x)


def sigmoid(x: np.ndarray) -> np.ndarray:
    """1 / (1 + exp(−x)) of each element, with each step rounded to the type of ``x``."""
    return _apply(_sigmoid, x)


def power(x: Any, n: int) -> Any:
    """A number, or an array, to a whole power of 0 or more, by repeated squaring.

    >>> power(3.0, 5)
    243.0
    """
    result = 1.0
    for bit in f"{n:b}":
        result = result * result * (x if bit == "1" else 1.0)
    return result


def sums(x: np.ndarray) -> np.ndarray:
    """Over the last axis, added up in double."""
    return dots(x, np.ones((), x.dtype))


def dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The sums of a·b over the last axis, added up in double. The two broadcast."""
    a, b = np.broadcast_arrays(a, b)
    out = np.empty(a.shape[:-1], np.result_type(a, b, np.float32))
    rows = [np.asarray(x, out.dtype).reshape(out.size, a.shape[-1]) for x in (a, b)]
    for each in rows:
        each.flags.writeable = False  # numba would compile again for arrays that are read-only
    _dots(*rows, out.reshape(-1))
    return out


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The matrix product, in float32 if both are, and otherwise in double."""
    from nanni_port.engine.simd import matrices  # it builds on numba's internals

    return matrices.product(left, right)


def gram(x: np.ndarray) -> np.ndarray:
    """``product(x, x.T)``, with the same bits from little over half the work."""
    out = np.empty((len(x), len(x)), np.result_type(x, np.float32))
    for start in range(0, len(x), _GRAM_COLUMNS):
        columns = slice(start, start + _GRAM_COLUMNS)
        out[start:, columns] = below = product(x[start:], x[columns].T)
        out[columns, start:] = below.T
    return out


def distances(a: np.ndarray, b: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Σ weights·|a − b| for each row of ``a`` and of ``b``; with no weights, Σ (a − b)²."""
    from nanni_port.engine.simd import distances

    return distances.distances(a, b, weights)


def _apply(kernel: Any, x: np.ndarray) -> np.ndarray:
    out = np.array(x, np.result_type(x, np.float32), order="C")
    values = out.reshape(-1)
    spread(lambda start, stop: kernel(values[start:stop]), len(values), work=20 * len(values))
    return out


@jit
def _exp(values: np.ndarray) -> None:
    for i in range(len(values)):
        values[i] = scalar_exp(np.float64(values[i]))


@jit
def _log(values: np.ndarray) -> None:
    for i in range(len(values)):
        values[i] = scalar_log(np.float64(values[i]))


@jit(error_model="numpy")
def _sigmoid(values: np.ndarray) -> None:
    for i in range(len(values)):
        values[i] = scalar_exp(-np.float64(values[i]))
        values[i] = np.float32(1) / (np.float32(1) + values[i])


@jit
def _dots(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """Four rows side by side, so that no sum waits for its last term."""
    for first in range(0, len(out), 4):
        last = len(out) - 1
        i, j, m, n = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        p = q = r = s = 0.0
        for k in range(a.shape[1]):
            p += np.float64(a[i, k]) * b[i, k]
            q += np.float64(a[j, k]) * b[j, k]
            r += np.float64(a[m, k]) * b[m, k]
            s += np.float64(a[n, k]) * b[n, k]
        out[i], out[j], out[m], out[n] = p, q, r, s
