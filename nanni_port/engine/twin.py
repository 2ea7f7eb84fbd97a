"""A twin network: convolution blocks, then one fully connected layer."""

import math
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from nanni_port.engine.backends import backend_for
from nanni_port.engine.backends.torch import flatten
from nanni_port.engine.layers import DROPOUT, parse, receptive_field, shapes
from nanni_port.engine.network import Network, Predictor
from nanni_port.errors import InputError

__all__ = ["Twin", "flatten"]


class Twin(Network):
    """Maps images (n, channels, height, width) to (n, features), before any sigmoid.

    Parameters
    ----------
    layers : str
        A description in the words of `nanni_port.engine.layers`.
    input_shape : (channels, height, width)
    features : int

    Attributes
    ----------
    convolutions : list of (filters, bias)
        Filters are (size, size, channels of a group, filters). All weights start uninitialised.
    dense : (weight, bias)
        The weight is (inputs, features), with the inputs ordered by channel, column, then row.
    shapes : list of (channels, height, width)
        Of the input, and after each block.
    used_shape : (channels, height, width)
        Of the top left part of the input. No other pixel reaches the output.
    spare_memory : list of arrays
        What the CPU kernels reuse from batch to batch. Leaving training mode frees it.
    """

    learning_rate = 1.5e-4  # it has no batch norm, and huge matrices

    def __init__(self, layers: str, input_shape: tuple[int, ...], features: int) -> None:
        super().__init__(input_shape, features)
        self.layers = layers
        self.blocks = parse(layers)
        self.shapes = shapes(self.blocks, self.input_shape)
        height, width = receptive_field(self.blocks, *self.shapes[-1][1:])
        self.used_shape = self.input_shape[0], height, width
        self._used = ..., slice(height), slice(width)
        self.dropout = DROPOUT if layers.startswith("dropout") else 0.0  # the trainer applies it
        self.convolutions: Any = nn.ModuleList(
            _learnables(block.size, block.size, channels // block.groups, block.filters)
            for block, (channels, _, _) in zip(self.blocks, self.shapes, strict=False)
        )
        self.dense = _learnables(math.prod(self.shapes[-1]), features)
        self.spare_memory: list[np.ndarray] = []

    def train(self, mode: bool = True) -> Self:
        if not mode:
            self.spare_memory.clear()
        return super().train(mode)

    def forward(self, images: Tensor) -> Tensor:
        if tuple(images.shape[1:]) != self.input_shape:
            raise InputError(
                f"The network takes {self.input_shape}, not {tuple(images.shape[1:])}."
            )
        return backend_for(self.dense[0]).forward(self, images[self._used])

    def predictor(self) -> Predictor | None:
        predict = backend_for(self.dense[0]).predictor(self)
        return predict and (lambda images: predict(images[self._used]))

    @property
    def multiply_adds(self) -> int:
        """For one image, if every convolution is summed directly."""
        return self.dense[0].numel() + sum(
            weight.numel() * block.convolved(height) * block.convolved(width)
            for block, (weight, _), (_, height, width) in zip(
                self.blocks, self.convolutions, self.shapes, strict=False
            )
        )

    @property
    def activations(self) -> int:
        """About how many numbers an image takes up between a forward and a backward pass."""
        return backend_for(self.dense[0]).activations(self)

    @property
    def is_portable(self) -> bool:
        return backend_for(self.dense[0]).is_portable(self)


def _learnables(*weight_shape: int) -> nn.ParameterList:
    return nn.ParameterList([torch.empty(weight_shape), torch.empty(weight_shape[-1])])
