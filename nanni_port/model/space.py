"""One dissimilarity space: a trained network, its head and its prototypes."""

from dataclasses import dataclass

import numpy as np
import torch

from nanni_port.engine.head import similarity
from nanni_port.engine.lazy import LazyImages
from nanni_port.engine.network import Network
from nanni_port.engine.projection import describe
from nanni_port.model.views import Part
from nanni_port.toolbox.get_dissimilarity_space import get_dissimilarity_space
from nanni_port.toolbox.predict_siamese import FcParams


@dataclass(repr=False)
class Space:
    """Scores images against prototypes. A score near 1 means *same class*.

    Attributes
    ----------
    network : Network
        The twin.
    input : "raw" or "hasc"
    head : dict
        ``FcWeights`` (1, features) and ``FcBias`` (1, 1).
    prototypes : array of shape (features, prototypes)
        Their embeddings, class after class.
    most_read : int or None
        The most prototypes that `features` uses.
    """

    network: Network
    input: str
    head: FcParams
    prototypes: np.ndarray
    most_read: int | None = None

    def __post_init__(self) -> None:
        self.prototypes = np.asfortranarray(self.prototypes)  # the projection's own order

    def __repr__(self) -> str:
        features, count = self.prototypes.shape
        return f"<Space of {count} prototypes with {features} features, on {self.input} images>"

    def images(self, part: Part) -> LazyImages:
        return part.images(self.input, self.network.input_shape[1])

    def transform(self, part: Part) -> np.ndarray:
        """Samples × prototypes."""
        return self._projected(part, self.prototypes)

    def features(self, part: Part) -> np.ndarray:
        """What a classifier reads: scores with prototypes, then the network's statistics."""
        if not self.network.statistics:
            return self._projected(part, self._read).astype(self.prototypes.dtype)
        return self.features_of(describe(self.network, self.images(part)))

    def features_of(self, described: np.ndarray) -> np.ndarray:
        """`features` for images that have been through `describe`."""
        embeddings, statistics = np.hsplit(described, [self.network.features])
        arrays = embeddings, self._read.T, self.head["FcWeights"][0], self.head["FcBias"][0]
        tensors = (torch.from_numpy(np.array(array, self.prototypes.dtype)) for array in arrays)
        return np.hstack([similarity(*tensors).numpy(), statistics])

    def within(self, features: np.ndarray) -> np.ndarray:
        """The columns of `features` that are scores with prototypes."""
        return features[:, : self._read.shape[1]]

    @property
    def _read(self) -> np.ndarray:
        count = self.prototypes.shape[1]
        if not self.most_read or count <= self.most_read:
            return self.prototypes
        return self.prototypes[:, np.arange(self.most_read) * count // self.most_read]

    def _projected(self, part: Part, prototypes: np.ndarray) -> np.ndarray:
        images = self.images(part)
        return get_dissimilarity_space(images, [], [], self.network, self.head, None, [prototypes])[
            0
        ]
