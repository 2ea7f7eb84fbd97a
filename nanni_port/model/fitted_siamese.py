"""A fitted Siamese member, and its stored form."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nanni_port.engine.devices import place
from nanni_port.errors import InputError
from nanni_port.model.familiarity import prototype_distance
from nanni_port.model.member import Fitted, Loading, Notes
from nanni_port.model.space import Space
from nanni_port.model.svm import Svm
from nanni_port.model.views import Part
from nanni_port.networks.normalised import Normalised
from nanni_port.networks.registry import find_network
from nanni_port.networks.toolbox import INPUT_SIZE
from nanni_port.store.weights import Arrays, prefixed, restore, state_of, under


@dataclass(kw_only=True)
class FittedSiamese(Fitted):
    """A fitted Siamese member. It has `Fitted`'s attributes too.

    Attributes
    ----------
    architecture : str
        The network's name or layer string.
    space : Space
        The network, the head and the prototypes.
    svm : Svm or None
    """

    type_name = "siamese"

    architecture: str
    is_custom: bool
    space: Space
    span: np.ndarray  # see `prototype_span`
    svm: Svm | None = None
    # The support vectors as `describe` gives them, stored in their place if that is smaller.
    support: np.ndarray | None = None

    @property
    def prototypes(self) -> np.ndarray:
        return self.space.prototypes.T

    def features(self, part: Part) -> np.ndarray:
        return self.space.features(part)

    def remoteness(self, features: np.ndarray) -> np.ndarray:
        return prototype_distance(self.space.within(features), self.span)

    def scores(self, features: np.ndarray) -> np.ndarray:
        assert self.svm, "a space alone has no scores"
        return self.svm.scores(features)

    def _state(self) -> tuple[Arrays, Notes]:
        space = self.space
        arrays = prefixed("network", state_of(space.network)) | prefixed("head", space.head)
        arrays |= {"prototypes": space.prototypes, "span": self.span}
        if self.svm:
            arrays |= prefixed("svm", self.svm.to_arrays())
        if self.support is not None:
            arrays["support"] = self.support
            del arrays["svm/vectors"]
        return arrays, {
            "network": self.architecture,
            "custom": self.is_custom,
            "normalised": isinstance(space.network, Normalised),
            "input": space.input,
            "precision": space.network.precision,
        }

    @classmethod
    def _fields(cls, arrays: Arrays, notes: Notes, loading: Loading) -> dict[str, Any]:
        name = notes["network"]
        if notes["custom"] and name not in loading.modules:
            raise InputError(
                f"This model has a network of its author's own, {name}, and a model holds no code. "
                f"Supply it as in training: --networks FILE.py:{name.split()[0]} on the command "
                f"line, or load(path, networks={name.split()[0]}) in Python."
            )
        architecture = loading.modules[name] if notes["custom"] else find_network(name)
        network = architecture.without_weights((loading.channels, *INPUT_SIZE))
        if notes["normalised"]:
            network = Normalised(network)
        restore(network, under("network", arrays))
        place(network, loading.device, notes["precision"])
        space = Space(network, notes["input"], under("head", arrays), arrays["prototypes"])
        svm, support = under("svm", arrays), arrays.get("support")
        if support is not None:
            svm["vectors"] = (space.features_of(support) - svm["offset"]) * svm["scale"]
        return {
            "architecture": name,
            "is_custom": notes["custom"],
            "space": space,
            "span": arrays["span"],
            "svm": Svm.from_arrays(svm) if svm else None,
            "support": support,
        }
