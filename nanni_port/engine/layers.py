"""The one description of a twin network, from which every way of running it is derived.

A network is a line of words, such as ``"conv10x64 relu pool conv7x128/4 leaky"``:

==================  ================================================================
``conv7x128``       128 filters of 7×7, no padding; ``/4`` adds a stride of 4
``conv7x64*2``      2 groups of 64 filters each
``pool``            2×2 maximum, stride 2; an odd row or column is dropped
``relu``, ``leaky`` slope 0 or 0.01 below zero
``dropout``         half of the input pixels, in training; only as the first word
==================  ================================================================
"""

import re
from dataclasses import dataclass, replace

from nanni_port.errors import InputError

SLOPES = {"relu": 0.0, "leaky": 0.01}
DROPOUT = 0.5
_CONVOLUTION = re.compile(r"conv([1-9]\d*)x([1-9]\d*)(?:\*([1-9]\d*))?(?:/([1-9]\d*))?")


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


def parse(layers: str) -> list[Block]:
    """The blocks of a description.

    >>> parse("conv7x128/4 pool relu pool")
    [Block(size=7, filters=128, groups=1, stride=4, pool=4, slope=0.0)]
    """
    blocks: list[Block] = []
    for word in layers.removeprefix("dropout").split():
        if match := _CONVOLUTION.fullmatch(word):
            size, filters, groups, stride = map(int, match.groups(default="1"))
            blocks.append(Block(size, filters * groups, groups, stride))
        elif blocks and word == "pool":
            blocks[-1] = replace(blocks[-1], pool=blocks[-1].pool * 2)
        elif blocks and word in SLOPES:
            blocks[-1] = replace(blocks[-1], slope=blocks[-1].slope * SLOPES[word])
        else:
            raise InputError(f"The layer {word!r} is unknown or out of place in {layers!r}.")
    return blocks


def shapes(blocks: list[Block], input_shape: tuple[int, ...]) -> list[tuple[int, int, int]]:
    """(channels, height, width) of the input, and after each block."""
    channels, height, width = input_shape
    result = [(channels, height, width)]
    for block in blocks:
        height, width = block.pooled(height), block.pooled(width)
        if min(height, width) < 1:
            raise InputError(
                f"Images of {input_shape[1]}×{input_shape[2]} are too small for this network."
            )
        result.append((block.filters, height, width))
    return result


def receptive_field(blocks: list[Block], height: int, width: int) -> tuple[int, int]:
    """The size of the top left part of an image that the last block's maps depend on.

    ``height`` and ``width`` are those of the maps. Pools and strides drop the rest of the image.

    >>> receptive_field(parse("conv7x128/4 pool conv3x64 pool"), 3, 3)
    (67, 67)
    """
    for block in reversed(blocks):
        height, width = block.needed(height), block.needed(width)
    return height, width
