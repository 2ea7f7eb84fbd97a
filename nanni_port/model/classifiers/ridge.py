"""A classifier that stores nothing for each sample, and whose time is linear in their number."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve
from scipy.sparse import coo_array

from nanni_port.model.classifiers.base import Classifier
from nanni_port.store.weights import Arrays, prefixed

_ROWS = 2048  # held in double at a time
# A deviation counts as at least this share of the median one, so that a unit that is almost dead on
# the training set cannot swamp the rest when it fires on a new sample.
_LEAST_DEVIATION = 0.02


class FittedRidge(NamedTuple):
    """The scores are `_expanded`((x − offset)·scale) @ weights + intercepts."""

    offset: np.ndarray
    scale: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Samples × classes."""
        pieces = _pieces(x, np.arange(len(x)), self.offset, self.scale)
        return np.concatenate([z @ self.weights for _, z in pieces]) + self.intercepts

    def to_arrays(self) -> Arrays:
        return prefixed("ridge", self._asdict())


@dataclass(frozen=True)
class Ridge(Classifier):
    """A least-squares SVM on standardised features, with the RBF kernel taken to first order.

    That kernel has one more feature than the input, so the model is one vector for each class.
    It takes `Classifier`'s parameters too. The ridge is 1 / ``cost``.

    Parameters
    ----------
    width : float
        Unless ``gamma`` is given, that is ``width`` / features.
    """

    cost: float = 30.0
    width: float = 0.25

    def fit(self, x: np.ndarray, codes: np.ndarray, rows: np.ndarray | None = None) -> FittedRidge:
        rows = np.arange(len(x)) if rows is None else rows
        offset, scale = self._scaling(x, rows)
        sizes = np.bincount(codes[rows])
        of_class = sizes.mean() / sizes if self.balanced else np.ones(len(sizes))
        shares, total = of_class * sizes / len(rows), len(rows)
        sums = np.zeros((len(sizes), x.shape[1] + 1))  # of each class's weighted features
        for at, z in _pieces(x, rows, offset, scale):
            places = codes[at], np.arange(len(at))
            sums += coo_array((of_class[codes[at]], places), (len(sizes), len(at))) @ z
        mean, usual = sums.sum(axis=0) / total, 2 * shares - 1

        roots = np.sqrt(of_class)[codes, np.newaxis]
        centred = (roots[at] * (z - mean) for at, z in _pieces(x, rows, offset, scale))
        if len(rows) <= len(mean):  # the same solution, from the smaller system
            z, targets = np.vstack(list(centred)), 2 * np.eye(len(sizes))[codes[rows]] - 1
            weights = z.T @ self._solved(z @ z.T, roots[rows] * (targets - usual))
        else:
            gram = np.zeros((len(mean), len(mean)))
            for z in centred:
                gram += z.T @ z
            weights = self._solved(gram, 2 * (sums - total * np.outer(shares, mean)).T)
        return FittedRidge(offset, scale, np.ascontiguousarray(weights), usual - mean @ weights)

    def _scaling(self, x: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Constant features are left out. The scale holds √gamma too."""
        chunks = np.array_split(rows, math.ceil(len(rows) / _ROWS))
        mean = np.sum([x[at].sum(axis=0, dtype=float) for at in chunks], axis=0) / len(rows)
        squares = np.sum([np.square(x[at] - mean).sum(axis=0) for at in chunks], axis=0)
        deviation = np.sqrt(squares / len(rows))
        raised = np.maximum(deviation, _LEAST_DEVIATION * np.median(deviation))
        root = math.sqrt(self.gamma or self.width / x.shape[1])
        return mean, root / np.where(deviation > 1e-7, raised, np.inf)

    def _solved(self, gram: np.ndarray, right: np.ndarray) -> np.ndarray:
        gram[np.diag_indices_from(gram)] += max(1 / self.cost, 1e-12 * gram.trace())
        return solve(gram, right, assume_a="pos", overwrite_a=True)


def _pieces(
    x: np.ndarray, rows: np.ndarray, offset: np.ndarray, scale: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for at in np.split(rows, range(_ROWS, len(rows), _ROWS)):
        yield at, _expanded((x[at] - offset) * scale)


def _expanded(z: np.ndarray) -> np.ndarray:
    """Features whose products are exp(−|a|² − |b|²)(1 + 2 a·b), which is about exp(−|a − b|²)."""
    envelope = np.exp(-np.einsum("ij,ij->i", z, z))[:, np.newaxis]
    return np.hstack([envelope, math.sqrt(2) * envelope * z])
