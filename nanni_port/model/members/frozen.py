"""A frozen member: a classifier on the statistics of a pretrained network."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from nanni_port.engine.devices import place
from nanni_port.engine.projection import outputs
from nanni_port.model.cost import Cost, Workload, seconds_of
from nanni_port.model.members.base import (
    Context,
    Features,
    FittedMember,
    Loading,
    Member,
    Notes,
    trial_batch,
)
from nanni_port.model.views import Part, TrainingSet, random_training_set, resized
from nanni_port.networks.backbones import Trunk, weights_file
from nanni_port.networks.toolbox import INPUT_SIZE
from nanni_port.progress import quiet
from nanni_port.store.weights import Arrays, prefixed, restore, state_of, under

_TIMED_IMAGES = 9


@dataclass(frozen=True)
class FrozenMember(Member):
    """A pretrained network that is not trained further. It also takes `Member`'s parameters.

    Parameters
    ----------
    network : "ConvNeXt-Tiny", "DINOv2-Small" or "ConvNeXt-Atto"
    precision : str
    weights : str, optional
        A folder of weights, so that nothing is downloaded.
    """

    family = "frozen networks"

    network: str
    precision: str = "auto"
    weights: str | None = field(default=None, compare=False)

    @property
    def row(self) -> str:
        return f"{self.network} frozen"

    def width(self, workload: Workload) -> int:
        with torch.device("meta"):
            return Trunk(self.network, workload.channels, None).statistics

    def check(self, workload: Workload) -> None:
        with trial_batch(self.network):
            backbone = self.backbone(workload.channels, workload.device)
            frozen_statistics(backbone, random_training_set(2, workload.channels))

    def cost(self, workload: Workload) -> Cost:
        backbone = self.backbone(workload.channels, workload.device)
        some = seconds_of(
            lambda: frozen_statistics(
                backbone, random_training_set(_TIMED_IMAGES, workload.channels)
            )
        )
        return Cost(some / _TIMED_IMAGES * (workload.train + workload.test), is_shared=True)

    def learn(self, data: TrainingSet, held: np.ndarray, context: Context) -> Features:
        if isinstance(context.start, FittedFrozen):
            backbone = context.start.network
        else:
            backbone = self.backbone(data.channels, context.device)
        fitted = FittedFrozen(name=str(self), network=backbone)
        return Features(fitted, fitted.features(data))

    def backbone(self, channels: int, device: torch.device) -> Trunk:
        weights = weights_file(self.network, self.weights)
        backbone = Trunk(self.network, channels, weights)
        place(backbone, device, self.precision)
        return backbone


@dataclass(kw_only=True, repr=False)
class FittedFrozen(FittedMember):
    """A fitted frozen member. It has `FittedMember`'s attributes, and its ``network``."""

    type_name = "frozen"

    network: Trunk

    @property
    def precision(self) -> str:
        return self.network.precision

    def features(self, part: Part) -> np.ndarray:
        return frozen_statistics(self.network, part)

    @property
    def _channels(self) -> int:
        return self.network.input_shape[0]

    def _state(self) -> tuple[Arrays, Notes]:
        network = self.network
        notes = {"network": network.name, "side": network.input_shape[1], "taps": network.stages}
        return prefixed("network", state_of(network)), notes | {"precision": network.precision}

    @classmethod
    def _fields(cls, arrays: Arrays, notes: Notes, loading: Loading) -> dict[str, Any]:
        layout = {"side": notes["side"], "stages": tuple(notes["taps"])}
        if layout["side"] > INPUT_SIZE[0]:
            raise ValueError(f"its images are {layout['side']} pixels wide")
        backbone = Trunk(notes["network"], loading.channels, None, **layout)
        restore(backbone, under("network", arrays))
        place(backbone, loading.device, notes["precision"])
        return {"network": backbone}


def frozen_statistics(backbone: Trunk, part: Part) -> np.ndarray:
    """Samples × statistics, worked out once for all the parts of a set."""
    side = backbone.input_shape[1]

    def of(pixels: np.ndarray) -> np.ndarray:
        with quiet():
            return outputs(backbone, resized("raw", side, pixels)).numpy(force=True)

    return part.once((backbone.name, side, backbone.precision), backbone.name, of)
