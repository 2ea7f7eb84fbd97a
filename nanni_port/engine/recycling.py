"""Arrays for a loop that makes the same large results again and again.

The system's fresh pages cost several times as much as filling them.
"""

import math
import weakref
from collections import deque
from typing import Any

import numpy as np

_MOST_SPARES = 12  # of one size
_spares: weakref.WeakValueDictionary[int, deque[np.ndarray]] = weakref.WeakValueDictionary()


def recycled(shape: tuple[int, ...], dtype: Any, keeps_spares: bool = True) -> np.ndarray:
    """An empty array, in the memory of an earlier one that nothing refers to any longer.

    The spare memory of a size is freed with the last array of that size that ``keeps_spares``.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    spares = _spares.setdefault(size, deque(maxlen=_MOST_SPARES))
    try:
        memory = spares.pop()
    except IndexError:
        memory = np.empty(size, np.uint8)
    array = np.frombuffer(memory.data, dtype)  # every later view or tensor refers to this one
    weakref.finalize(
        array, lambda _: _spares.get(size, deque()).append(memory), keeps_spares and spares
    )
    return array.reshape(shape)
