"""How prototypes are chosen: among a class's images, or among their embeddings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nanni_port.compat.random import Stream
from nanni_port.errors import InputError
from nanni_port.toolbox.clustering import NOT_PORTABLE, Clusterer
from nanni_port.toolbox.clustering_unsupervised import as_one_class
from nanni_port.toolbox.separate_classes_idx import class_members
from nanni_port.toolbox.stacks import as_batch, from_batch

PICTURES, PICTURED_CLASSES = 4, 20  # the report shows so many prototypes, of so many classes
_FEW = 10  # images, of which a mean may stand for a clustering that fails

Clustering = Callable[[np.ndarray, int, int], np.ndarray]


@dataclass(frozen=True)
class Prototypes:
    """How a Siamese member's prototypes are found.

    Parameters
    ----------
    k : int
        For each class.
    clustering : str or callable
        A type of the toolbox's ``clustering``. Or a function ``(points, k, seed)`` from one
        class's n × d points to k × d centres.
    options : tuple
        As the toolbox's ``clustering`` takes them.
    unsupervised : bool
        Find k × classes prototypes among all the images together.
    """

    k: int
    clustering: str | Clustering = "k-means"
    options: tuple[Any, ...] = ()
    unsupervised: bool = False

    @property
    def is_portable(self) -> bool:
        """Whether it gives the same bits on every CPU."""
        return isinstance(self.clustering, str) and self.clustering not in NOT_PORTABLE

    def among_images(
        self, images: Any, codes: np.ndarray, cache: dict[object, Clusterer]
    ) -> tuple[Clusterer, int]:
        """The toolbox's clusterer for N×C×H×W ``images``, and the k to ask it for."""
        labels, k = as_one_class(codes + 1, self.k) if self.unsupervised else (codes + 1, self.k)
        key = self.clustering, self.options, self.unsupervised
        if key not in cache:
            cache[key] = self._clusterer(images, labels)
        return cache[key], k

    def among_embeddings(
        self, embeddings: np.ndarray, codes: np.ndarray, stream: Stream
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Up to k centres for each class, as features × prototypes; and the rows nearest to them.

        A mean of images is a blur that the network has never seen. A mean of embeddings is not.
        """
        cells, k = class_members(codes), self.k
        if self.unsupervised:
            cells, k = [np.arange(len(codes))], k * len(cells)
        centres, nearest = [], []
        for rows in cells:
            f = embeddings[rows]
            found = self._centres(f, min(k, len(rows)), stream)
            centres.append(found.T.astype(f.dtype))
            nearest.append(rows[(np.sum(f**2, axis=1) - 2 * found @ f.T).argmin(axis=1)])
        return np.hstack(centres), nearest

    def _centres(self, f: np.ndarray, k: int, stream: Stream) -> np.ndarray:
        """dbscan and EM may not find k clusters among a trained network's tight embeddings."""
        as_images = from_batch(f[:, :, np.newaxis, np.newaxis])
        clusterer = self._clusterer(as_images, np.ones(len(f)))
        while True:
            try:
                return as_batch(clusterer.centroids(k, stream)[0]).reshape(k, -1)
            except InputError:
                if callable(self.clustering):
                    raise
                if k > 1:
                    k //= 2
                elif len(f) < _FEW:
                    return f.mean(axis=0, keepdims=True)
                else:
                    raise

    def _clusterer(self, images: Any, labels: np.ndarray) -> Clusterer:
        if isinstance(self.clustering, str):
            return Clusterer(images, labels, self.clustering, self.options)
        clusterer = Clusterer(images, labels)
        clusterer.method = _OwnMethod(self.clustering)
        return clusterer


@dataclass(frozen=True)
class _OwnMethod:
    """A user's function, in the form of the toolbox's clustering methods."""

    function: Clustering

    def points(self, x: np.ndarray) -> np.ndarray:
        return x

    def __call__(self, points: np.ndarray, k: int, stream: Stream) -> np.ndarray:
        seed = int(np.ravel(stream.rand(1, 1))[0] * 2**31)
        centres = np.asarray(self.function(points.astype(float), k, seed), float)
        if centres.shape != (k, points.shape[1]) or not np.isfinite(centres).all():
            raise InputError(
                f"A clustering must give {k} × {points.shape[1]} finite numbers here, and gave an "
                f"array of shape {centres.shape}."
            )
        return centres
