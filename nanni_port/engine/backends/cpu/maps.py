"""Batches of feature maps, and what follows each convolution: pool, bias and activation."""

from typing import Any, NamedTuple

import numpy as np

from nanni_port.engine.simd.vectors import (
    LANES,
    LINE,
    address,
    helper,
    if_above,
    inlined,
    kernel,
    load,
    splat,
    store,
)


class Maps(NamedTuple):
    """The address and shape of an N×H×W×C array."""

    at: int
    images: int
    height: int
    width: int
    channels: int


class Epilogue(NamedTuple):
    """The pool, bias (an address) and activation that follow a convolution.

    ``choices`` is the offset from each output to where its pool's argmax is stored, or 0 if the
    argmax is not wanted.
    """

    pool: int
    bias: int
    slope: float
    choices: int


def maps_of(array: np.ndarray) -> Maps:
    return Maps(address(array), *array.shape)


def channels_last(images: np.ndarray, out: np.ndarray) -> None:
    """Copy N×C×H×W images of any type."""
    for channel in range(images.shape[1]):  # NumPy copies short rows of channels slowly
        out[..., channel] = images[:, channel]


@helper
def pixel(maps: Maps, image: int, y: int, x: int) -> int:
    return maps.at + ((image * maps.height + y) * maps.width + x) * maps.channels


@helper
def apply_epilogue(
    sums: int,
    down: int,
    across: int,
    out: int,
    step: int,
    width: int,
    channels: int,
    epilogue: Epilogue,
) -> None:
    """``width`` outputs, ``step`` apart, from sums that lie ``down`` and ``across`` apart."""
    # With the usual pools as constants, the compiler unrolls the loops over them.
    if epilogue.pool == 1:
        _pooled(1, sums, down, across, out, step, width, channels, epilogue)
    elif epilogue.pool == 2:
        _pooled(2, sums, down, across, out, step, width, channels, epilogue)
    elif epilogue.pool == 4:
        _pooled(4, sums, down, across, out, step, width, channels, epilogue)
    else:
        _pooled(epilogue.pool, sums, down, across, out, step, width, channels, epilogue)


@inlined
def _pooled(
    pool: int,
    sums: int,
    down: int,
    across: int,
    out: int,
    step: int,
    width: int,
    channels: int,
    epilogue: Epilogue,
) -> None:
    zero, slope = splat(0), splat(epilogue.slope)
    for x in range(width):
        for c in range(0, channels, LANES):
            corner, place = sums + x * pool * across + c, out + x * step + c
            best, choice = load(corner), zero
            for i in range(pool):
                for j in range(pool):
                    value = load(corner + i * down + j * across)
                    choice = if_above(value, best, splat(i * pool + j), choice)
                    best = if_above(value, best, value, best)
            if epilogue.choices:
                store(place + epilogue.choices, choice)
            best = best + load(epilogue.bias + c)
            store(place, if_above(best, zero, best, best * slope))


@helper
def sums_gradient(gradient: int, out: int, epilogue: Epilogue, bias_gradient: int) -> Any:
    """The gradient of one vector of pooled sums, which is also added to ``bias_gradient``."""
    g = load(gradient)
    g = if_above(load(out), splat(0), g, g * splat(epilogue.slope))
    store(bias_gradient, load(bias_gradient) + g)
    return g


@kernel
def epilogue_gradient(
    start: int, stop: int, gradient: Maps, out: Maps, epilogue: Epilogue, sums: Maps, bias: int
) -> None:
    """Backpropagate some lines of channels through `apply_epilogue`, into ``sums`` and ``bias``."""
    zero, half = splat(0), splat(0.5)
    for n in range(out.images):
        for y in range(out.height):
            for x in range(out.width):
                for c in range(start * LINE, stop * LINE, LANES):
                    place = pixel(out, n, y, x) + c
                    g = sums_gradient(pixel(gradient, n, y, x) + c, place, epilogue, bias + c)
                    choice = load(place + epilogue.choices) if epilogue.choices else zero
                    for i in range(epilogue.pool):
                        for j in range(epilogue.pool):
                            gap = choice - splat(i * epilogue.pool + j)
                            at = pixel(sums, n, y * epilogue.pool + i, x * epilogue.pool + j) + c
                            store(at, if_above(half, gap * gap, g, zero))
