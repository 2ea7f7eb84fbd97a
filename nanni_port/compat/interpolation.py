"""The interpolation kernels of ``imresize``, under MATLAB's names."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np


class Kernel(NamedTuple):
    """A pixel's weight as a function of its offset, which is zero outside ``width`` pixels."""

    weight: Callable[[np.ndarray], np.ndarray]
    width: int


def _box(offset: np.ndarray) -> np.ndarray:
    """Halfway between two pixels, the later one is taken."""
    return ((offset >= -0.5) & (offset < 0.5)).astype(np.float64)


def _triangle(offset: np.ndarray) -> np.ndarray:
    return np.maximum(1 - np.abs(offset), 0)


def _cubic(offset: np.ndarray) -> np.ndarray:
    """Keys' kernel with a = −0.5."""
    x = np.abs(offset)
    square, cube = x * x, _cube(x)
    near = 1.5 * cube - 2.5 * square + 1
    far = -0.5 * cube + 2.5 * square - 4 * x + 2
    return np.where(x <= 1, near, np.where(x <= 2, far, 0.0))


def _cube(x: np.ndarray) -> np.ndarray:
    """x³ rounded once, as a good ``pow`` gives it. NumPy's last bit depends on the processor.

    The leading 17 bits of x have an exact cube, and the rest is too small for its rounding to show.
    """
    scaled = x * (2.0**36 + 1)
    high = scaled - (scaled - x)
    low = x - high
    return high * high * high + low * (3 * high * x + low * low)


def _lanczos(lobes: int, offset: np.ndarray) -> np.ndarray:
    return np.sinc(offset) * np.sinc(offset / lobes) * (np.abs(offset) < lobes)


KERNELS = {
    **dict.fromkeys(["nearest", "box"], Kernel(_box, 1)),
    **dict.fromkeys(["bilinear", "triangle"], Kernel(_triangle, 2)),
    **dict.fromkeys(["bicubic", "cubic"], Kernel(_cubic, 4)),
    "lanczos2": Kernel(partial(_lanczos, 2), 4),
    "lanczos3": Kernel(partial(_lanczos, 3), 6),
}
