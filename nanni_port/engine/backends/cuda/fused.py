"""Prediction and the head on the Triton kernels. Training takes the split form of torch's."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from triton import cdiv

from nanni_port.engine.backends.cuda import kernels
from nanni_port.engine.backends.cuda.split import SplitBackend
from nanni_port.engine.backends.cuda.tiles import LEAST_ROWS, MOST_ROWS, Tile, kind_of, tile_for
from nanni_port.engine.devices import memory_budget
from nanni_port.engine.layers import Block
from nanni_port.engine.network import Predictor
from nanni_port.engine.operations import flatten

if TYPE_CHECKING:
    from nanni_port.engine.layers import Tuned as Twin

HEAD_TILE = {"SIDE": 16, "DEPTH": 32}
SPLIT_BLOCK = 2048
RUN = 128  # terms that tensor cores add up by themselves
_VECTOR = 8  # half-precision numbers in one load


class TritonBackend(SplitBackend):
    """Runs each block of a twin, its dense layer and the head as one kernel each."""

    def predictor(self, twin: "Twin") -> Predictor | None:
        if not fits_kernel(twin):
            return None
        device, layers = twin.dense[0].device, layers_of(twin)
        step = max(1, memory_budget(device) // (8 * max(layer.numbers for layer in layers)))

        def predict(images: np.ndarray | Tensor) -> Tensor:
            x = self.upload(images, device) if isinstance(images, np.ndarray) else images
            x = x.to(device, torch.float32).contiguous()
            with torch.cuda.device_of(x):  # Triton launches on the current device
                maps = layers[0].unfolded(x)
                for layer in layers:
                    maps = layer(maps)
            return maps.high.flatten(1)

        return lambda x: torch.cat([predict(x[i : i + step]) for i in range(0, len(x), step)])

    def distances(self, f1: Tensor, f2: Tensor, weights: Tensor) -> Tensor:
        out, side = f1.new_empty(len(f1), len(f2)), HEAD_TILE["SIDE"]
        inputs = (tensor.contiguous() for tensor in (f1, f2, weights))
        with torch.cuda.device_of(out):
            kernels.distances[(cdiv(len(f1), side) * cdiv(len(f2), side),)](
                *inputs, out, *out.shape, FEATURES=len(weights), **HEAD_TILE
            )
        return out


def fits_kernel(twin: "Twin") -> bool:
    """A tile must hold a whole pool, and reach each of its images' maps by 32-bit offsets."""
    widest, first = max(block.pool for block in twin.blocks), twin.blocks[0]
    sizes = [math.prod(shape) for shape in twin.shapes]
    reaches = (MOST_ROWS // math.prod(shape[1:]) + 2 for shape in twin.shapes[1:])
    sizes[0] *= first.size + _VECTOR
    largest = max(size * images for size, images in zip(sizes, [*reaches, MOST_ROWS], strict=True))
    return widest**2 <= LEAST_ROWS and first.groups == 1 and largest < 2**31


class Maps(NamedTuple):
    """N×H×W×C maps in two parts. Each image has a bound that scales it, and a largest magnitude."""

    high: Tensor
    low: Tensor
    bound: Tensor
    largest: Tensor


class Layer:
    """A block, or with no ``block`` the dense layer, with its weights split.

    ``shape`` is the input's channels, height and width. The first layer reads `unfolded` images.
    """

    def __init__(
        self,
        block: Block | None,
        weight: Tensor,
        bias: Tensor,
        shape: tuple[int, ...],
        is_first: bool,
        exact: bool,
    ) -> None:
        self.is_dense, self.exact, self.bias = block is None, exact, bias.detach()
        self.block = block = block or Block(1, len(bias))
        channels, height, width = (math.prod(shape), 1, 1) if self.is_dense else shape
        self.out_shape = block.pooled(height), block.pooled(width), block.filters
        weight, wide, across = weight.detach(), block.size, block.stride
        if is_first:
            weight = functional.pad(weight.flatten(1, 2), (0, 0, 0, -wide * channels % _VECTOR))
            channels, width, wide, across = weight.shape[1], block.convolved(width), 1, 1
        self.numbers = max(channels * height * width, math.prod(self.out_shape))  # for an image
        self.constants = {
            "HEIGHT": height,
            "WIDTH": width,
            "CHANNELS": channels // block.groups,
            "FILTERS": block.filters // block.groups,
            "GROUPS": block.groups,
            "TALL": block.size,
            "WIDE": wide,
            "DOWN_STRIDE": block.stride,
            "ACROSS_STRIDE": across,
            "POOL": block.pool,
            "EXACT": exact,
            "IS_LAST": self.is_dense,
            "RUN": RUN,
        }
        self.kind = kind_of(self.constants, is_first)
        self.tile: Tile = tile_for(self.kind, weight.device)

        weight = weight.reshape(-1, block.filters).contiguous()
        bound = torch.linalg.vector_norm(weight, math.inf)
        self.weight = *self._empty_parts(*weight.shape), bound
        with torch.cuda.device_of(weight):
            kernels.split[(cdiv(weight.numel(), SPLIT_BLOCK),)](
                weight, bound, *self.weight[:2], weight.numel(), exact, SPLIT_BLOCK
            )
        if not self.is_dense:  # no output exceeds the largest input times the first, plus the other
            self.growth = weight.abs().sum(0).max(), self.bias.abs().max()

    def unfolded(self, images: Tensor) -> Maps:
        """N×C×H×W ``images`` as the first layer takes them."""
        shape = [self.constants[name] for name in ("HEIGHT", "WIDTH", "CHANNELS")]
        largest = torch.linalg.vector_norm(images.flatten(1), math.inf, dim=1)
        high, low = self._empty_parts(len(images), *shape)
        count, channels, height, width = images.shape
        sizes = height, width, channels, self.block.size, self.block.stride, shape[2]
        kernels.unfold[(count * cdiv(math.prod(shape), SPLIT_BLOCK),)](
            images, largest, high, low, *sizes, self.exact, SPLIT_BLOCK
        )
        return Maps(high, low, largest, largest)

    def __call__(self, x: Maps) -> Maps:
        """The dense layer's outputs are whole, in float32, in place of the high parts."""
        count, tile, parts = len(x.high), self.tile, [x.high, x.low]
        if self.is_dense:
            parts = [flatten(part.permute(0, 3, 1, 2)).contiguous() for part in parts]
            whole = self.bias.new_empty(count, *self.out_shape)
            out = Maps(whole, whole, x.bound, x.largest)
        else:
            bound = torch.addcmul(self.growth[1], self.growth[0], x.largest)
            out = Maps(*self._empty_parts(count, *self.out_shape), bound, torch.zeros_like(bound))
        tiles = cdiv(count * math.prod(self.out_shape[:2]) * self.block.pool**2, tile.ROWS)
        kernels.block[tiles * cdiv(self.constants["FILTERS"], tile.COLUMNS), self.block.groups](
            *(*parts, x.bound, *self.weight, self.bias),
            *(*out[:3], out.largest.view(torch.int32), count, self.block.slope),
            **self.constants,
            **tile._asdict(),
        )
        return out

    def _empty_parts(self, *shape: int) -> tuple[Tensor, Tensor]:
        high = self.bias.new_empty(shape, dtype=torch.float16)
        return high, torch.empty_like(high) if self.exact else high


def layers_of(twin: "Twin") -> list[Layer]:
    """With the twin's present weights, for the part of its images that it uses."""
    layers: list[Layer] = []
    shape, exact = twin.used_shape, twin.precision == "float32"
    for block, (weight, bias) in zip(twin.blocks, twin.convolutions, strict=True):
        layers.append(Layer(block, weight, bias, shape, not layers, exact))
        shape = block.filters, *layers[-1].out_shape[:2]
    return [*layers, Layer(None, twin.dense[0], twin.dense[1], shape, False, exact)]
