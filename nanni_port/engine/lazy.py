"""Images that are made when they are asked for, so that a large set never lies in memory whole."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np


class LazyImages:
    """Stands for an N×C×H×W array, indexed along its first axis. ``make`` takes positions."""

    def __init__(self, make: Callable[[np.ndarray], np.ndarray], shape: tuple[int, ...]) -> None:
        self.make, self.shape, self.size = make, shape, math.prod(shape)
        self._positions = np.arange(shape[0])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> np.ndarray:
        at = self._positions[rows]
        return self.make(at) if at.ndim else self.make(at[np.newaxis])[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)
