"""One-against-all RBF SVMs, sharing one kernel matrix, and kept as plain arrays."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import coo_array

from nanni_port.compat.smo import Kernel, solve_c
from nanni_port.engine import portable
from nanni_port.engine.threads import spread
from nanni_port.model.classifiers.base import Classifier
from nanni_port.store.weights import Arrays, prefixed
from nanni_port.toolbox.separate_classes_idx import class_members

PAPER_GAMMA = 0.1
PAPER_COST = 1000.0
_SCALING_FLOOR = 1e-5
MOST_SAMPLES = 8000  # in one kernel matrix
_ROWS = 1024  # scored at a time


class Svm(NamedTuple):
    """Class c scores Σ coefficients[i, c]·exp(−|z − vectors[i]|²) + intercepts[c].

    Here z = (x − offset)·scale, so that ``scale`` holds √gamma too.
    """

    offset: np.ndarray
    scale: np.ndarray
    vectors: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray

    def scores(self, x: np.ndarray) -> np.ndarray:
        """The raw decision values, samples × classes."""
        pieces = np.split((x - self.offset) * self.scale, range(_ROWS, len(x), _ROWS))
        weights = np.ascontiguousarray(self.coefficients.T)
        sums = [portable.product(weights, _kernel(self.vectors, z)).T for z in pieces]
        return np.concatenate(sums) + self.intercepts

    def to_arrays(self) -> Arrays:
        """With many classes most coefficients are 0, and only the others are stored."""
        arrays, sparse = self._asdict(), coo_array(self.coefficients)
        positions = np.array(sparse.coords, np.int32)
        return prefixed("svm", arrays | {"coefficients": sparse.data, "positions": positions})

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        shape = len(arrays["vectors"]), len(arrays["intercepts"])
        sparse = coo_array((arrays["coefficients"], tuple(arrays["positions"])), shape)
        return cls(*(sparse.toarray() if f == "coefficients" else arrays[f] for f in cls._fields))


@dataclass(frozen=True)
class RbfSvm(Classifier):
    """LibSVM, on features scaled to 0–1. It keeps its support vectors.

    The defaults are assumed, from the first author's other code. Its parameters are `Classifier`'s.
    Time and memory grow with the square of the samples, so above `MOST_SAMPLES` it is the mean of
    SVMs fitted on equal shares of each class.
    """

    is_portable = True

    cost: float = PAPER_COST

    def fit(self, x: np.ndarray, codes: np.ndarray, rows: np.ndarray | None = None) -> Svm:
        if rows is not None:
            x, codes = x[rows], codes[rows]
        x = np.asarray(x, np.float64)
        offset = x.min(axis=0)
        scale = math.sqrt(self.gamma or PAPER_GAMMA) / (np.ptp(x, axis=0) + _SCALING_FLOOR)
        z, members = (x - offset) * scale, class_members(codes)
        parts = math.ceil(len(z) / MOST_SAMPLES)
        coefficients, intercepts = np.zeros((len(z), len(members))), np.zeros(len(members))
        for part in range(parts):
            rows = _share(members, part, parts)
            weights, biases = self._solved(_kernel(z[rows]), codes[rows])
            coefficients[rows] += weights / parts
            intercepts += biases / parts
        support = np.flatnonzero(coefficients.any(axis=1))
        return Svm(offset, scale, z[support], coefficients[support], intercepts)

    def _solved(self, kernel: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients, samples × classes, and the intercepts."""
        sizes, shared = (
            np.bincount(codes),
            Kernel(kernel.__getitem__, kernel.diagonal(), whole=True),
        )
        coefficients, rho = np.zeros((len(codes), len(sizes))), np.zeros(len(sizes))

        def solve(start: int, stop: int) -> None:
            for c in range(start, stop):
                own = sizes.mean() / sizes[c] if self.balanced else 1.0
                rest = (len(codes) - own * sizes[c]) / (len(codes) - sizes[c])
                costs = self.cost * own, self.cost * rest
                coefficients[:, c], rho[c] = solve_c(shared, codes == c, costs)

        spread(solve, len(sizes))
        return coefficients, -rho


def fit_paper_svm(x: np.ndarray, codes: np.ndarray) -> Svm:
    return RbfSvm().fit(x, codes)


def _share(members: list[np.ndarray], part: int, parts: int) -> np.ndarray:
    """One of ``parts`` equal shares of each class's rows. A smaller class is in every share."""
    shares = [each[part::parts] if len(each) >= parts else each for each in members]
    return np.sort(np.concatenate(shares))


def _kernel(a: np.ndarray, b: np.ndarray | None = None) -> np.ndarray:
    """exp(−|a − b|²) for all pairs of rows; by default, of ``a`` with itself."""
    a = np.asarray(a, np.float64)
    exponents = portable.gram(a) if b is None else portable.product(a, b.T)
    b = a if b is None else np.asarray(b, np.float64)
    exponents *= 2
    exponents -= portable.dots(a, a)[:, np.newaxis]
    exponents -= portable.dots(b, b)
    return portable.exp(exponents)
