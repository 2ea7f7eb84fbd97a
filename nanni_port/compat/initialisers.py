"""MATLAB's rules for a layer's starting weights."""

import math
from typing import Any

import numpy as np

from nanni_port.compat.random import Stream

INITIALISERS = ("glorot", "he", "narrow-normal", "orthogonal", "zeros", "ones")
NARROW_NORMAL = 0.01


def drawn(rule: Any, size: tuple[int, ...], stream: Stream) -> np.ndarray:
    """Singles, by one of `INITIALISERS` or by a function of the size.

    ``size`` is outputs×inputs, or H×W×channels×filters with perhaps an axis of groups.
    """
    if callable(rule):
        return rule(list(size))
    area = math.prod(size[:2]) if len(size) > 2 else 1
    fan_in, fan_out = (area * n for n in (*size, 1)[2:4]) if len(size) > 2 else size[::-1]
    match rule:
        case "glorot":
            values = stream.rand(*size)
            values *= 2
            values -= 1
            values *= math.sqrt(6 / (fan_in + fan_out))
            return values.astype(np.float32)
        case "he":
            return stream.randn(*size, dtype=np.float32, scale=math.sqrt(2 / fan_in))
        case "narrow-normal":
            return stream.randn(*size, dtype=np.float32, scale=NARROW_NORMAL)
        case "orthogonal":
            normal = stream.randn(size[0], math.prod(size[1:]))
            is_wide = normal.shape[0] < normal.shape[1]
            q, r = np.linalg.qr(normal.T if is_wide else normal)
            q *= np.sign(np.diag(r))
            return (q.T if is_wide else q).reshape(size, order="F").astype(np.float32)
    return np.full(size, rule == "ones", np.float32, order="F")
