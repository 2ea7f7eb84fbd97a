"""A whole twin on the CPU kernels: for prediction, and as autograd functions for training."""

import math
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nanni_port.engine.backends.cpu.layer import Layer
from nanni_port.engine.backends.cpu.products import dense
from nanni_port.engine.backends.cpu.vectors import aligned, scratch
from nanni_port.engine.backends.torch import flatten
from nanni_port.engine.layers import Block
from nanni_port.engine.threads import spread

_MOST_FLOATS = 1 << 22  # in the input that one layer takes at a time


def predict(twin: Any, images: np.ndarray) -> np.ndarray:
    """The outputs for N×C×H×W images of any type.

    Each thread takes its share of the images through all the blocks, in buffers that it reuses.
    Each layer takes its own number of images at a time: one early on, more as the maps shrink.
    """
    layers, shape = [], (*images.shape[2:], images.shape[1])
    for block, (weight, bias) in zip(twin.blocks, twin.convolutions, strict=True):
        layers.append(_layer(block, weight, bias, shape, training=False))
        shape = layers[-1].output_shape
    groups = [
        min(each.group, max(1, _MOST_FLOATS // math.prod(each.input_shape))) for each in layers
    ]
    groups = list(accumulate(groups, lambda before, own: max(1, own // before) * before))

    filters, height, width = twin.shapes[-1]
    flat = scratch("flat", len(images), filters, width, height)

    def share(start: int, stop: int) -> None:
        maps = scratch("maps", stop - start, *layers[-1].output_shape)
        _run(layers, groups, images[start:stop], maps)
        flat[start:stop] = maps[..., :filters].transpose(0, 3, 2, 1)

    if len(images) < torch.get_num_threads():
        share(0, len(images))  # then the threads share each layer instead
    else:
        spread(share, len(images))
    weight, bias = (tensor.detach().numpy() for tensor in twin.dense)
    return dense(flat.reshape(len(images), -1), weight, bias)


def _run(layers: list[Layer], groups: list[int], pixels: np.ndarray, out: np.ndarray) -> None:
    """Run the last layer group by group, computing each group's input from the layers before."""
    if not layers:
        out[:] = pixels.transpose(0, 2, 3, 1)
        return
    layer, group = layers[-1], groups[-1]
    for start in range(0, len(pixels), group):
        some = pixels[start : start + group]
        x = scratch(f"input {len(layers)}", len(some), *layer.input_shape)
        _run(layers[:-1], groups[:-1], some, x)
        layer.forward(x, out[start : start + group])


def forward(twin: Any, images: Tensor) -> Tensor:
    """The outputs for N×C×H×W images, with a gradient for the learnables."""
    x = images.permute(0, 2, 3, 1).contiguous()
    for block, (weight, bias) in zip(twin.blocks, twin.convolutions, strict=True):
        x = _BlockFunction.apply(x, weight, bias, block)
    maps = x[..., : twin.blocks[-1].filters].permute(0, 3, 1, 2)
    return _DenseFunction.apply(flatten(maps), *twin.dense)


class _DenseFunction(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(x, weight)
        return _product(x, weight).add_(bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        x, weight = context.saved_tensors
        return _product(weight, gradient.T).T, _product(x.T, gradient), gradient.sum(0)


def _product(left: Tensor, right: Tensor) -> Tensor:
    """On AMD's processors, torch's own product is half as fast."""
    x, weight = (each.detach().contiguous().numpy() for each in (left, right))
    return torch.from_numpy(dense(x, weight, np.zeros(weight.shape[1], np.float32)))


class _BlockFunction(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor, block: Block) -> Tensor:
        inputs = x.detach().numpy()
        layer = _layer(block, weight, bias, inputs.shape[1:], training=True)
        out = aligned(len(x), *layer.output_shape)
        choices = aligned(*out.shape) if block.pool > 1 else None
        spread(lambda start, stop: layer.forward(*_rows(start, stop, inputs, out, choices)), len(x))
        result = torch.from_numpy(out)
        context.layer = layer
        context.save_for_backward(x, result, None if choices is None else torch.from_numpy(choices))
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        tensors = (*context.saved_tensors, gradient.contiguous())
        x, *others = (None if tensor is None else tensor.detach().numpy() for tensor in tensors)
        x_gradient = aligned(*tensors[0].shape) if context.needs_input_grad[0] else None
        shares = {}

        def share(start: int, stop: int) -> None:
            shares[start] = context.layer.backward(*_rows(start, stop, x, *others, x_gradient))

        spread(share, len(gradient))
        weight, bias = (sum(parts) for parts in zip(*map(shares.get, sorted(shares)), strict=True))
        return *(
            None if g is None else torch.from_numpy(g) for g in (x_gradient, weight, bias)
        ), None


def _rows(start: int, stop: int, *arrays: Any) -> list[Any]:
    return [None if array is None else array[start:stop] for array in arrays]


def _layer(
    block: Block, weight: Tensor, bias: Tensor, input_shape: tuple[int, ...], training: bool
) -> Layer:
    return Layer(block, weight.detach().numpy(), bias.detach().numpy(), input_shape, training)
