"""Twins and their head in plain torch, for any device. The other backends override parts of it."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nanni_port.engine.layers import Block, Tuned
from nanni_port.engine.network import Predictor
from nanni_port.engine.operations import flatten

_CDIST_PAIRS = 1 << 22  # CUDA's cdist starts a block of threads for each pair; keep grids small
_CDIST_NUMBERS = 1 << 26  # off CUDA, cdist may build rows × columns × features (pytorch 192289)


class TorchBackend:
    """Runs a twin through torch's own operators, which on CUDA are cuDNN's and cuBLAS's."""

    def forward(self, twin: Tuned, images: Tensor) -> Tensor:
        """The (n, features) outputs for N×C×H×W images. Differentiable."""
        x = images.contiguous(memory_format=torch.channels_last)
        for block, (weight, bias) in zip(twin.blocks, twin.convolutions, strict=True):
            filters = weight.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
            x = self.convolve(x, filters, block, twin.precision)
            if block.pool > 1:
                x = functional.max_pool2d(x, block.pool)
            x = x.add_(bias[:, None, None])
            if block.slope != 1:
                x = functional.leaky_relu_(x, block.slope)
        weight, bias = twin.dense
        return torch.addmm(bias, flatten(x), weight)

    def convolve(self, x: Tensor, filters: Tensor, block: Block, precision: str) -> Tensor:
        """One block's convolution, with ``x`` and ``filters`` as torch's ``conv2d`` takes them."""
        return functional.conv2d(x, filters, stride=block.stride, groups=block.groups)

    def predictor(self, twin: Tuned) -> Predictor | None:
        """See `Network.predictor`. It is given only the part of each image that the twin uses."""
        return None

    def activations(self, twin: Tuned) -> int:
        """About how many numbers an image takes up between a forward and a backward pass."""
        return sum(
            3 * block.filters * block.convolved(height) * block.convolved(width)
            for block, (_, height, width) in zip(twin.blocks, twin.shapes, strict=False)
        )

    def is_portable(self, twin: Tuned) -> bool:
        """See `Network.is_portable`."""
        return False

    def dropout_mask(self, shape: tuple[int, ...], seed: int, device: torch.device) -> Tensor:
        """True for the half of the pixels that are kept."""
        kept = torch.empty(shape, dtype=torch.bool, device=device)
        return kept.bernoulli_(0.5, generator=torch.Generator(device).manual_seed(seed))

    def sigmoid(self, x: Tensor) -> Tensor:
        """Differentiable, as are `log` and `linear`."""
        return x.sigmoid()

    def log(self, x: Tensor) -> Tensor:
        return x.log()

    def linear(self, x: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        """weights · row + bias, for each row of ``x``."""
        return x @ weights + bias

    def upload(self, images: np.ndarray, device: torch.device) -> Tensor:
        """``images`` in float32 on ``device``."""
        is_cuda = device.type == "cuda"
        single = torch.empty(images.shape, dtype=torch.float32, pin_memory=is_cuda)
        single.numpy()[...] = images
        return single.to(device, non_blocking=is_cuda)

    def distances(self, f1: Tensor, f2: Tensor, weights: Tensor) -> Tensor:
        """weights · |a − b| for each row a of ``f1`` and b of ``f2``, as (n, m).

        w·|a − b| is ±|wa − wb|, so it is the difference of two L1 distances.
        """
        total = f1.new_zeros(len(f1), len(f2))
        pairs = _CDIST_PAIRS if f1.is_cuda else max(1, _CDIST_NUMBERS // len(weights))
        rows = max(1, pairs // len(f2))
        # Scaling values near 1/2 would round away their small differences, so centre them first.
        f1, f2 = f1 - f2[0], f2 - f2[0]
        for sign in (1, -1):
            part = (sign * weights).clamp(min=0)
            for columns, scaled in zip(
                total.split(pairs, 1), (f2 * part).split(pairs), strict=True
            ):
                for out, chunk in zip(columns.split(rows), f1.split(rows), strict=True):
                    out.add_(torch.cdist(chunk * part, scaled, p=1), alpha=sign)
        return total
