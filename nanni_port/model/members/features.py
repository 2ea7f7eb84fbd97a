"""Members whose features need no training: the HASC descriptor, and your own."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nanni_port.errors import InputError
from nanni_port.model.classifiers import Classifier, Ridge
from nanni_port.model.cost import Cost, Workload, seconds_of
from nanni_port.model.members.base import (
    Context,
    Features,
    FittedMember,
    Loading,
    Member,
    Notes,
    supplied,
)
from nanni_port.model.views import Part, TrainingSet, random_training_set
from nanni_port.store.weights import Arrays
from nanni_port.toolbox.hasc.descriptor import hasc_descriptor
from nanni_port.toolbox.stacks import from_batch

_TIMED_IMAGES = 8
_SCALES = 4


@dataclass(frozen=True)
class FeatureMember(Member):
    """A classifier on features of each image alone. A subclass defines `features`.

    All the folds of a run share the features. The member is named after its class, and after its
    fields if it is a dataclass. Its parameters are `Member`'s.
    """

    family = "fixed features"

    classifier: Classifier | None = field(default=Ridge(100.0, width=0.1), kw_only=True)

    @abstractmethod
    def features(self, images: np.ndarray) -> np.ndarray:
        """N × features, from N×C×224×224 pixels that run from 0 to 255."""

    @property
    def row(self) -> str:
        own = (f"{name}={value}" for name, value in vars(self).items() if name != "classifier")
        return " ".join([type(self).__name__, *own])

    @property
    def code(self) -> dict[str, Any]:
        return {str(self): self}

    def width(self, workload: Workload) -> int:
        return self.of(random_training_set(2, workload.channels)).shape[1]

    def cost(self, workload: Workload) -> Cost:
        some = seconds_of(lambda: self.of(random_training_set(_TIMED_IMAGES, workload.channels)))
        return Cost(some / _TIMED_IMAGES * (workload.train + workload.test), is_shared=True)

    def learn(self, data: TrainingSet, held: np.ndarray, context: Context) -> Features:
        fitted = FittedFeatures(name=str(self), member=self, channels=data.channels)
        return Features(fitted, self.of(data))

    def of(self, part: Part) -> np.ndarray:
        """The checked `features` of a part."""

        def checked(images: np.ndarray) -> np.ndarray:
            features = np.asarray(self.features(images.copy()), float)
            if features.ndim != 2 or len(features) != len(images):
                raise InputError(
                    f"{self} must give a row of features for each image. For {len(images)} "
                    f"images it gave an array of shape {features.shape}."
                )
            if not np.isfinite(features).all():
                raise InputError(f"{self} gave features that are NaN or infinite.")
            return features

        return part.once(str(self), str(self), checked)


@dataclass(frozen=True)
class DescriptorMember(FeatureMember):
    """The HASC descriptor of each channel, at four scales. Its parameters are `Member`'s."""

    family = "HASC descriptor"

    @property
    def row(self) -> str:
        return self.family

    @property
    def prior(self) -> float:
        return 0.35

    def features(self, images: np.ndarray) -> np.ndarray:
        levels = [images]
        for _ in range(_SCALES - 1):
            rows = np.add(levels[-1][:, :, ::2], levels[-1][:, :, 1::2], dtype=np.float32)
            levels.append((rows[..., ::2] + rows[..., 1::2]) / 4)
        return np.hstack([hasc_descriptor(from_batch(level)) for level in levels])


@dataclass(kw_only=True, repr=False)
class FittedFeatures(FittedMember):
    """A fitted `FeatureMember`."""

    type_name = "descriptor"

    member: FeatureMember
    channels: int

    def features(self, part: Part) -> np.ndarray:
        return self.member.of(part)

    @property
    def _channels(self) -> int:
        return self.channels

    def _state(self) -> tuple[Arrays, Notes]:
        return {}, {"custom": type(self.member) is not DescriptorMember}

    @classmethod
    def _fields(cls, arrays: Arrays, notes: Notes, loading: Loading) -> dict[str, Any]:
        is_custom = notes.get("custom")
        member = supplied(loading, notes["name"], "members") if is_custom else DescriptorMember()
        return {"member": member, "channels": loading.channels}
