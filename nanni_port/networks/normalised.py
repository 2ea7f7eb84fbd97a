"""A network with standardised features, averaged over the orientations that the data allow."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from nanni_port.engine.network import Network
from nanni_port.networks.orientations import ORIENTATIONS, oriented

_LEAST_DEVIATION = 0.1  # of the features, so that batch norm's epsilon does not swamp them


class Normalised(Network):
    """Wraps ``body``. Its buffers are set by `adapt`, and stored with the weights."""

    mean: Tensor
    deviation: Tensor
    gain: Tensor
    symmetries: Tensor

    def __init__(self, body: Network) -> None:
        super().__init__(body.input_shape, body.features)
        self.body, self.statistics, self.takes_bfloat16 = body, body.statistics, body.takes_bfloat16
        self.norm = nn.BatchNorm1d(body.features, affine=False)
        self.register_buffer("mean", torch.zeros(body.input_shape[0], 1, 1))
        self.register_buffer("deviation", torch.ones(body.input_shape[0], 1, 1))
        self.register_buffer("gain", torch.ones(()))
        self.register_buffer("symmetries", torch.tensor([o == 0 for o in range(ORIENTATIONS)]))

    def __repr__(self) -> str:
        return repr(self.body)

    @property
    def activations(self) -> int:
        return self.body.activations

    @property
    def orientations(self) -> list[int]:
        return self.symmetries.nonzero().flatten().tolist()

    @torch.no_grad()
    def adapt(self, sample: Tensor, orientations: list[int]) -> None:
        """Take the scale of the pixels and of the features from a ``sample`` of training images."""
        count = math.ceil(len(orientations) * self.body.views / ORIENTATIONS)
        picks = np.linspace(0, len(orientations) - 1, count).round().astype(int)
        self.symmetries[[orientations[pick] for pick in picks]] = True
        if self.body.prefers_standardised:
            self.mean[:, 0, 0] = sample.mean((0, 2, 3))
            self.deviation[:, 0, 0] = sample.std((0, 2, 3)).clamp(min=1e-6)
        self.train()
        deviation = self.raw_features(sample[:8]).std(0).mean()
        if 0 < deviation < _LEAST_DEVIATION:
            self.gain *= _LEAST_DEVIATION / deviation

    def raw_features(self, images: Tensor) -> Tensor:
        """The features of each image as it lies, before they are standardised."""
        return self.body(self._scaled(images)) * self.gain

    def of_crops(self, crops: Tensor, places: Tensor, scale: int) -> Tensor:
        """Like `raw_features`, these are not standardised."""
        return self.body.of_crops(self._scaled(crops), places, scale) * self.gain

    def forward(self, images: Tensor) -> Tensor:
        return self.norm(self._averaged(self.raw_features, images))

    def describe(self, images: Tensor) -> Tensor:
        described = self._averaged(self.body.describe, self._scaled(images))
        features, statistics = described.tensor_split([self.features], 1)
        return torch.cat([self.norm(features * self.gain), statistics], 1)

    def _scaled(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.deviation

    def _averaged(self, run: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
        orientations = [0] if self.training else self.orientations
        return torch.stack([run(oriented(images, o)) for o in orientations]).mean(0)
