"""``metodo`` 0: a pretrained ResNet-50, a fully connected layer and a softmax.

There is no parity here: MATLAB's ``resnet50`` has other weights and centres its input otherwise.
"""

import torch
from torch import Tensor, nn

from nanni_port.compat.initialisers import drawn
from nanni_port.compat.random import Stream
from nanni_port.engine.devices import seeded
from nanni_port.networks.pretrained import Pretrained

WEIGHTS = "resnet50.a1_in1k"
_FEATURES = 4096


class ResNetTwin(Pretrained):
    """With a ``stream``, it downloads timm's ImageNet weights and draws the new layer's."""

    keeps_statistics = True

    def __init__(self, input_shape: tuple[int, ...], stream: Stream | None = None) -> None:
        with seeded(0):
            super().__init__(WEIGHTS, input_shape[0], classes=0, download=stream is not None)
            self.dense = nn.Linear(self.features, _FEATURES)
        self.input_shape, self.features = tuple(input_shape), _FEATURES
        for layer in self.body.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = 0.0  # the original never stores the network's new State
        if stream is not None:
            size = tuple(self.dense.weight.shape)
            self.dense.weight.data.copy_(torch.from_numpy(drawn("glorot", size, stream)))
            self.dense.bias.data.zero_()

    def forward(self, images: Tensor) -> Tensor:
        return self.dense(super().forward(images)).softmax(1)
