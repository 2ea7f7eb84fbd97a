"""Each layer of a chain as a torch module. Maps are N×C×H×W, and vectors N×C×1×1."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nanni_port.engine.chain import FILLS, Layer, Shape


def module_for(layer: Layer, shape: Shape) -> nn.Module:
    """For inputs of this ``shape``. Weights start uninitialised."""
    match layer.kind:
        case "normalise":
            return Normalise(shape)
        case "batchnorm":
            return BatchNorm(shape[0], layer.number)
        case "dropout":
            return nn.Dropout(layer.number)
    return Operation(layer, shape)


def learnables_for(layer: Layer, shape: Shape) -> nn.ParameterList:
    """The weight and bias of ``conv`` or ``fc``, laid out as `Twin` describes."""
    inputs = [math.prod(shape)] if layer.kind == "fc" else [*layer.size, shape[0] // layer.groups]
    outputs = layer.filters * layer.groups
    return nn.ParameterList([torch.empty(*inputs, outputs), torch.empty(outputs)])


def flatten(x: Tensor) -> Tensor:
    """(n, channels, height, width) to (n, inputs), the row changing fastest as in MATLAB."""
    return x.transpose(2, 3).flatten(1)


class Normalise(nn.Module):
    """(x − shift) / scale, with both given for every pixel."""

    shift: Tensor
    scale: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.register_buffer("shift", torch.zeros(shape))
        self.register_buffer("scale", torch.ones(shape))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.shift) / self.scale


class BatchNorm(nn.BatchNorm2d):
    """torch's, but it lists its offset before its scale, as MATLAB does."""

    def __init__(self, channels: int, epsilon: float) -> None:
        super().__init__(channels, epsilon)
        self._parameters["weight"] = self._parameters.pop("weight")


class Operation(nn.Module):
    """Any layer that acts alike in training and in prediction."""

    def __init__(self, layer: Layer, shape: Shape) -> None:
        super().__init__()
        self.layer, self.padding = layer, layer.padding_for(shape)
        if layer.kind in ("conv", "fc"):
            self.learnables = learnables_for(layer, shape)

    def forward(self, x: Tensor) -> Tensor:
        layer = self.layer
        match layer.kind:
            case "conv":
                return self._convolved(x)
            case "fc":
                weight, bias = self.learnables
                return torch.addmm(bias, flatten(x), weight)[..., None, None]
            case "flatten":
                return flatten(x)[..., None, None]
            case "pool":
                return functional.max_pool2d(self._padded(x, -math.inf), layer.size, layer.stride)
            case "avgpool":
                mean = self._averaged(x)
                return mean / self._averaged(torch.ones_like(x[:1, :1])) if layer.fill else mean
            case "globalpool":
                return functional.adaptive_max_pool2d(x, 1)
            case "globalavgpool":
                return x.mean((2, 3), keepdim=True)
            case "leaky":
                return functional.leaky_relu(x, layer.number)
            case "softmax":
                return x.softmax(1)
        return getattr(torch, layer.kind)(x)  # relu, tanh or sigmoid

    def _convolved(self, x: Tensor) -> Tensor:
        layer, (weight, bias), (top, bottom, left, right) = (
            self.layer,
            self.learnables,
            self.padding,
        )
        if layer.fill or (top, left) != (bottom, right):  # otherwise torch pads with no copy
            x, top, left = self._padded(x, layer.fill), 0, 0
        filters = weight.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
        steps = layer.stride, (top, left), layer.dilation
        return functional.conv2d(x, filters, bias, *steps, layer.groups)

    def _averaged(self, x: Tensor) -> Tensor:
        return functional.avg_pool2d(self._padded(x, 0), self.layer.size, self.layer.stride)

    def _padded(self, x: Tensor, fill: str | float) -> Tensor:
        down, across = self.padding[:2], self.padding[2:]
        if not isinstance(fill, str):
            return functional.pad(x, across + down, value=fill) if any(self.padding) else x
        rows, columns = (
            np.pad(np.arange(side), ends, FILLS["conv"][fill])  # type: ignore[call-overload]
            for side, ends in zip(x.shape[2:], (down, across), strict=True)
        )
        return x[:, :, rows][..., columns]
