"""``clustering.m``."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nanni_port.compat.dbscan import Dbscan
from nanni_port.compat.fcm import FuzzyCMeans
from nanni_port.compat.fitgmdist import GaussianMixture
from nanni_port.compat.kmeans import KMeans
from nanni_port.compat.kmedoids import KMedoids
from nanni_port.compat.linkage import Hierarchical
from nanni_port.compat.random import Stream, current
from nanni_port.compat.spectralcluster import Spectral
from nanni_port.engine.lazy import LazyImages
from nanni_port.errors import InputError, one_of, whole_number
from nanni_port.toolbox.separate_classes_idx import class_members
from nanni_port.toolbox.stacks import Images, Stack, as_labels, batch_of, from_batch

TYPES: dict[str, Any] = {
    "k-means": KMeans,
    "fcm": FuzzyCMeans,
    "k-medoids": KMedoids,
    "hierarchical": Hierarchical,
    "spectral": Spectral,
    "dbscan": Dbscan,
    "EM": GaussianMixture,
}
NOT_PORTABLE = ("spectral", "EM")  # they use LAPACK, whose bits depend on the processor
_MOST_PIXELS_KEPT = 1 << 29  # of a larger set, only one class is held at a time


def clustering(
    imgs: Images,
    labels: ArrayLike,
    k: int,
    type: str | Sequence[str] = "k-means",
    options: Sequence[Any] | None = (),
    *,
    stream: Stream | None = None,
) -> list[Stack]:
    """Find ``k`` prototype images for each class. Mirrors ``clustering.m``.

    Parameters
    ----------
    imgs : array of shape (H, W, C, N), or list of images
        The images, on their own scale. Nothing rescales them.
    labels : array of shape (N,), (N, 1) or (1, N)
        The class of each image, as whole numbers.
    k : int
        Prototypes for each class; at most the size of the smallest class.
    type : str
        ``k-means``, ``fcm``, ``k-medoids``, ``hierarchical``, ``spectral``, ``dbscan`` or ``EM``. A
        list of one name also works.
    options : list
        Arguments for MATLAB's routine, such as ``["Distance", "cityblock"]``.
    stream : Stream, optional
        Draw from this stream, and not from the default one.

    Returns
    -------
    list of arrays of shape (H, W, C, k)
        The centroids of each class in sorted order, as doubles.
    """
    return Clusterer(imgs, labels, type, options).centroids(k, stream)


class Clusterer:
    """`clustering` for several values of k, which then share each class's distances."""

    def __init__(
        self,
        imgs: Images | LazyImages,
        labels: ArrayLike,
        type: str | Sequence[str] = "k-means",
        options: Sequence[Any] | None = (),
    ) -> None:
        name = np.ravel(type)[0] if np.size(type) == 1 else type
        one_of("clustering type", str(name), TYPES)
        options = (
            [options] if isinstance(options, str) else list(() if options is None else options)
        )
        self.method = TYPES[str(name)](options)
        images = batch_of(imgs)
        self.labels = as_labels(labels, len(images))
        self.members = class_members(self.labels)
        # Only a Start matrix can tell one order of the pixels from another, so avoid transposing.
        self.is_column_major = not isinstance(getattr(self.method, "start", ""), str)
        self.images = images.swapaxes(2, 3) if self.is_column_major else images
        self._points: dict[int, Any] = {}

    def check(self, k: int) -> int:
        """Refuse a ``k`` above the size of any class."""
        k = whole_number("k", k)
        small = [
            f"class {self.labels[rows[0]]} has {len(rows)}"
            for rows in self.members
            if len(rows) < k
        ]
        if small:
            raise InputError(f"Too few images for k = {k} centroids: {', '.join(small)}.")
        return k

    def centroids(self, k: int, stream: Stream | None = None) -> list[Stack]:
        k, cells = self.check(k), []
        for c, rows in enumerate(self.members):
            if c not in self._points:
                is_run = rows[-1] - rows[0] == len(rows) - 1  # then a view will do
                x = self.images[slice(rows[0], rows[-1] + 1) if is_run else rows]
                self._points[c] = self.method.points(x.reshape(len(rows), -1))
            centres = self.method(self._points[c], k, current(stream))
            if self.images.size > _MOST_PIXELS_KEPT:
                self._points.clear()
            centres = centres.reshape(k, *self.images.shape[1:])
            cells.append(from_batch(centres.swapaxes(2, 3) if self.is_column_major else centres))
        return cells
