"""One-against-all RBF SVMs, sharing one kernel matrix, and kept as plain arrays."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import solve as solve_linear
from scipy.sparse import coo_array

from nanni_port.compat.smo import Kernel, solve_c
from nanni_port.engine import portable
from nanni_port.engine.threads import spread
from nanni_port.store.weights import Arrays
from nanni_port.toolbox.separate_classes_idx import class_members

PAPER_GAMMA = 0.1
PAPER_COST = 1000.0
_SCALING_FLOOR = 1e-5
MOST_SAMPLES = 8000  # in one kernel matrix
_ROWS = 1024  # scored at a time

Solution = tuple[np.ndarray, np.ndarray]  # coefficients (samples × classes), and intercepts
Solver = Callable[[np.ndarray, np.ndarray, float], Solution]  # of a kernel matrix, codes and C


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
        return arrays | {
            "coefficients": sparse.data,
            "positions": np.array(sparse.coords, np.int32),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        shape = len(arrays["vectors"]), len(arrays["intercepts"])
        sparse = coo_array((arrays["coefficients"], tuple(arrays["positions"])), shape)
        return cls(*(sparse.toarray() if f == "coefficients" else arrays[f] for f in cls._fields))


@dataclass(frozen=True)
class SvmSettings(ABC):
    """LibSVM's C, and its gamma on the scaled features."""

    cost: float
    gamma: float | None = None

    @abstractmethod
    def scaling(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`Svm.offset` and `Svm.scale` for training features ``x``."""

    def fit(self, x: np.ndarray, codes: np.ndarray) -> tuple[Svm, np.ndarray]:
        """The SVMs, and the rows of ``x`` that are their support vectors."""
        return fit_svm(x, codes, *self.scaling(x), self.cost)

    def evidence(self, x: np.ndarray, codes: np.ndarray, held: np.ndarray) -> Arrays:
        """A record of rows ``held``, scored by SVMs on the others, or on one share of very many."""
        rest = np.delete(np.arange(len(x)), held)
        rest = rest[_share(class_members(codes[rest]), 0, math.ceil(len(rest) / MOST_SAMPLES))]
        scores = self.fit(x[rest], codes[rest])[0].scores(x[held])
        return {"held_out_rows": held, "held_out_scores": scores}


@dataclass(frozen=True)
class UnitRangeSvm(SvmSettings):
    """On features scaled to 0–1. The defaults are assumed, from the first author's other code."""

    cost: float = PAPER_COST

    def scaling(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        root = math.sqrt(self.gamma or PAPER_GAMMA)
        return x.min(axis=0), root / (np.ptp(x, axis=0) + _SCALING_FLOOR)


@dataclass(frozen=True)
class StandardisedSvm(SvmSettings):
    """On features of deviation 1, leaving out constant ones. gamma is ``width`` / features.

    A deviation counts as at least ``floor`` times the median one, so that a unit that is almost
    dead on the training set cannot swamp the rest when it fires on a new sample.
    """

    width: float = 0.5
    floor: float = 0.0

    def scaling(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        deviation, root = x.std(axis=0), math.sqrt(self.gamma or self.width / x.shape[1])
        raised = np.maximum(deviation, self.floor * np.median(deviation))
        return x.mean(axis=0), root / np.where(deviation > 1e-7, raised, np.inf)


@dataclass(frozen=True)
class LeastSquaresSvm(StandardisedSvm):
    """Fits ±1 by least squares, with a ridge of 1 / ``cost``. Every sample is a support vector.

    On thousands of features it is more accurate than LibSVM, and one solution serves all classes.
    """

    def fit(self, x: np.ndarray, codes: np.ndarray) -> tuple[Svm, np.ndarray]:
        return fit_svm(x, codes, *self.scaling(x), self.cost, _least_squares)


def fit_paper_svm(x: np.ndarray, codes: np.ndarray) -> Svm:
    return UnitRangeSvm().fit(x, codes)[0]


def fit_svm(
    x: np.ndarray,
    codes: np.ndarray,
    offset: np.ndarray,
    scale: np.ndarray,
    cost: float,
    solver: Solver | None = None,
) -> tuple[Svm, np.ndarray]:
    """An SVM for each class against the rest, and the rows of their support vectors.

    The ``solver`` is LibSVM by default.

    Time and memory grow with the square of the samples, so above `MOST_SAMPLES` this is the mean
    of SVMs fitted on equal shares of each class.
    """
    z, members = (x - offset) * scale, class_members(codes)
    parts = math.ceil(len(z) / MOST_SAMPLES)
    coefficients, intercepts = np.zeros((len(z), len(members))), np.zeros(len(members))
    for part in range(parts):
        rows = _share(members, part, parts)
        weights, biases = (solver or _libsvm)(_kernel(z[rows]), codes[rows], cost)
        coefficients[rows] += weights / parts
        intercepts += biases / parts
    support = np.flatnonzero(coefficients.any(axis=1))
    return Svm(offset, scale, z[support], coefficients[support], intercepts), support


def _share(members: list[np.ndarray], part: int, parts: int) -> np.ndarray:
    """One of ``parts`` equal shares of each class's rows. A smaller class is in every share."""
    shares = [each[part::parts] if len(each) >= parts else each for each in members]
    return np.sort(np.concatenate(shares))


def _least_squares(kernel: np.ndarray, codes: np.ndarray, cost: float) -> Solution:
    targets = np.where(codes[:, np.newaxis] == np.unique(codes), 1.0, -1.0)
    kernel[np.diag_indices_from(kernel)] += 1 / cost
    means = targets.mean(axis=0)
    return solve_linear(kernel, targets - means, assume_a="sym", overwrite_a=True), means


def _libsvm(kernel: np.ndarray, codes: np.ndarray, cost: float) -> Solution:
    classes, shared = np.unique(codes), Kernel(kernel.__getitem__, kernel.diagonal(), whole=True)
    coefficients, rho = np.zeros((len(codes), len(classes))), np.zeros(len(classes))

    def solve(start: int, stop: int) -> None:
        for c in range(start, stop):
            coefficients[:, c], rho[c] = solve_c(shared, codes == classes[c], (cost, cost))

    spread(solve, len(classes))
    return coefficients, -rho


def _kernel(a: np.ndarray, b: np.ndarray | None = None) -> np.ndarray:
    """exp(−|a − b|²) for all pairs of rows; by default, of ``a`` with itself."""
    a = np.asarray(a, np.float64)
    exponents = portable.gram(a) if b is None else portable.product(a, b.T)
    b = a if b is None else np.asarray(b, np.float64)
    exponents *= 2
    exponents -= portable.dots(a, a)[:, np.newaxis]
    exponents -= portable.dots(b, b)
    return portable.exp(exponents)
