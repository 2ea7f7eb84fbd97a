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


@dataclass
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
    """

    network: Network
    input: str
    head: FcParams
    prototypes: np.ndarray

    def __post_init__(self) -> None:
        self.prototypes = np.asfortranarray(self.prototypes)  # the projection's own order

    def images(self, part: Part) -> LazyImages:
        return part.images(self.input, self.network.input_shape[1])

    def transform(self, part: Part) -> np.ndarray:
        """Samples × prototypes."""
        images, cells = self.images(part), [self.prototypes]
        return get_dissimilarity_space(images, [], [], self.network, self.head, None, cells)[0]

    def features(self, part: Part) -> np.ndarray:
        """What an SVM reads: `transform`, and then the network's statistics, if it has any."""
        if not self.network.statistics:
            return self.transform(part)
        return self.features_of(describe(self.network, self.images(part)))

    def features_of(self, described: np.ndarray) -> np.ndarray:
        """`features` for images that have been through `describe`."""
        embeddings, statistics = np.hsplit(described, [self.network.features])
        arrays = embeddings, self.prototypes.T, self.head["FcWeights"][0], self.head["FcBias"][0]
        tensors = (torch.from_numpy(np.array(array, self.prototypes.dtype)) for array in arrays)
        return np.hstack([similarity(*tensors).numpy(), statistics], dtype=np.float64)

    def within(self, features: np.ndarray) -> np.ndarray:
        """The columns of `features` that are `transform`'s."""
        return features[:, : self.prototypes.shape[1]]
