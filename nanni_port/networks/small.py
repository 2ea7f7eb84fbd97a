"""Small networks that learn in a minute: for one size of image, and for three at once."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from nanni_port.engine.devices import channels_last
from nanni_port.engine.network import Network
from nanni_port.networks.pooling import STATISTICS_PER_MAP, map_statistics

_WIDTHS = (24, 48, 96, 192)
_FEATURES = 128


def _layer(channels: int, filters: int, stride: int) -> list[nn.Module]:
    convolution = nn.Conv2d(channels, filters, 3, stride, padding=1, bias=False)
    # This is ReLU. In bfloat16 on a CPU, torch takes its gradient four times as fast as ReLU's.
    return [convolution, nn.BatchNorm2d(filters), nn.LeakyReLU(0.0, inplace=True)]


class SmallNet(Network):
    """Four stages that each halve the image. A dense layer reads each map's mean and RMS.

    It takes any size, so it learns from crops and then sees whole images.
    """

    activations_per_pixel = 64
    crop = 72
    learning_rate = 3e-3
    learns_by_muon = True
    prefers_standardised = True

    def __init__(self, channels: int, side: int) -> None:
        super().__init__((channels, side, side), _FEATURES)
        self.stages = nn.ModuleList([nn.Sequential(*_layer(channels + 2, _WIDTHS[0], 2))])
        self.stages.extend(
            nn.Sequential(*_layer(narrow, wide, 2), *_layer(wide, wide, 1))
            for narrow, wide in pairwise(_WIDTHS)
        )
        self.norm = nn.BatchNorm1d(2 * sum(_WIDTHS[1:]), affine=False)
        self.dense = nn.Linear(self.norm.num_features, _FEATURES, bias=False)

    def forward(self, images: Tensor) -> Tensor:
        return self.features_of(self.maps(images))

    def maps(self, images: Tensor, places: Tensor | None = None) -> list[Tensor]:
        """The outputs of the last three stages. ``places`` are as for `Network.of_crops`."""
        if places is None:
            line = torch.linspace(-1, 1, images.shape[2], device=images.device).to(images)
            places = torch.stack(torch.meshgrid(line, line, indexing="xy"), 2)[None]
        # Pooling forgets where things were, so each pixel is told its height and how central it is.
        across, height = places.unbind(3)
        told = torch.stack([height, 1 - 2 * height.hypot(across)], 3)
        x = torch.cat([images.permute(0, 2, 3, 1), told.expand(len(images), -1, -1, -1)], 3)
        maps = [channels_last(x.permute(0, 3, 1, 2))]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[2:]

    def features_of(self, maps: list[Tensor]) -> Tensor:
        # Pooled with the channels last, so that their gradients keep the maps' order in memory.
        pixels = [x.permute(0, 2, 3, 1).flatten(1, 2) for x in maps]
        pooled = [(x.mean(1), ((x * x).mean(1) + 1e-4).sqrt()) for x in pixels]
        return self.dense(self.norm(torch.cat([each for pair in pooled for each in pair], 1)))


class MultiScale(Network):
    """One `SmallNet` that sees each image at three sizes, and averages what it finds.

    The sizes share every weight, so an iteration at one teaches all three. Each has its own
    statistics for batch norm.
    """

    activations_per_pixel = SmallNet.activations_per_pixel
    crop = 64
    sides = (72, 96, 128)
    learning_rate = SmallNet.learning_rate
    learns_by_muon = True
    prefers_standardised = True
    takes_bfloat16 = True
    statistics = STATISTICS_PER_MAP * sum(_WIDTHS[1:])
    views = 2

    def __init__(self, channels: int) -> None:
        super().__init__((channels, max(self.sides), max(self.sides)), _FEATURES)
        nets = [SmallNet(channels, side) for side in self.sides]
        for net in nets[1:]:
            for shared, own in zip(nets[0].modules(), net.modules(), strict=True):
                for name, parameter in shared.named_parameters(recurse=False):
                    setattr(own, name, parameter)
        self.scales: Any = nn.ModuleList(nets)
        self.register_state_dict_post_hook(_drop_shared)
        self.register_load_state_dict_pre_hook(_repeat_shared)

    def forward(self, images: Tensor) -> Tensor:
        return _mean([net(_resized(images, net)) for net in self.scales])

    def describe(self, images: Tensor) -> Tensor:
        found = []
        for net in self.scales:
            maps = net.maps(_resized(images, net))
            found.append(torch.cat([net.features_of(maps), map_statistics(maps)], 1))
        return _mean(found)

    def of_crops(self, crops: Tensor, places: Tensor, scale: int) -> Tensor:
        net = self.scales[scale]
        return net.features_of(net.maps(crops, places))


def _shared_names(network: MultiScale, prefix: str) -> dict[str, str]:
    """For each parameter of the later sizes, its name in the first."""
    return {
        f"{prefix}scales.{scale}.{name}": f"{prefix}scales.0.{name}"
        for scale in range(1, len(network.scales))
        for name, _ in network.scales[0].named_parameters()
    }


def _drop_shared(network: MultiScale, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    for name in _shared_names(network, prefix):
        del state[name]


def _repeat_shared(network: MultiScale, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    state |= {n: state[at] for n, at in _shared_names(network, prefix).items() if at in state}


def _resized(images: Tensor, net: Network) -> Tensor:
    """With no smoothing, as its training crops were sampled."""
    side = net.input_shape[1]
    return (
        images if images.shape[2] == side else functional.interpolate(images, side, mode="bilinear")
    )


def _mean(tensors: list[Tensor]) -> Tensor:
    return torch.stack(tensors).mean(0)
