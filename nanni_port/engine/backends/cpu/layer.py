"""One block of a twin, forwards and backwards, in whichever form takes less arithmetic.

The form decides the bits, so it depends on nothing about the processor.
"""

import math
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from nanni_port.engine.backends.cpu import direct, planes, spectral, winners
from nanni_port.engine.backends.cpu.fourier import SIZES
from nanni_port.engine.backends.cpu.maps import Epilogue, epilogue_gradient, maps_of
from nanni_port.engine.backends.cpu.tiles import Tiling, tiling
from nanni_port.engine.layers import Block
from nanni_port.engine.simd.vectors import LINE, address, scratch, whole_lines, zeros
from nanni_port.engine.threads import even_shares, spread

# What a point of a complex tile costs, in multiply-adds of the direct sum: so much for each
# channel and filter together, and so much for each of either, times log2 of the tile's side.
_PRODUCT_COST, _TRANSFORM_COST = 3.75, 30
_PLANE_COST = 9  # in `planes`, for each plane and filter; the transforms add about the tile's side
_SET_UP = 0.25  # pairs of tiles: it keeps tiles small enough for a lone image, which shares no work
_MOST_PLANES = 4


@cache
def cheapest_tiles(
    side: int, channels: int, filters: int, pool: int, height: int, width: int, training: bool
) -> Tiling | None:
    """The tiles for ``height`` × ``width`` sums, or None if the direct sum is cheaper."""
    costs: dict[Tiling | None, int] = {None: height * width * side**2 * channels * filters}
    for size in (size for size in SIZES if size - side + 1 >= pool):
        if channels <= _MOST_PLANES:
            tiles = tiling(size, side, pool, height, width, False)
            costs[tiles] = tiles.each // 2 * size**2 * filters * (_PLANE_COST * channels + size + 5)
        elif channels % LINE == 0:
            tiles = tiling(size, side, pool, height, width, training)
            transforms = _TRANSFORM_COST * math.log2(size) * (channels + filters)
            pairs = tiles.each / 2 + (0 if training else _SET_UP)
            point = _PRODUCT_COST * channels * filters + transforms
            costs[tiles] = round(pairs * size**2 * point)
    return min(costs, key=costs.__getitem__)


