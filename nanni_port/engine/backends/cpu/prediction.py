"""A whole twin on the CPU kernels, in prediction."""

import math
from itertools import accumulate
from typing import Any

import numpy as np

from nanni_port.engine.backends.cpu.layer import Layers, layers_of
from nanni_port.engine.backends.cpu.maps import channels_last
from nanni_port.engine.simd.matrices import product
from nanni_port.engine.simd.vectors import scratch
from nanni_port.engine.threads import spread

_MOST_FLOATS = 1 << 23  # in the input that one layer takes at a time


def predict(twin: Any, images: np.ndarray) -> np.ndarray:
    """The outputs for N×C×H×W images of any type.

    Each thread takes its share of the images through all the blocks, in buffers that it reuses.
    Each layer takes its own number of images at a time: one early on, more as the maps shrink.
    """
    layers = layers_of(twin, images, training=False)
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

    spread(share, len(images))
    weight, bias = (tensor.detach().numpy() for tensor in twin.dense)
    return product(flat.reshape(len(images), -1), weight) + bias


def _run(layers: Layers, groups: list[int], pixels: np.ndarray, out: np.ndarray) -> None:
    """Run the last layer group by group, computing each group's input from the layers before."""
    if not layers:
        channels_last(pixels, out)
        return
    layer, group = layers[-1], groups[-1]
    for start in range(0, len(pixels), group):
        some = pixels[start : start + group]
        x = scratch(f"input {len(layers)}", len(some), *layer.input_shape)
        _run(layers[:-1], groups[:-1], some, x)
        layer.forward(x, out[start : start + group])
