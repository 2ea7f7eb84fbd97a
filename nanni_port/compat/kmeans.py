"""MATLAB's ``kmeans``: the same draws, ties and empty clusters, so the same seed ends the same."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nanni_port.compat.arrays import as_finite, size_text
from nanni_port.compat.options import choice, first_outputs, name_values
from nanni_port.compat.points import METRICS, Points, as_points
from nanni_port.compat.random import Stream, current
from nanni_port.engine import portable
from nanni_port.errors import InputError, whole_number

_DEFAULTS = {
    "Distance": "sqeuclidean",
    "Start": "plus",
    "Replicates": None,
    "MaxIter": None,
    "EmptyAction": "singleton",
    "Display": None,
    "OnlinePhase": "off",
    "Options": None,
}


def kmeans(
    x: ArrayLike,
    k: int | None,
    *options: Any,
    nargout: int = 2,
    stream: Stream | None = None,
    **keywords: Any,
) -> Any:
    """k-means clustering, as MATLAB's ``[idx, C, sumd, D] = kmeans(X, k, name, value, …)``.

    Parameters
    ----------
    x : array of shape (n, p)
        A row for each point. A vector is n points.
    k : int
        The number of clusters. It may be ``[]`` if ``Start`` is a matrix.
    *options
        Name, value pairs; the first value listed is the default.

        - ``Distance``: ``sqeuclidean``, ``cityblock``, ``cosine`` or ``correlation``.
        - ``Start``: ``plus``, ``sample``, or centres of shape (k, p) or (k, p, replicates).
        - ``Replicates``: 1. ``MaxIter``: 100.
        - ``EmptyAction``: ``singleton``, ``error`` or ``drop``.
        - ``Display``: ``off``, ``final`` or ``iter``.
        - ``Options``: a dict with ``Display`` or ``MaxIter``, in place of ``statset``.
        - ``OnlinePhase``: only ``off``.
    nargout : int
        How many outputs to return, from 1 to 4.
    stream : Stream, optional
        Draw from this stream, and not from the default one.
    **keywords
        The options as keywords, such as ``Replicates=5``.

    Returns
    -------
    idx : array of int, shape (n, 1)
        Each point's cluster, from 1.
    C : array of shape (k, p)
        The centres; NaN for a dropped cluster.
    sumd : array of shape (k, 1)
        Each cluster's sum of distances to its centre. Only with ``nargout`` 3 or 4.
    D : array of shape (n, k)
        Each point's distance to every centre. Only with ``nargout`` 4.

    Examples
    --------
    >>> idx, centres, sumd = kmeans([0.0, 1.0, 9.0], 2, Start=[[0.0], [5.0]], nargout=3)
    >>> idx.ravel().tolist(), centres.ravel().tolist(), sumd.ravel().tolist()
    ([1, 1, 2], [0.5, 9.0], [0.5, 0.0])
    """
    rows = as_finite(x, "X")
    if rows.ndim > 2:
        raise InputError(f"X must have a row for each point; got size {size_text(rows.shape)}.")
    method = KMeans(options, keywords)
    if k is None or np.size(k) == 0:
        k = 0 if isinstance(method.start, str) else len(method.start)
    is_vector = rows.ndim < 2 or (len(rows) == 1 and k != 1)
    points = method.points(rows.reshape(-1, 1) if is_vector else rows)
    k = check_k(k, len(points))
    run = method.best_run(points, k, current(stream))
    sums = np.bincount(run.idx, run.distances[np.arange(len(points)), run.idx], k)
    distances = np.where(run.dropped, np.nan, run.distances)
    outputs = run.idx[:, np.newaxis] + 1, run.coordinates(points), sums[:, np.newaxis], distances
    return first_outputs("kmeans", outputs, nargout)


class EmptyClusterError(InputError):
    """A cluster lost all its points, and ``EmptyAction`` is ``error``."""


class Run(NamedTuple):
    """One replicate after an iteration."""

    total: float
    iteration: int
    idx: np.ndarray  # each point's cluster, from 0
    centres: np.ndarray  # in the form that the points use
    distances: np.ndarray  # points × clusters
    dropped: np.ndarray  # for each cluster

    def coordinates(self, points: Points) -> np.ndarray:
        centres = points.coordinates(self.centres)
        centres[self.dropped] = np.nan
        return centres


def check_k(k: Any, count: int) -> int:
    """``k``, if ``count`` points can make that many clusters."""
    if (k := whole_number("k", k)) > count:
        raise InputError(f"{count} points cannot make k = {k} clusters.")
    return k


class KMeans:
    """``kmeans`` with its options read and checked."""

    def __init__(
        self, options: Sequence[Any] = (), keywords: Mapping[str, Any] | None = None
    ) -> None:
        chosen = name_values("kmeans", options, _DEFAULTS, keywords)
        if not isinstance(chosen["Options"], Mapping | None):
            raise InputError("Options must be a dict, such as {'Display': 'final'}.")
        statset = name_values("statset", (), {"Display": "off", "MaxIter": 100}, chosen["Options"])
        chosen |= {name: value for name, value in statset.items() if chosen[name] is None}
        self.metric = choice("distance", chosen["Distance"], METRICS)
        self.limit = whole_number("MaxIter", chosen["MaxIter"])
        self.on_empty = choice("EmptyAction", chosen["EmptyAction"], ["singleton", "error", "drop"])
        self.display = choice("Display", chosen["Display"], ["off", "final", "iter"])
        choice("OnlinePhase", chosen["OnlinePhase"], ["off"])
        self.start: Any
        if isinstance(chosen["Start"], str):
            self.start, pages = choice("start", chosen["Start"], ["plus", "sample"]), None
        else:
            start = as_finite(chosen["Start"], "Start").astype(np.float64)
            self.start = np.atleast_3d(start.reshape(-1, 1) if start.ndim < 2 else start)
            pages = self.start.shape[2]
        given = chosen["Replicates"]
        self.replicates = whole_number("Replicates", (pages or 1) if given is None else given)
        if pages not in (None, self.replicates):
            raise InputError("Start must have a page for each of the Replicates.")

    def points(self, x: np.ndarray) -> Points:
        return (as_points if isinstance(self.start, str) else Points)(x, self.metric)

    def cluster(self, points: Points, k: int, stream: Stream) -> tuple[np.ndarray, np.ndarray]:
        """Each point's cluster, from 0, and the centres of the best replicate."""
        run = self.best_run(points, k, stream)
        return run.idx, run.coordinates(points)

    def best_run(self, points: Points, k: int, stream: Stream) -> Run:
        """The replicate with the smallest sum. One that meets an empty cluster may be left out."""
        best = None
        for page in range(self.replicates):
            try:
                run = self._lloyd(points, self._first_centres(points, k, page, stream))
            except EmptyClusterError as error:
                if best is None and page == self.replicates - 1:
                    raise
                warnings.warn(f"Replicate {page + 1} is left out. {error}", stacklevel=3)
                continue
            if self.display != "off" and self.replicates > 1:
                print(
                    f"Replicate {page + 1}, {run.iteration} iterations, "
                    f"total sum of distances = {run.total:g}."
                )
            if best is None or run.total < best.total:
                best = run
        assert best is not None
        if self.display != "off":
            print(f"Best total sum of distances = {best.total:g}")
        return best

    def _lloyd(self, points: Points, centres: np.ndarray) -> Run:
        """Batch updates until no point is strictly closer to another centre."""
        k, rows, moved = len(centres), np.arange(len(points)), len(points)
        d, dropped = points.distances(centres), np.zeros(k, bool)
        idx = d.argmin(axis=1)
        run = Run(np.inf, 0, idx, centres, d, dropped)
        if self.display == "iter":
            print("  iter\t phase\t     num\t         sum")
        for iteration in range(1, self.limit + 1):
            centres = points.centres(idx, k)
            d = points.distances(centres)
            is_empty = np.bincount(idx, minlength=k) == 0
            if self.on_empty == "error" and is_empty.any():
                raise EmptyClusterError(f"kmeans made an empty cluster at iteration {iteration}.")
            if self.on_empty == "drop":
                dropped, d[:, is_empty] = is_empty, np.inf
            for empty in np.flatnonzero(is_empty & ~dropped):
                can_leave = np.bincount(idx)[idx] > 1
                idx[np.where(can_leave, d[rows, idx], -1).argmax()] = empty
                centres = points.centres(idx, k)
                d = points.distances(centres)
            own = d[rows, idx]
            if (total := float(portable.sums(own))) >= run.total:  # only rounding moved a point
                break
            run = Run(total, iteration, idx, centres, d, dropped)
            if self.display == "iter":
                print(f"{iteration:6d}\t{1:6d}\t{moved:8d}\t{run.total:12g}")
            moves = d.min(axis=1) < own
            if not (moved := int(moves.sum())):
                break
            idx = np.where(moves, d.argmin(axis=1), idx)
        return run

    def _first_centres(self, points: Points, k: int, page: int, stream: Stream) -> np.ndarray:
        if not isinstance(self.start, str):
            if self.start.shape[:2] != (k, points.x.shape[1]):
                raise InputError(f"Start must be {k}×{points.x.shape[1]}: a row for each centre.")
            return points.prepared(self.start[:, :, page], self.metric)
        if self.start == "sample":
            return points.at(stream.randperm(len(points), k)[0] - 1)
        return points.at(plus_start(points_to(points), len(points), k, stream))

    def __call__(self, points: Points, k: int, stream: Stream) -> np.ndarray:
        """The centres as prototypes, of which none may be missing."""
        run = self.best_run(points, k, stream)
        if run.dropped.any():
            raise InputError("kmeans dropped an empty cluster. Use EmptyAction 'singleton'.")
        return run.coordinates(points)


def points_to(points: Points) -> Callable[[int], np.ndarray]:
    """Gives every point's distance to one of them."""
    return lambda row: points.distances(points.at(np.array([row])))[:, 0]


def plus_start(to_point: Callable[[int], np.ndarray], n: int, k: int, stream: Stream) -> np.ndarray:
    """The rows that k-means++ starts from, with one draw for each."""
    chosen = [int(stream.rand() * n)]
    nearest = np.full(n, np.inf)
    while len(chosen) < k:
        nearest = np.minimum(nearest, to_point(chosen[-1]))
        shares = np.cumsum(nearest)
        if shares[-1] == 0:  # fewer different points than clusters
            chosen.extend(stream.randperm(n, k - len(chosen))[0] - 1)
        else:
            chosen.append(int(np.searchsorted(shares / shares[-1], stream.rand(), side="right")))
    return np.array(chosen)