class Layer:
    """Arrays are N×H×W×C, and outputs have channels of zeros up to a whole line.

    The form never depends on N.
    """

    def __init__(
        self,
        block: Block,
        weight: np.ndarray,
        bias: np.ndarray,
        input_shape: tuple[int, ...],
        training: bool,
    ) -> None:
        (height, width, channels), filters = input_shape, whole_lines(block.filters)
        self.block, self.input_shape = block, input_shape
        self.output_shape = (block.pooled(height), block.pooled(width), filters)
        self._sums = (self.output_shape[0] * block.pool, self.output_shape[1] * block.pool)
        self._own = np.s_[:, :, : weight.shape[2], : block.filters]
        self.bias = np.pad(bias, (0, filters - len(bias)))

        self._has_planes, self._tiles = channels <= _MOST_PLANES, None
        # With no bias a black patch must sum to exactly 0, or ReLU would pass its gradient.
        if block.stride == 1 and not (training and self._has_planes and not bias.all()):
            self._tiles = cheapest_tiles(
                block.size, channels, filters, block.pool, *self._sums, training
            )
        self.weight = np.ascontiguousarray(weight)
        if not self._tiles or weight.shape[2:] != (channels, filters):
            self.weight = zeros(block.size, block.size, channels, filters)
            self.weight[self._own] = weight
        self._is_spectral = bool(self._tiles) and not self._has_planes
        if self._tiles and self._has_planes:
            self._spectra = planes.filter_spectra(self.weight, self._tiles.size)

    @property
    def group(self) -> int:
        """How many images fill one batch of tiles."""
        if self._tiles and self._is_spectral:
            return max(1, round(2 * spectral.PAIRS / self._tiles.each))
        return 1

    def forward(self, x: np.ndarray, out: np.ndarray, choices: np.ndarray | None = None) -> None:
        """``choices``, shaped like ``out``, receives each pool's argmax, for `backward`."""
        epilogue = self._epilogue(out, choices)
        if not self._tiles:
            direct.convolve(x, self.weight, self.block.stride, epilogue, out)
        elif self._has_planes:
            planes.convolve(x, self._spectra, self._tiles, epilogue, out)
        else:
            spectral.convolve(x, self.weight, self._tiles, epilogue, out)

    def backward(
        self,
        x: np.ndarray,
        out: np.ndarray,
        choices: np.ndarray | None,
        gradient: np.ndarray,
        x_gradient: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fill ``x_gradient``, if it is wanted, and return the weight's and the bias's."""
        weight, bias = zeros(*self.weight.shape), zeros(len(self.bias))
        epilogue, stride = self._epilogue(out, choices), self.block.stride
        if self._has_planes and choices is not None:
            winners.add_gradients(x, gradient, out, stride, epilogue, weight, bias)
            return weight[self._own], bias[: self.block.filters]

        for start, stop in even_shares(len(x), max(1, round(len(x) / self.group))):
            rows = slice(start, stop)
            sums = scratch("gradient of sums", stop - start, *self._sums, len(bias))
            maps = maps_of(gradient[rows]), maps_of(out[rows]), epilogue, maps_of(sums)
            spread(epilogue_gradient, len(bias) // LINE, *maps, address(bias))
            wanted = None if x_gradient is None else x_gradient[rows]
            if wanted is not None:
                wanted.fill(0)
            if self._tiles and self._is_spectral:
                spectral.add_gradients(x[rows], sums, self._transposed, self._tiles, weight, wanted)
            else:
                direct.add_gradients(x[rows], sums, self._transposed, stride, weight, wanted)
        return weight[self._own], bias[: self.block.filters]

    @cached_property
    def _transposed(self) -> np.ndarray:
        """The weight, with filters before channels."""
        transposed = zeros(*self.weight.swapaxes(2, 3).shape)
        transposed[:] = self.weight.swapaxes(2, 3)
        return transposed

    def _epilogue(self, out: np.ndarray, choices: np.ndarray | None) -> Epilogue:
        apart = 0 if choices is None else address(choices) - address(out)
        return Epilogue(self.block.pool, address(self.bias), self.block.slope, apart)


class GroupedLayer:
    """The same for a block with groups: a `Layer` for each, on a copy of its channels."""

    def __init__(
        self,
        block: Block,
        weight: np.ndarray,
        bias: np.ndarray,
        input_shape: tuple[int, ...],
        training: bool,
    ) -> None:
        channels, filters = weight.shape[2], block.filters // block.groups
        one, shape = (
            replace(block, filters=filters, groups=1),
            (*input_shape[:2], whole_lines(channels)),
        )
        self._parts = []
        for g in range(block.groups):
            inputs, outputs = (np.s_[..., g * n : (g + 1) * n] for n in (channels, filters))
            layer = Layer(one, weight[outputs], bias[outputs], shape, training)
            self._parts.append((layer, inputs, outputs))
        self.block, self.input_shape, self.group = block, input_shape, layer.group
        self.output_shape = (*layer.output_shape[:2], whole_lines(block.filters))

    def forward(self, x: np.ndarray, out: np.ndarray, choices: np.ndarray | None = None) -> None:
        """See `Layer.forward`."""
        wanted = [out] if choices is None else [out, choices]
        for layer, inputs, outputs in self._parts:
            own = scratch("a group's output", len(wanted), len(x), *layer.output_shape)
            layer.forward(_padded(x[inputs]), *own)
            for whole, part in zip(wanted, own, strict=True):
                whole[outputs] = part[..., : layer.block.filters]
        for whole in wanted:
            whole[..., self.block.filters :] = 0

    def backward(
        self,
        x: np.ndarray,
        out: np.ndarray,
        choices: np.ndarray | None,
        gradient: np.ndarray,
        x_gradient: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """See `Layer.backward`."""
        found = []
        if x_gradient is not None:
            x_gradient.fill(0)
        for layer, inputs, outputs in self._parts:
            own_x, chosen = (
                _padded(x[inputs]),
                None if choices is None else _padded(choices[outputs]),
            )
            wanted = None if x_gradient is None else zeros(*own_x.shape)
            own_out, own_gradient = _padded(out[outputs]), _padded(gradient[outputs])
            found.append(layer.backward(own_x, own_out, chosen, own_gradient, wanted))
            if x_gradient is not None and wanted is not None:
                x_gradient[inputs] = wanted[..., : x[inputs].shape[3]]
        weights, biases = zip(*found, strict=True)
        return np.concatenate(weights, axis=3), np.concatenate(biases)


Layers = list[Layer | GroupedLayer]


def layers_of(twin: Any, images: np.ndarray, training: bool) -> Layers:
    """The blocks of ``twin``, with its present weights, for N×C×H×W ``images``."""
    layers: Layers = []
    shape = (*images.shape[2:], images.shape[1])
    for block, (weight, bias) in zip(twin.blocks, twin.convolutions, strict=True):
        kind = GroupedLayer if block.groups > 1 else Layer
        layers.append(kind(block, weight.detach().numpy(), bias.detach().numpy(), shape, training))
        shape = layers[-1].output_shape
    return layers


def _padded(maps: np.ndarray) -> np.ndarray:
    """A copy, with channels of zeros up to a whole line."""
    padded = zeros(*maps.shape[:3], whole_lines(maps.shape[3]))
    padded[..., : maps.shape[3]] = maps
    return padded
