"""MATLAB's ``kmedoids``: partitioning around medoids, from a k-means++ start."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nanni_port.compat.kmeans import plus_start
from nanni_port.compat.options import choice, name_values
from nanni_port.compat.pdist import PAIR_METRICS, Pairwise
from nanni_port.compat.random import Stream
from nanni_port.engine import portable
from nanni_port.errors import whole_number


class KMedoids:
    """The options are ``Distance`` and ``Replicates``."""

    def __init__(self, options: Sequence[Any] = ()) -> None:
        chosen = name_values("kmedoids", options, {"Distance": "sqeuclidean", "Replicates": 1})
        self.metric = choice("distance", chosen["Distance"], PAIR_METRICS)
        self.replicates = whole_number("Replicates", chosen["Replicates"])

    def points(self, x: np.ndarray) -> Pairwise:
        return Pairwise(x, self.metric)

    def __call__(self, points: Pairwise, k: int, stream: Stream) -> np.ndarray:
        d = points.distances
        runs = (
            _swap(d, plus_start(d.__getitem__, len(d), k, stream)) for _ in range(self.replicates)
        )
        return points.x[min(runs, key=lambda run: float(portable.sums(d[run].min(axis=0))))].astype(
            np.float64
        )


def _swap(d: np.ndarray, medoids: np.ndarray) -> np.ndarray:
    """Make the best single swap until none helps."""
    while True:
        to_medoids = np.vstack([d[medoids], np.full(len(d), np.inf)])
        nearest, second = np.sort(to_medoids, axis=0)[:2, :, np.newaxis]
        members = to_medoids.argmin(axis=0) == np.arange(len(medoids))[:, np.newaxis]
        # Adding a medoid helps every point; removing one hurts only its own members.
        kept = np.minimum(d, nearest)
        costs = kept.sum(axis=0) + portable.product(members, np.minimum(d, second) - kept)
        if costs.min() >= nearest.sum() * (1 - 1e-12):
            return medoids
        leaving, joining = np.unravel_index(costs.argmin(), costs.shape)
        medoids[leaving] = joining
