"""A frozen member: SVMs on the statistics of a pretrained network, which is not trained further."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch

from nanni_port.engine.devices import place
from nanni_port.engine.projection import describe
from nanni_port.model.cost import Cost, Workload, seconds_of
from nanni_port.model.fixed import FixedMember
from nanni_port.model.member import Fitted, Fitting, Loading, Notes, trial_batch
from nanni_port.model.svm import LeastSquaresSvm, Svm, SvmSettings
from nanni_port.model.views import Part, TrainingSet, random_training_set
from nanni_port.networks.backbones import Backbone, weights_file
from nanni_port.progress import quiet
from nanni_port.store.weights import Arrays, prefixed, restore, state_of, under

_TIMED_IMAGES = 9


@dataclass(frozen=True, kw_only=True)
class FrozenMember(FixedMember):
    """``network`` is a name in `SOURCES`. ``weights`` is the user's folder of them, if any."""

    family = "frozen networks"

    network: str
    svm: SvmSettings = LeastSquaresSvm(cost=100.0, width=0.1)  # noqa: RUF009
    precision: str = "float32"
    weights: str | None = field(default=None, compare=False)

    @property
    def row(self) -> str:
        return f"{self.network} frozen"

    def running(self, precision: str, weights: str | None) -> Self:
        return replace(self, precision=precision, weights=weights)

    def check(self, channels: int, device: torch.device) -> None:
        with trial_batch(self.network):
            frozen_statistics(self.backbone(channels, device), random_training_set(2, channels))

    def cost(self, workload: Workload) -> Cost:
        backbone = self.backbone(workload.channels, workload.device)
        pixels = random_training_set(_TIMED_IMAGES, workload.channels).pixels
        each = seconds_of(lambda: describe(backbone, pixels)) / _TIMED_IMAGES
        return Cost(each * (workload.train + workload.test), is_shared=True)

    def fit(self, data: TrainingSet, fitting: Fitting) -> tuple[Fitted, Arrays]:
        backbone = self.backbone(data.channels, fitting.device)
        svm, record = self._classifier(frozen_statistics(backbone, data), data)
        return FittedFrozen(name=str(self), network=backbone, svm=svm), record

    def backbone(self, channels: int, device: torch.device) -> Backbone:
        backbone = Backbone(self.network, channels, weights_file(self.network, self.weights))
        place(backbone, device, self.precision)
        return backbone


@dataclass(kw_only=True)
class FittedFrozen(Fitted):
    """A fitted frozen member. It has `Fitted`'s attributes, its ``network`` and its ``svm``."""

    type_name = "frozen"

    network: Backbone
    svm: Svm

    def features(self, part: Part) -> np.ndarray:
        return frozen_statistics(self.network, part)

    def scores(self, features: np.ndarray) -> np.ndarray:
        return self.svm.scores(features)

    def _state(self) -> tuple[Arrays, Notes]:
        arrays = prefixed("network", state_of(self.network)) | prefixed("svm", self.svm.to_arrays())
        return arrays, {"network": self.network.name, "precision": self.network.precision}

    @classmethod
    def _fields(cls, arrays: Arrays, notes: Notes, loading: Loading) -> dict[str, Any]:
        backbone = Backbone(notes["network"], loading.channels, None)
        restore(backbone, under("network", arrays))
        place(backbone, loading.device, notes["precision"])
        svm = Svm.from_arrays(under("svm", arrays))
        return {"network": backbone, "svm": svm}


def frozen_statistics(backbone: Backbone, part: Part) -> np.ndarray:
    """Samples × statistics, worked out once for all the parts of a set."""

    def of(pixels: np.ndarray) -> np.ndarray:
        with quiet():
            return describe(backbone, pixels)[:, backbone.features :]

    return part.once(backbone.name, of)
