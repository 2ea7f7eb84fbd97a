"""The layers that the tuned kernels run, as blocks: those of the toolbox's networks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from nanni_port.engine.chain import Layer, Shape


@dataclass(frozen=True)
class Block:
    """A convolution with the pools and activations that follow it.

    These never decrease, so they commute with each other and with the bias. Pooling goes first,
    which leaves the rest a quarter of the work.
    """

    size: int
    filters: int  # of all groups together
    groups: int = 1
    stride: int = 1
    pool: int = 1  # the side of all its pools together
    slope: float = 1.0  # below zero; 1 means no activation

    def convolved(self, side: int) -> int:
        """The height or width after the convolution."""
        return (side - self.size) // self.stride + 1

    def pooled(self, side: int) -> int:
        """The height or width after the whole block."""
        return self.convolved(side) // self.pool

    def needed(self, side: int) -> int:
        """The least height or width that `pooled` turns into ``side``."""
        return (side * self.pool - 1) * self.stride + self.size


class Tuned(Protocol):
    """What a backend sees of a `Twin`, which describes these."""

    blocks: list[Block]
    shapes: list[Shape]
    used_shape: Shape
    convolutions: Any
    dense: Any
    precision: str


def blocks_of(chain: Sequence[Layer]) -> list[Block]:
    """The blocks of these layers. There are none if any layer fits no block.

    >>> from nanni_port.engine.chain import parse
    >>> blocks_of(parse("conv7x128/4 pool relu pool"))
    [Block(size=7, filters=128, groups=1, stride=4, pool=4, slope=0.0)]
    """
    blocks: list[Block] = []
    for layer in chain:
        size, stride, filters, groups = layer.size[0], layer.stride[0], layer.filters, layer.groups
        if layer == Layer("conv", filters, groups, (size, size), (stride, stride)):
            blocks.append(Block(size, filters * groups, groups, stride))
        elif blocks and str(layer) == "pool":
            blocks[-1] = replace(blocks[-1], pool=blocks[-1].pool * 2)
        elif blocks and layer.kind in ("relu", "leaky") and 0 <= layer.number < 1:
            blocks[-1] = replace(blocks[-1], slope=blocks[-1].slope * layer.number)
        elif layer.kind != "flatten" or layer is not chain[-1]:
            return []
    return blocks


def receptive_field(blocks: list[Block], height: int, width: int) -> tuple[int, int]:
    """The size of the top left part of an image that the last block's maps depend on.

    ``height`` and ``width`` are those of the maps. Pools and strides drop the rest of the image.

    >>> receptive_field([Block(7, 128, stride=4, pool=2), Block(3, 64, pool=2)], 3, 3)
    (67, 67)
    """
    for block in reversed(blocks):
        height, width = block.needed(height), block.needed(width)
    return height, width
