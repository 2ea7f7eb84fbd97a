"""A chain of layers as a network. The tuned kernels run the part that is shaped like NN1 to NN8."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from torch import Tensor, nn

from nanni_port.engine.backends import backend_for
from nanni_port.engine.chain import DROPOUT, Layer, parse, shapes_along, spelled
from nanni_port.engine.devices import channels_last
from nanni_port.engine.layers import blocks_of, receptive_field
from nanni_port.engine.network import Network, Predictor
from nanni_port.engine.operations import flatten, learnables_for, module_for
from nanni_port.errors import InputError


class Twin(Network):
    """Maps images (n, channels, height, width) to (n, features), before any sigmoid.

    If all its layers up to the first ``fc`` make blocks, a backend runs those. Any normalisation
    and dropout at the start, and all other layers, are torch modules.

    Parameters
    ----------
    layers : str or list of Layer
        See `nanni_port.engine.chain`.
    input_shape : (channels, height, width)
    features : int, optional
        Adds a last, fully connected layer of this size.

    Attributes
    ----------
    chain : list of Layer
    sizes : list of (channels, height, width)
        Of the input, and after each layer.
    blocks : list of Block
        Empty if no backend runs any layer.
    convolutions : list of (filters, bias)
        Of each block. Filters are (height, width, channels of a group, filters). All weights start
        uninitialised.
    dense : (weight, bias)
        Of the layer after the blocks. The weight is (inputs, features), with the inputs ordered by
        channel, column, then row.
    shapes : list of (channels, height, width)
        Of the input, and after each block.
    used_shape : (channels, height, width)
        Of the top left part of the input. No other pixel reaches the output.
    before, after : Sequential
        The other layers.
    spare_memory : list of arrays
        What the CPU kernels reuse from batch to batch. Leaving training mode frees it.
    """

    def __init__(
        self, layers: str | Sequence[Layer], input_shape: tuple[int, ...], features: int = 0
    ) -> None:
        chain = parse(layers) if isinstance(layers, str) else list(layers)
        if features:
            chain.append(Layer("fc", features))
        sizes = shapes_along(chain, input_shape)
        super().__init__(input_shape, math.prod(sizes[-1]))
        self.chain, self.sizes = chain, sizes
        kinds = [layer.kind for layer in chain]
        if "batchnorm" not in kinds:
            self.learning_rate = 1.5e-4  # its matrices may be huge

        start = next((i for i, k in enumerate(kinds) if k not in ("normalise", "dropout")), 0)
        stop = kinds.index("fc") + 1 if "fc" in kinds else 1
        self.blocks = blocks_of(chain[start : stop - 1])
        if not self.blocks:
            start = stop = 0
        elif spelled(chain[:start]) == "dropout":
            self.dropout = DROPOUT  # the trainer applies it
        first = 1 if self.dropout else 0
        tuned = [i for i in range(start, stop) if kinds[i] == "conv"]

        self.before = nn.Sequential(*map(module_for, chain[first:start], sizes))
        self.convolutions: Any = nn.ModuleList(learnables_for(chain[i], sizes[i]) for i in tuned)
        self.dense: Any = learnables_for(chain[stop - 1], sizes[stop - 1]) if tuned else None
        self.after = nn.Sequential(*map(module_for, chain[stop:], sizes[stop:]))
        self._sizes_in_torch = sizes[first:start] + sizes[stop + 1 :]

        self.shapes = [sizes[0]]
        for block in self.blocks:
            _, height, width = self.shapes[-1]
            self.shapes.append((block.filters, block.pooled(height), block.pooled(width)))
        height, width = receptive_field(self.blocks, *self.shapes[-1][1:])
        self.used_shape = self.input_shape[0], height, width
        self._used = ..., slice(height), slice(width)
        self.spare_memory: list[np.ndarray] = []

    @property
    def layers(self) -> str:
        """Its words, but for a last ``fc``."""
        return spelled(self.chain[:-1] if self.chain[-1].kind == "fc" else self.chain)

    def train(self, mode: bool = True) -> Self:
        if not mode:
            self.spare_memory.clear()
        return super().train(mode)

    def forward(self, images: Tensor) -> Tensor:
        if tuple(images.shape[1:]) != self.input_shape:
            raise InputError(
                f"The network takes {self.input_shape}, not {tuple(images.shape[1:])}."
            )
        if not self.blocks:
            return flatten(self.after(channels_last(images)))
        return self._finished(self._backend.forward(self, self.before(images)[self._used]))

    def predictor(self) -> Predictor | None:
        if not self.blocks or self.before or not (predict := self._backend.predictor(self)):
            return None
        self.after.eval()
        return lambda images: self._finished(predict(images[self._used])).detach()

    def _finished(self, x: Tensor) -> Tensor:
        return flatten(self.after(x[..., None, None])) if self.after else x

    @property
    def _backend(self) -> Any:
        return backend_for(self.dense[0])

    @property
    def multiply_adds(self) -> int:
        """For one image, if every convolution is summed directly."""
        return sum(
            math.prod(after) * math.prod(layer.size) * before[0] // layer.groups
            if layer.kind == "conv"
            else layer.filters * math.prod(before)
            for layer, before, after in zip(self.chain, self.sizes, self.sizes[1:], strict=False)
        )

    @property
    def activations(self) -> int:
        """About how many numbers an image takes up between a forward and a backward pass."""
        in_torch = 2 * sum(map(math.prod, self._sizes_in_torch))
        return in_torch + (self._backend.activations(self) if self.blocks else 0)

    @property
    def is_portable(self) -> bool:
        return bool(self.blocks) and not self._sizes_in_torch and self._backend.is_portable(self)
