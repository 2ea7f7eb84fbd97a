"""A whole twin on the CPU kernels, as autograd functions."""

import math
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nanni_port.engine import portable
from nanni_port.engine.backends.cpu.layer import Layers, layers_of
from nanni_port.engine.backends.cpu.maps import channels_last
from nanni_port.engine.devices import memory_budget
from nanni_port.engine.operations import flatten
from nanni_port.engine.simd.matrices import product
from nanni_port.engine.simd.vectors import aligned, scratch, whole_lines
from nanni_port.engine.threads import even_shares, spread

# A share of a batch holds at most so many images, and bytes of their activations.
_SHARE_IMAGES, _SHARE_BYTES = 96, 256 << 20


def forward(twin: Any, images: Tensor) -> Tensor:
    """The outputs for N×C×H×W images, with a gradient for the learnables."""
    maps = _Convolutions.apply(twin, images.numpy(), *twin.convolutions.parameters())
    flat = flatten(maps[..., : twin.blocks[-1].filters].permute(0, 3, 1, 2))
    return _Dense.apply(flat, *twin.dense)


class _Dense(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(x, weight)
        return _product(x, weight) + bias

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        x, weight = context.saved_tensors
        bias = torch.from_numpy(portable.sums(gradient.numpy().T))
        return _product(weight, gradient.T).T, _product(x.T, gradient), bias


def _product(left: Tensor, right: Tensor) -> Tensor:
    return torch.from_numpy(
        product(*(each.detach().contiguous().numpy() for each in (left, right)))
    )


class _Convolutions(torch.autograd.Function):
    """All the blocks. Gradients are summed within each share of the images, then share by share.

    The shares follow from the network and the number of images alone, and so do the bits. If the
    memory budget cannot hold all the activations, each share's are computed again when needed.
    """

    @staticmethod
    def forward(context: Any, twin: Any, images: np.ndarray, *learnables: Tensor) -> Tensor:
        layers, size = layers_of(twin, images, training=True), 4 * twin.activations * len(images)
        count = 1
        while count * _SHARE_IMAGES < len(images) or count * _SHARE_BYTES < size:
            count *= 2
        shares = [slice(*ends) for ends in even_shares(len(images), min(count, len(images)))]
        at_once = max(1, len(shares) * memory_budget(torch.device("cpu")) // size)
        out = aligned(len(images), *layers[-1].output_shape)
        spare = twin.spare_memory if twin.training else []

        def share(number: int) -> _Pass | None:
            done = _Pass(layers, images[shares[number]], spare)
            out[shares[number]] = done.maps[-1]
            if at_once >= len(shares):
                return done
            done.release()
            return None

        context.kept = _each(share, len(shares), at_once)
        context.state = layers, images, shares, at_once, spare
        return torch.from_numpy(out)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        layers, images, shares, at_once, spare = context.state
        given = gradient.contiguous().numpy()

        def share(number: int) -> list[np.ndarray]:
            done = context.kept[number] or _Pass(layers, images[shares[number]], spare)
            gradients = done.gradients(given[shares[number]])
            context.kept[number] = None
            done.release()
            return gradients

        parts = zip(*_each(share, len(shares), at_once), strict=True)
        return None, None, *(torch.from_numpy(sum(each)) for each in parts)


class _Pass:
    """Some images' way through the layers. Its memory comes from ``spare``, if that has any."""

    def __init__(self, layers: Layers, images: np.ndarray, spare: list[np.ndarray]) -> None:
        pooled = [layer for layer in layers if layer.block.pool > 1]
        shapes = [layers[0].input_shape, *(layer.output_shape for layer in layers + pooled)]
        sizes = [whole_lines(len(images) * math.prod(shape)) for shape in shapes]
        self.layers, self.spare, self.memory = layers, spare, aligned(0)
        with suppress(IndexError):
            self.memory = spare.pop()
        if len(self.memory) < sum(sizes):
            self.memory = aligned(sum(sizes) * 9 // 8)  # the next batch may have more images
        arrays = [
            self.memory[start:][: len(images) * math.prod(shape)].reshape(-1, *shape)
            for start, shape in zip(accumulate(sizes, initial=0), shapes, strict=False)
        ]
        self.maps = arrays[: len(layers) + 1]
        self.choices = dict(zip(pooled, arrays[len(layers) + 1 :], strict=True))

        channels_last(images, self.maps[0])
        for layer, (x, out) in zip(layers, pairwise(self.maps), strict=True):
            layer.forward(x, out, self.choices.get(layer))

    def gradients(self, gradient: np.ndarray) -> list[np.ndarray]:
        """Of each layer's weight and bias in turn, from that of the last layer's output."""
        found: list[np.ndarray] = []
        for depth, layer in reversed(list(enumerate(self.layers))):
            x, out = self.maps[depth : depth + 2]
            x_gradient = scratch(f"gradient {depth % 2}", *x.shape) if depth else None
            found[:0] = layer.backward(x, out, self.choices.get(layer), gradient, x_gradient)
            gradient = gradient if x_gradient is None else x_gradient
        return found

    def release(self) -> None:
        """Hand the memory on to a later pass."""
        self.spare.append(self.memory)


def _each(work: Any, count: int, at_once: int) -> list[Any]:
    """``work(i)`` for each i below ``count``, on threads, with up to ``at_once`` under way."""
    results: list[Any] = [None] * count

    def lanes(start: int, stop: int) -> None:
        for i in range(count * start // at_once, count * stop // at_once):
            results[i] = work(i)

    at_once = min(at_once, count)
    spread(lanes, at_once)
    return results
