"""Prediction and the head on the Triton kernels. Training takes the split form of torch's."""

import math
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from triton import cdiv

from nanni_port.engine.backends.cuda import kernels
from nanni_port.engine.backends.cuda.split import SplitBackend
from nanni_port.engine.backends.torch import flatten
from nanni_port.engine.layers import Block

if TYPE_CHECKING:
    from nanni_port.engine.twin import Twin

# Tiles are fixed, not autotuned: their depth decides the order of the sums, and so the last bits.
BLOCK_TILE = {"ROWS": 128, "DEPTH": 32}
BLOCK_LAUNCH = {"num_warps": 8, "num_stages": 3}
HEAD_TILE = {"SIDE": 16, "DEPTH": 32}
SPLIT_BLOCK = 2048


class TritonBackend(SplitBackend):
    """Runs each block of a twin, its dense layer and the head as one kernel each."""

    def forward(self, twin: "Twin", images: Tensor) -> Tensor:
        if torch.is_grad_enabled() or not fits_kernel(twin):
            return super().forward(twin, images)
        x, exact = images.permute(0, 2, 3, 1), twin.precision == "float32"
        with torch.cuda.device_of(x):  # Triton launches on the current device
            for block, (weight, bias) in zip(twin.blocks, twin.convolutions, strict=True):
                x = _run_block(block, x, weight, bias, exact)
            x = flatten(x.permute(0, 3, 1, 2))[:, None, None]
            weight, bias = twin.dense
            return _run_block(Block(1, twin.features), x, weight, bias, exact).flatten(1)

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
    rows, widest = BLOCK_TILE["ROWS"], max(block.pool for block in twin.blocks)
    return widest**2 <= rows and rows * max(map(math.prod, twin.shapes)) < 2**31


def _run_block(block: Block, x: Tensor, weight: Tensor, bias: Tensor, exact: bool) -> Tensor:
    """``x`` and the result are N×H×W×C."""
    count, height, width, channels = x.shape
    out = x.new_empty(count, block.pooled(height), block.pooled(width), block.filters)
    constants = block_constants(block, channels, height, width, exact)
    tiles = cdiv(math.prod(out.shape[:3]) * block.pool**2, constants["ROWS"])
    kernels.block[tiles * cdiv(constants["FILTERS"], constants["COLUMNS"]), block.groups](
        *_split(x.reshape(count, -1)),
        *_split(weight.reshape(1, -1)),
        *(bias, out, count, block.slope),
        **constants,
        **BLOCK_LAUNCH,
    )
    return out


def block_constants(
    block: Block, channels: int, height: int, width: int, exact: bool
) -> dict[str, int]:
    """What `kernels.block` is compiled for, given the shape of the block's input."""
    filters = block.filters // block.groups
    return BLOCK_TILE | {
        "HEIGHT": height,
        "WIDTH": width,
        "CHANNELS": channels // block.groups,
        "FILTERS": filters,
        "GROUPS": block.groups,
        "SIZE": block.size,
        "STRIDE": block.stride,
        "POOL": block.pool,
        "EXACT": exact,
        "COLUMNS": 128 if filters > 64 else 64,
    }


def _split(rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The high parts, the low parts, and the largest magnitude of each row."""
    rows = rows.detach().contiguous()
    largest = torch.linalg.vector_norm(rows, math.inf, dim=1)
    high, low = (torch.empty_like(rows, dtype=torch.float16) for _ in range(2))
    kernels.split[(len(rows) * cdiv(rows.shape[1], SPLIT_BLOCK),)](
        rows, largest, high, low, rows.shape[1], BLOCK=SPLIT_BLOCK
    )
    return high, low, largest
