"""Convolution as the plain sum, for layers with a stride, few channels or small filters."""

import numpy as np

from nanni_port.engine.backends.cpu.maps import Epilogue, Maps, apply_epilogue, maps_of, pixel
from nanni_port.engine.simd.products import ROWS, RowLayout, Rows, evenly, multiply
from nanni_port.engine.simd.vectors import address, helper, kernel, scratch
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
    spread(_weight_gradient, size, maps_of(x), sums, size, stride, address(weight_gradient))
    if x_gradient is not None:
        spread(
            _input_gradient, len(x), sums, address(transposed), size, stride, maps_of(x_gradient)
        )


@helper
def _grid(at: int, width: int, across: int, down: int) -> Rows:
    """A row of a matrix for each pixel of a grid."""
    return Rows(at, across, width, down - width * across)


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
    run = size * x.channels
    layout = RowLayout(run, 1, size if size * run <= _LONGEST_SUM else 1, line)
    bands = -(-out.height // band)
    for unit in range(start, stop):
        n, top = unit // bands, unit % bands * band
        rows = min(band, out.height - top)
        used = rows * epilogue.pool * across
        for ky in range(0, size, layout.runs):
            corner = pixel(x, n, top * epilogue.pool * stride + ky, 0)
            patches = _grid(corner, across, stride * x.channels, stride * line)
            part = evenly(weight + ky * run * filters, filters)
            multiply(used, patches, layout, part, filters, evenly(sums, filters), ky > 0)
        for y in range(rows):
            row, down = pixel(out, n, top + y, 0), across * filters
            source = sums + y * epilogue.pool * down
            apply_epilogue(source, down, filters, row, filters, out.width, filters, epilogue)


@kernel
def _weight_gradient(
    start: int, stop: int, x: Maps, gradient: Maps, size: int, stride: int, total: int
) -> None:
    """For some rows of the filters. Each weight's left row is the pixels that the weight meets."""
    filters, line, run = gradient.channels, x.width * x.channels, size * x.channels
    band, out = -(-_PIXELS // gradient.width), evenly(total + start * run * filters, filters)
    for n in range(x.images):
        for y in range(0, gradient.height, band):
            rows = min(band, gradient.height - y)
            layout = RowLayout(gradient.width, stride * x.channels, rows, stride * line)
            taps = _grid(pixel(x, n, y * stride + start, 0), run, 1, line)
            right = evenly(pixel(gradient, n, y, 0), filters)
            multiply((stop - start) * run, taps, layout, right, filters, out, True)


@kernel
def _input_gradient(
    start: int, stop: int, gradient: Maps, transposed: int, size: int, stride: int, out: Maps
) -> None:
    filters, channels, layout = (
        gradient.channels,
        out.channels,
        RowLayout(gradient.channels, 1, 1, 0),
    )
    across, band = stride * channels, -(-_PIXELS // gradient.width)
    for n in range(start, stop):
        for y in range(0, gradient.height, band):
            count = min(band, gradient.height - y) * gradient.width
            left = evenly(pixel(gradient, n, y, 0), filters)
            for tap in range(size * size):
                right = evenly(transposed + tap * filters * channels, channels)
                corner = pixel(out, n, y * stride + tap // size, tap % size)
                places = _grid(corner, gradient.width, across, across * out.width)
                multiply(count, left, layout, right, channels, places, True)
