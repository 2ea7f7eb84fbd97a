"""What every classifier has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np


@dataclass(frozen=True)
class Classifier(ABC):
    """Scores each class against the rest, near 1 for a sample of it and near −1 otherwise.

    Parameters
    ----------
    cost, gamma : float
        LibSVM's C, and its gamma on the scaled features.
    balanced : bool
        Weigh the samples so that every class counts the same.
    """

    is_portable: ClassVar[bool] = False  # whether it gives the same bits on every CPU

    cost: float
    gamma: float | None = None
    balanced: bool = False

    @abstractmethod
    def fit(self, x: np.ndarray, codes: np.ndarray, rows: np.ndarray | None = None) -> Any:
        """Fit on these ``rows`` of samples × features; by default on all."""
