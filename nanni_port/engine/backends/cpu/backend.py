"""The CPU backend. Its kernels build on numba's internals, so they load on first use."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nanni_port.engine import portable
from nanni_port.engine.backends.torch import TorchBackend
from nanni_port.engine.layers import Tuned
from nanni_port.engine.network import Predictor


class CpuBackend(TorchBackend):
    """Runs float32 twins, and the head in any precision, with the same bits on every processor."""

    def forward(self, twin: Tuned, images: Tensor) -> Tensor:
        if not has_kernels(twin) or images.dtype != torch.float32 or images.requires_grad:
            return super().forward(twin, images)
        from nanni_port.engine.backends.cpu.training import forward

        return forward(twin, images)

    def predictor(self, twin: Tuned) -> Predictor | None:
        if not has_kernels(twin):
            return None
        from nanni_port.engine.backends.cpu.prediction import predict

        return lambda images: torch.from_numpy(predict(twin, np.asarray(images)))

    def activations(self, twin: Tuned) -> int:
        if not has_kernels(twin):
            return super().activations(twin)
        # The kernels keep each block's output and its pool's argmax, but nothing from before it.
        kept = [1, *(1 + (block.pool > 1) for block in twin.blocks)]
        return sum(n * math.prod(shape) for n, shape in zip(kept, twin.shapes, strict=True))

    def is_portable(self, twin: Tuned) -> bool:
        return has_kernels(twin)

    def dropout_mask(self, shape: tuple[int, ...], seed: int, device: torch.device) -> Tensor:
        count = math.prod(shape)
        words = np.random.PCG64(seed).random_raw(-(-count // 64))  # NumPy never changes these
        bits = np.unpackbits(words.view(np.uint8), count=count)
        return torch.from_numpy(bits.view(bool).reshape(shape))

    def sigmoid(self, x: Tensor) -> Tensor:
        return _Sigmoid.apply(x)

    def log(self, x: Tensor) -> Tensor:
        return _Log.apply(x)

    def linear(self, x: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        return _Linear.apply(x, weights, bias)

    def distances(self, f1: Tensor, f2: Tensor, weights: Tensor) -> Tensor:
        return _through(portable.distances, f1, f2, weights)


def has_kernels(twin: Tuned) -> bool:
    """Whether the kernels run ``twin``. They compute in float32, faster than torch in bfloat16."""
    return twin.dense[0].dtype == torch.float32


def _through(function: Any, *tensors: Tensor) -> Tensor:
    return torch.from_numpy(function(*(tensor.detach().numpy() for tensor in tensors)))


# torch's own sums, sigmoid and logarithm differ between processors. Its +, −, × and ÷ do not.


class _Sigmoid(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        context.save_for_backward(y := _through(portable.sigmoid, x))
        return y

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        (y,) = context.saved_tensors
        return gradient * (1 - y) * y


class _Log(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        context.save_for_backward(x)
        return _through(portable.log, x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return gradient / context.saved_tensors[0]


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(x, weights)
        return _through(portable.dots, x, weights) + bias

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        x, weights = context.saved_tensors
        totals = _through(portable.dots, x.T, gradient), _through(portable.sums, gradient[None])
        return gradient[:, None] * weights, *totals
