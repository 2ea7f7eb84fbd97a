"""A fitted Siamese member, and its stored form."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nanni_port.engine.devices import place
from nanni_port.engine.projection import outputs
from nanni_port.model.members.base import FittedMember, Loading, Notes, supplied
from nanni_port.model.novelty import prototype_distance
from nanni_port.model.space import Space
from nanni_port.model.views import Part, probe
from nanni_port.networks.normalised import Normalised
from nanni_port.networks.registry import find_network
from nanni_port.networks.toolbox import INPUT_SIZE
from nanni_port.store.weights import Arrays, check_size, prefixed, restore, state_of, under


@dataclass(kw_only=True, repr=False)
class FittedSiamese(FittedMember):
    """A fitted Siamese member. It has `FittedMember`'s attributes too.

    Attributes
    ----------
    architecture : str
        The network's name or layer string.
    space : Space
        The network, the head and the prototypes.
    """

    type_name = "siamese"

    architecture: str
    is_custom: bool
    space: Space
    span: np.ndarray  # see `prototype_span`

    @property
    def prototypes(self) -> np.ndarray:
        return self.space.prototypes.T

    @property
    def precision(self) -> str:
        return self.space.network.precision

    def features(self, part: Part) -> np.ndarray:
        return self.space.features(part)

    def novelty(self, features: np.ndarray) -> np.ndarray:
        return prototype_distance(self.space.within(features), self.span)

    def probe(self) -> Arrays:
        """The network's own outputs come first, as the sigmoids may hide a change."""
        images = self.space.images(probe(self._channels))
        return {"network": outputs(self.space.network, images).numpy(force=True)} | super().probe()

    @property
    def _channels(self) -> int:
        return self.space.network.input_shape[0]

    def _state(self) -> tuple[Arrays, Notes]:
        space = self.space
        arrays = prefixed("network", state_of(space.network)) | prefixed("head", space.head)
        return arrays | {"prototypes": space.prototypes, "span": self.span}, {
            "network": self.architecture,
            "custom": self.is_custom,
            "normalised": isinstance(space.network, Normalised),
            "input": space.input,
            "precision": space.network.precision,
            "most_read": space.most_read,
        }

    @classmethod
    def _fields(cls, arrays: Arrays, notes: Notes, loading: Loading) -> dict[str, Any]:
        name, weights = notes["network"], under("network", arrays)
        shape = (loading.channels, *INPUT_SIZE)
        if notes["custom"]:
            architecture = supplied(loading, name, "networks")
        else:
            architecture = find_network(name)
            check_size(lambda: architecture.build(shape, None), weights)
        network = architecture.without_weights(shape)
        if notes["normalised"]:
            network = Normalised(network)
        restore(network, weights)
        place(network, loading.device, notes["precision"])
        head, prototypes = under("head", arrays), arrays["prototypes"]
        space = Space(network, notes["input"], head, prototypes, notes.get("most_read"))
        if "support" in arrays:  # format 2 stored the support vectors by their embeddings
            vectors = space.features_of(arrays["support"]) - arrays["svm/offset"]
            arrays["svm/vectors"] = vectors * arrays["svm/scale"]
        own = {"architecture": name, "is_custom": notes["custom"]}
        return own | {"space": space, "span": arrays["span"]}
