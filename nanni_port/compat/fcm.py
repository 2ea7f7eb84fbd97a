"""MATLAB's ``fcm``: fuzzy c-means."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nanni_port.compat.points import Points, as_points
from nanni_port.compat.random import Stream
from nanni_port.engine import portable
from nanni_port.errors import InputError

_DEFAULTS = (2.0, 100, 1e-5, 0)


class FuzzyCMeans:
    """The one option is ``[exponent, iterations, least change, display]``; NaN keeps a default."""

    def __init__(self, options: Sequence[Any] = ()) -> None:
        wrong = InputError(
            "fcm takes one option: [exponent above 1, iterations, least change, display]."
        )
        try:
            given = np.ravel(options).astype(float)
            values = np.pad(given, (0, 4 - len(given)), constant_values=np.nan)
        except ValueError:
            raise wrong from None
        self.exponent, self.limit, self.least, _ = np.where(np.isnan(values), _DEFAULTS, values)
        if not (self.exponent > 1 and 1 <= self.limit < np.inf):
            raise wrong

    def points(self, x: np.ndarray) -> Points:
        return as_points(x)

    def __call__(self, points: Points, k: int, stream: Stream) -> np.ndarray:
        memberships, previous = stream.rand(k, len(points)), np.inf
        for _ in range(int(self.limit)):
            weights = _power(memberships / portable.sums(memberships.T), self.exponent)
            centres = points.mixed(weights)
            d = np.maximum(points.distances(centres).T, 1e-100)
            objective = float(portable.dots(weights.ravel(), d.ravel()))
            if abs(objective - previous) < self.least:
                break
            memberships, previous = _power(d.min(axis=0) / d, 1 / (self.exponent - 1)), objective
        return points.coordinates(centres)


def _power(x: np.ndarray, exponent: float) -> np.ndarray:
    if exponent % 1:
        return portable.exp(exponent * portable.log(x))
    return portable.power(x, int(exponent))
