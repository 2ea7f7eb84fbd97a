"""The descriptor member: SVMs on the HASC descriptor, with no network."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from nanni_port.model.cost import Cost, Workload, seconds_of
from nanni_port.model.fixed import FixedMember
from nanni_port.model.member import Fitted, Fitting, Loading, Notes
from nanni_port.model.svm import StandardisedSvm, Svm, SvmSettings
from nanni_port.model.views import Part, TrainingSet, random_training_set
from nanni_port.store.weights import Arrays, prefixed, under

_TIMED_IMAGES = 8


@dataclass(frozen=True, kw_only=True)
class DescriptorMember(FixedMember):
    family = "HASC descriptor"

    svm: SvmSettings = StandardisedSvm(cost=30.0, width=0.25)  # noqa: RUF009

    @property
    def row(self) -> str:
        return self.family

    @property
    def prior(self) -> float:
        return 0.35

    def check(self, channels: int, device: torch.device) -> None:
        """It takes any image."""

    def cost(self, workload: Workload) -> Cost:
        some = seconds_of(
            lambda: random_training_set(_TIMED_IMAGES, workload.channels).descriptors()
        )
        return Cost(some / _TIMED_IMAGES * (workload.train + workload.test), is_shared=True)

    def fit(self, data: TrainingSet, fitting: Fitting) -> tuple[Fitted, Arrays]:
        svm, record = self._classifier(data.descriptors(), data)
        return FittedDescriptor(name=str(self), svm=svm), record


@dataclass(kw_only=True)
class FittedDescriptor(Fitted):
    """A fitted descriptor member. It has `Fitted`'s attributes, and its ``svm``."""

    type_name = "descriptor"

    svm: Svm

    def features(self, part: Part) -> np.ndarray:
        return part.descriptors()

    def scores(self, features: np.ndarray) -> np.ndarray:
        return self.svm.scores(features)

    def _state(self) -> tuple[Arrays, Notes]:
        return prefixed("svm", self.svm.to_arrays()), {}

    @classmethod
    def _fields(cls, arrays: Arrays, notes: Notes, loading: Loading) -> dict[str, Any]:
        return {"svm": Svm.from_arrays(under("svm", arrays))}
