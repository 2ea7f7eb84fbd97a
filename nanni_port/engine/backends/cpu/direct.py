"""Convolution as the plain sum, for layers with a stride, few channels or small filters."""

import numpy as np

from nanni_port.engine.backends.cpu.maps import Epilogue, Maps, apply_epilogue, maps_of, pixel
from nanni_port.engine.backends.cpu.products import ROWS, RowLayout, multiply
from nanni_port.engine.backends.cpu.vectors import address, helper, kernel, scratch
from nanni_port.engine.threads import spread

_LONGEST_SUM = 512  # longer ones go a filter row at a time, so their weights stay in the cache
_PIXELS = 16 * ROWS  # in a band of rows, at least


def convolve(
    x: np.ndarray, weight: np.ndarray, stride: int, epilogue: Epilogue, out: np.ndarray
) -> None:
    """``weight`` is size × size × channels × filters."""
    count, height, width, filters = out.shape
    band = min(height, -(-_PIXELS // (width * epilogue.pool**2)))

    def share(start: int, stop: int) -> None:
        sums = address(scratch("sums", band * width * epilogue.pool**2, filters))
        layer = address(weight), len(weight), stride
        _convolve(start, stop, band, maps_of(x), *layer, epilogue, maps_of(out), sums)

    spread(share, count * -(-height // band))


def add_gradients(
    x: np.ndarray,
    gradient: np.ndarray,
    transposed: np.ndarray,
    stride: int,
    weight_gradient: np.ndarray,
    x_gradient: np.ndarray | None,
) -> None:
    """Add to both gradients. ``transposed`` is the weight with filters before channels."""
    sums, size = maps_of(gradient), len(transposed)
    _weight_gradient(maps_of(x), sums, size, stride, address(weight_gradient))
    if x_gradient is not None:
        _input_gradient(sums, address(transposed), size, stride, maps_of(x_gradient))


@helper
def _pixel_offsets(height: int, width: int, down: int, across: int) -> np.ndarray:
    """The offset of each pixel, row after row."""
    offsets = np.empty(height * width, np.int64)
    for i in range(len(offsets)):
        offsets[i] = i // width * down + i % width * across
    return offsets


@kernel
def _convolve(
    start: int,
    stop: int,
    band: int,
    x: Maps,
    weight: int,
    size: int,
    stride: int,
    epilogue: Epilogue,
    out: Maps,
    sums: int,
) -> None:
    filters, line, across = out.channels, x.width * x.channels, out.width * epilogue.pool
    patches = _pixel_offsets(band * epilogue.pool, across, stride * line, stride * x.channels)
    places = _pixel_offsets(len(patches), 1, filters, 0)
    run = size * x.channels
    layout = RowLayout(run, 1, size if size * run <= _LONGEST_SUM else 1, line)
    bands = -(-out.height // band)
    for unit in range(start, stop):
        n, top = unit // bands, unit % bands * band
        rows = min(band, out.height - top)
        used = rows * epilogue.pool * across
        for ky in range(0, size, layout.runs):
            corner, part = (
                pixel(x, n, top * epilogue.pool * stride + ky, 0),
                weight + ky * run * filters,
            )
            multiply(
                corner, patches[:used], layout, part, filters, filters, sums, places[:used], ky > 0
            )
        for y in range(rows):
            row, down = pixel(out, n, top + y, 0), across * filters
            apply_epilogue(
                sums + y * epilogue.pool * down, down, filters, row, out.width, filters, epilogue
            )


@kernel
def _weight_gradient(x: Maps, gradient: Maps, size: int, stride: int, total: int) -> None:
    """A matrix product whose left row, for each weight, is the pixels that the weight meets."""
    filters, line = gradient.channels, x.width * x.channels
    taps = _pixel_offsets(size, size * x.channels, line, 1)
    places = _pixel_offsets(len(taps), 1, filters, 0)
    band = -(-_PIXELS // gradient.width)
    for n in range(x.images):
        for y in range(0, gradient.height, band):
            rows = min(band, gradient.height - y)
            layout = RowLayout(gradient.width, stride * x.channels, rows, stride * line)
            corner, right = pixel(x, n, y * stride, 0), pixel(gradient, n, y, 0)
            multiply(corner, taps, layout, right, filters, filters, total, places, True)


@kernel
def _input_gradient(gradient: Maps, transposed: int, size: int, stride: int, out: Maps) -> None:
    filters, channels = gradient.channels, out.channels
    pixels = _pixel_offsets(gradient.height * gradient.width, 1, filters, 0)
    places = _pixel_offsets(
        gradient.height, gradient.width, stride * out.width * channels, stride * channels
    )
    for n in range(out.images):
        for tap in range(size * size):
            left, right = pixel(gradient, n, 0, 0), transposed + tap * filters * channels
            corner = pixel(out, n, tap // size, tap % size)
            multiply(
                left,
                pixels,
                RowLayout(filters, 1, 1, 0),
                right,
                channels,
                channels,
                corner,
                places,
                True,
            )
