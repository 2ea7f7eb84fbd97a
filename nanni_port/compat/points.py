"""The points to be clustered, and their distances to centres.

Images are few and long. Every centre is then a weighted sum of them, so all distances, for any k
and any iteration, follow from one small Gram matrix.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from nanni_port.compat.options import choice
from nanni_port.engine import portable
from nanni_port.engine.jit import jit
from nanni_port.engine.threads import spread
from nanni_port.errors import InputError

METRICS = ("sqeuclidean", "cityblock", "cosine", "correlation")

_MOST_GRAM = 4096  # points; beyond that, the iterations cost less than the matrix
_FEW_COLUMNS = 64  # up to here, distances come from plain differences
_COLUMNS_IN_CACHE = 2048
_MOST_KEPT, _BLOCK = 1 << 26, 1 << 21  # doubles: in a copy of the points, and in a piece of more


class Points:
    """The rows of ``x`` under one of the `METRICS`. A centre is a row of coordinates."""

    def __init__(self, x: np.ndarray, metric: str) -> None:
        self.metric, self.x = metric, self.prepared(x, metric)

    def __len__(self) -> int:
        return len(self.x)

    @staticmethod
    def prepared(x: np.ndarray, metric: str) -> np.ndarray:
        """Unit vectors, for the metrics that measure angles."""
        if metric in ("sqeuclidean", "cityblock"):
            return x
        x = x.astype(np.float64)
        if metric == "correlation":
            x -= portable.sums(x)[:, np.newaxis] / x.shape[1]
        lengths = np.sqrt(portable.dots(x, x))[:, np.newaxis]
        if not lengths.all():
            raise InputError(f"The {metric} distance is undefined for a blank point or image.")
        return x / lengths

    def at(self, rows: np.ndarray) -> np.ndarray:
        """Centres on these points."""
        return self.x[rows].astype(np.float64)

    def mixed(self, weights: np.ndarray) -> np.ndarray:
        """Centres that are weighted means of the points, one for each row of ``weights``."""
        return weighted_means(self.x, weights)

    def centres(self, idx: np.ndarray, k: int) -> np.ndarray:
        """The centre of each cluster; any point, for an empty one."""
        members = idx == np.arange(k)[:, np.newaxis]
        members[~members.any(axis=1), 0] = True
        if self.metric == "cityblock":
            return np.array([np.median(self.at(rows), axis=0) for rows in members])
        return self.mixed(members)

    def coordinates(self, centres: np.ndarray) -> np.ndarray:
        return centres

    def distances(self, centres: np.ndarray) -> np.ndarray:
        """From each point (rows) to each centre (columns)."""
        if self.metric == "cityblock":
            return self._each(lambda x: portable.distances(x, centres, np.ones(x.shape[1])))
        if self.metric == "sqeuclidean" and self.x.shape[1] <= _FEW_COLUMNS:
            return portable.distances(self.x, centres)
        products, squares = self._products(centres)
        if self.metric == "sqeuclidean":
            return np.maximum(self._squares[:, np.newaxis] - 2 * products + squares, 0)
        return np.maximum(1 - products / np.sqrt(squares), 0)

    @cached_property
    def pairwise(self) -> np.ndarray:
        """The distance between every two points."""
        between = np.triu(self.distances(self.at(np.arange(len(self)))), 1)
        return between + between.T

    @cached_property
    def _origin(self) -> np.ndarray:
        """Measuring from one of the points keeps products small, and whole numbers whole."""
        shifts = self.metric == "sqeuclidean"
        return self.x[0].astype(np.float64) if shifts else np.zeros(self.x.shape[1])

    @cached_property
    def _shifted(self) -> np.ndarray:
        return self.x - self._origin

    def _each(self, measure: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """``measure`` of the shifted points, which are never all held in double if many."""
        if self.x.size <= _MOST_KEPT:
            return measure(self._shifted)
        pieces = np.array_split(self.x, min(len(self), self.x.size // _BLOCK))
        return np.concatenate([measure(piece - self._origin) for piece in pieces])

    @cached_property
    def _squares(self) -> np.ndarray:
        return self._each(lambda x: portable.dots(x, x))

    def _products(self, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point with each centre, and each centre with itself."""
        centres = centres - self._origin
        return self._each(lambda x: portable.product(x, centres.T)), portable.dots(centres, centres)


class GramPoints(Points):
    """The same, where a centre is a row of weights on the points."""

    def at(self, rows: np.ndarray) -> np.ndarray:
        return (np.reshape(rows, (-1, 1)) == np.arange(len(self))).astype(np.float64)

    def mixed(self, weights: np.ndarray) -> np.ndarray:
        return weights / portable.sums(weights)[:, np.newaxis]

    def coordinates(self, centres: np.ndarray) -> np.ndarray:
        return weighted_means(self.x, centres / centres.max(axis=1, keepdims=True))

    @cached_property
    def _gram(self) -> np.ndarray:
        gram = np.zeros((len(self), len(self)))
        for start in range(0, self.x.shape[1], _COLUMNS_IN_CACHE):
            columns = slice(start, start + _COLUMNS_IN_CACHE)
            part = self.x[:, columns] - self._origin[columns]
            gram += portable.gram(part)
        return gram

    @cached_property
    def _squares(self) -> np.ndarray:
        return np.diag(self._gram).copy()

    def _products(self, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        products = weighted_means(self._gram, centres)
        return products.T, portable.dots(products, centres)


def as_points(x: np.ndarray, metric: str = "sqeuclidean") -> Points:
    """The rows of ``x``, in whichever form is cheaper to cluster."""
    metric = choice("distance", metric, METRICS)
    few = metric != "cityblock" and max(len(x), _FEW_COLUMNS) < x.shape[1] and len(x) <= _MOST_GRAM
    return (GramPoints if few else Points)(x, metric)


def weighted_means(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A mean of the rows of ``x`` for each row of ``weights``, most of which may be zero."""
    means = np.zeros((len(weights), x.shape[1]))
    arrays = np.ascontiguousarray(x), np.ascontiguousarray(weights, np.float64), means
    spread(_add_rows, len(weights), *arrays, work=2 * x.size)
    return means


@jit
def _add_rows(start: int, stop: int, x: np.ndarray, weights: np.ndarray, means: np.ndarray) -> None:
    for j in range(start, stop):
        mean = means[j]
        for i in np.flatnonzero(weights[j]):
            weight, row = weights[j, i], x[i]
            for column in range(len(mean)):
                mean[column] += weight * row[column]
        mean /= weights[j].sum()
