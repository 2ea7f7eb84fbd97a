"""Convolution as one small matrix product for each frequency of a batch of tiles.

- A real filter's spectrum at −f is the conjugate of that at f. So the tiles' points at −f are
  conjugated and share the product at f.
- A complex product takes three real ones: ac, bd and (a + b)(c + d).
- The filters' spectra would be far larger than any cache, so they are never stored: each is made
  from the filters when its frequency comes up. There is nothing to set up, and nothing to go stale.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from nanni_port.engine.backends.cpu.maps import Epilogue, maps_of
from nanni_port.engine.backends.cpu.tiles import (
    Spectra,
    Tiling,
    add_from_spectra,
    from_channel,
    from_spectra,
    point,
    spectra_buffer,
    to_spectra,
)
from nanni_port.engine.simd.products import (
    NOTHING,
    PANEL,
    Ahead,
    RowLayout,
    clear,
    evenly,
    multiply,
    panel_of,
)
from nanni_port.engine.simd.vectors import (
    LANES,
    LINE,
    address,
    helper,
    kernel,
    load,
    multiply_add,
    scratch,
    splat,
    store,
)
from nanni_port.engine.threads import spread

PAIRS = 36  # of tiles in a batch: enough to pay for the filters' spectra, few enough for the cache


class Filters(NamedTuple):
    at: int
    size: int
    channels: int
    filters: int


def convolve(
    x: np.ndarray, weight: np.ndarray, tiles: Tiling, epilogue: Epilogue, out: np.ndarray
) -> None:
    """``weight`` is side × side × channels × filters."""
    w, size = Filters(address(weight), *weight.shape[1:]), tiles.size
    for first, pairs in _batches(tiles.pairs(len(x))):
        spectra = spectra_buffer("spectra", pairs, size, max(w.channels, w.filters))
        spread(to_spectra, pairs, first, maps_of(x), tiles, size, spectra)
        spread(_filter_share, size // 2 + 1, spectra, pairs, w, _twiddles(size, 1))
        spread(from_spectra, pairs, first, spectra, tiles, epilogue, maps_of(out))


def add_gradients(
    x: np.ndarray,
    gradient: np.ndarray,
    transposed: np.ndarray,
    tiles: Tiling,
    weight_gradient: np.ndarray,
    x_gradient: np.ndarray | None,
) -> None:
    """Add to both gradients, from that of the sums, which is transformed once for the two.

    ``transposed`` is the weight with filters before channels.
    """
    total, size = Filters(address(weight_gradient), *weight_gradient.shape[1:]), tiles.size
    w, lines = Filters(address(transposed), *transposed.shape[1:]), total.channels // LINE
    for first, pairs in _batches(tiles.pairs(len(x))):
        inputs = spectra_buffer("input spectra", pairs, size, total.channels)
        outputs = spectra_buffer("spectra", pairs, size, max(w.channels, w.filters))
        spread(to_spectra, pairs, first, maps_of(x), tiles, size, inputs)
        spread(to_spectra, pairs, first, maps_of(gradient), tiles, tiles.step, outputs)
        spread(_correlate_share, lines, inputs, outputs, pairs, total)
        if x_gradient is not None:
            spread(_filter_share, size // 2 + 1, outputs, pairs, w, _twiddles(size, -1))
            spread(add_from_spectra, lines, first, pairs, outputs, tiles, maps_of(x_gradient))


def _batches(pairs: int) -> list[tuple[int, int]]:
    """The first pair and the number of pairs of each batch: even, and in whole blocks of rows."""
    each = 3 * math.ceil(pairs / max(1, round(pairs / PAIRS)) / 3)
    return [(first, min(each, pairs - first)) for first in range(0, pairs, each)]


@cache
def _twiddles(size: int, sign: int) -> np.ndarray:
    """The cosine and sine for each frequency and position, over ``size``: the inverse's scale.

    A ``sign`` of −1 conjugates the filters' spectra, which flips the filters.
    """
    angles = sign * 2 * np.pi / size * (np.outer(range(size), range(size)) % size)
    exact = np.stack([np.cos(angles), np.sin(angles)], -1).round(12) + 0.0  # whatever the library
    return (exact / size).astype(np.float32)


def _work_buffers(w: Filters, pairs: int) -> tuple[int, ...]:
    widest = max(w.channels, w.filters) + LINE
    return (
        address(scratch("half spectrum", 2 * w.size, w.channels, w.filters)),
        address(scratch("gathered", 6, 2 * pairs, widest)),
        address(scratch("matrices", 6, w.channels, PANEL)),
        address(scratch("products", 3, 2 * pairs, PANEL)),
    )


def _filter_share(
    start: int, stop: int, spectra: Spectra, pairs: int, w: Filters, twiddles: np.ndarray
) -> None:
    _filter(start, stop, spectra, pairs, w, twiddles, *_work_buffers(w, pairs))


def _correlate_share(
    start: int, stop: int, inputs: Spectra, outputs: Spectra, pairs: int, w: Filters
) -> None:
    own = w._replace(at=w.at + start * LINE * w.filters, channels=(stop - start) * LINE)
    layer = own, w.channels * w.filters, _twiddles(inputs.size, 1)
    _correlate(start * LINE, inputs, outputs, pairs, *layer, *_work_buffers(own, pairs)[:3])


@kernel
def _filter(
    start: int,
    stop: int,
    spectra: Spectra,
    pairs: int,
    w: Filters,
    twiddles: np.ndarray,
    half: int,
    gathered: int,
    matrices: int,
    products: int,
) -> None:
    """Replace rows ±start to ±stop of the tiles' spectra by those of the filtered tiles."""
    size, rows, line, width = spectra.size, 2 * pairs, w.channels + LINE, panel_of(w.filters)
    layout, matrix = RowLayout(w.channels, 1, 1, 0), w.channels * width
    for u in range(start, stop):
        _transform_columns(w, twiddles[u], half)
        for v in range(size // 2 + 1):
            # (u, v) and (u, −v) are made together, unless one is the other or its mirror.
            signs = 2 if 2 * u % size and 2 * v % size else 1
            for s in range(signs):
                into = gathered + 3 * s * rows * line
                _gather(spectra, pairs, u, size - v if s else v, w.channels, 1.0, into)
            for panel in range(0, w.filters, width):
                _transform_rows(
                    half + 2 * w.size * w.channels * panel, w.size, twiddles[v], matrices, matrix
                )
                is_last = panel + width == w.filters
                for s in range(signs):
                    for j in range(3):
                        left = evenly(gathered + (3 * s + j) * rows * line, line)
                        right = evenly(matrices + (3 * s + j) * matrix, width)
                        out, ahead = evenly(products + j * rows * width, width), NOTHING
                        if is_last and j < 2:
                            ahead = _points(spectra, pairs, j, u, size - v - 1 if s else v + 1)
                        multiply(rows, left, layout, right, width, out, False, ahead)
                    _scatter(products, spectra, pairs, u, size - v if s else v, panel, width)


@helper
def _points(spectra: Spectra, pairs: int, mirrored: int, u: int, v: int) -> Ahead:
    """Where every pair's point at (u, v), or at (−u, −v), lies."""
    at = _point_and_sign(spectra, mirrored, u, v)[0]
    return Ahead(at, 2 * spectra.channels, pairs, spectra.pair)


@helper
def _transform_columns(w: Filters, twiddles: np.ndarray, half: int) -> None:
    """Transform the filters along one axis, into the order that `_transform_rows` reads."""
    tap = w.channels * w.filters
    for channel in range(w.channels):
        for kx in range(w.size):
            for c in range(0, w.filters, LANES):
                re = im = splat(0)
                for ky in range(w.size):
                    weight = load(w.at + (ky * w.size + kx) * tap + channel * w.filters + c)
                    re = multiply_add(weight, splat(twiddles[ky, 0]), re)
                    im = multiply_add(weight, splat(twiddles[ky, 1]), im)
                at = half + _in_half(w, channel, c, kx)
                store(at, re)
                store(at + LANES, im)


@helper
def _in_half(w: Filters, channel: int, c: int, kx: int) -> int:
    """Half a spectrum runs over panels, channels, a panel's vectors, columns, then re and im."""
    width = panel_of(w.filters)
    within = c & (width - 1)
    vector = (c - within) * w.channels + channel * width + within
    return 2 * (vector * w.size + kx * LANES)


@helper
def _transform_rows(half: int, size: int, twiddles: np.ndarray, out: int, matrix: int) -> None:
    """Finish the transform at v and −v: for each, the real part, the imaginary and their sum."""
    for at in range(out, out + matrix, LANES):
        re_cos = re_sin = im_cos = im_sin = splat(0)
        for kx in range(size):
            re, im, cos, sin = (
                load(half),
                load(half + LANES),
                splat(twiddles[kx, 0]),
                splat(twiddles[kx, 1]),
            )
            re_cos, re_sin = multiply_add(re, cos, re_cos), multiply_add(re, sin, re_sin)
            im_cos, im_sin = multiply_add(im, cos, im_cos), multiply_add(im, sin, im_sin)
            half += 2 * LANES
        _store_three(at, matrix, re_cos - im_sin, im_cos + re_sin)
        _store_three(at + 3 * matrix, matrix, re_cos + im_sin, im_cos - re_sin)


@helper
def _store_three(at: int, apart: int, re: Any, im: Any) -> None:
    store(at, re)
    store(at + apart, im)
    store(at + 2 * apart, re + im)


@helper
def _load_product(at: int, apart: int) -> tuple[Any, Any]:
    """The real and imaginary parts that three real products stand for."""
    ac, bd = load(at), load(at + apart)
    return ac - bd, load(at + 2 * apart) - ac - bd


@helper
def _point_and_sign(spectra: Spectra, row: int, u: int, v: int) -> tuple[int, float]:
    """Each pair gives two rows: its point at (u, v), and the conjugate of that at (−u, −v)."""
    if row % 2:
        return point(
            spectra, row // 2, spectra.size - u if u else 0, spectra.size - v if v else 0
        ), -1.0
    return point(spectra, row // 2, u, v), 1.0


@helper
def _gather(
    spectra: Spectra, pairs: int, u: int, v: int, channels: int, sign: float, out: int
) -> None:
    line = channels + LINE
    for row in range(2 * pairs):
        at, side = _point_and_sign(spectra, row, u, v)
        for c in range(0, channels, LANES):
            im = load(at + spectra.channels + c) * splat(sign * side)
            _store_three(out + row * line + c, 2 * pairs * line, load(at + c), im)


@helper
def _scatter(
    products: int, spectra: Spectra, pairs: int, u: int, v: int, panel: int, width: int
) -> None:
    for row in range(2 * pairs):
        at, side = _point_and_sign(spectra, row, u, v)
        for c in range(0, width, LANES):
            re, im = _load_product(products + row * width + c, 2 * pairs * width)
            store(at + panel + c, re)
            store(at + spectra.channels + panel + c, im * splat(side))


@kernel
def _correlate(
    channel: int,
    whole: Spectra,
    outputs: Spectra,
    pairs: int,
    w: Filters,
    tap: int,
    twiddles: np.ndarray,
    half: int,
    gathered: int,
    matrices: int,
) -> None:
    """Add to ``w`` the first few points of the inverse transform of Σ input · conj(output).

    ``w`` has the weights of some channels from ``channel`` on. Its taps lie ``tap`` apart.
    """
    inputs, width = from_channel(whole, channel), panel_of(w.filters)
    size, rows, matrix = inputs.size, 2 * pairs, w.channels * width
    in_line, line = w.channels + LINE, w.filters + LINE
    layout, conjugates = RowLayout(rows, in_line, 1, 0), gathered + 3 * rows * in_line
    for u in range(size // 2 + 1):
        clear(half, 2 * w.size * w.channels * w.filters)
        for v in range(size if 2 * u % size else size // 2 + 1):
            _gather(inputs, pairs, u, v, w.channels, 1.0, gathered)
            _gather(outputs, pairs, u, v, w.filters, -1.0, conjugates)
            share = 1.0 if 2 * u % size or 2 * v % size else 0.5  # its own mirror counts twice
            for panel in range(0, w.filters, width):
                for j in range(3):
                    left = evenly(gathered + j * rows * in_line, 1)
                    right = evenly(conjugates + j * rows * line + panel, line)
                    out, ahead = evenly(matrices + j * matrix, width), NOTHING
                    if j < 2 and panel == 0:
                        ahead = _points(outputs, pairs, j, u, v + 1)
                    elif j < 2 and panel == width:
                        ahead = _points(whole, pairs, j, u, v + 1)
                    multiply(w.channels, left, layout, right, width, out, False, ahead)
                into = half + 2 * w.size * w.channels * panel
                _invert_rows(matrices, matrix, share, twiddles[v], w.size, into)
        _invert_columns(half, twiddles[u], w, tap)


@helper
def _invert_rows(
    products: int, matrix: int, share: float, twiddles: np.ndarray, size: int, half: int
) -> None:
    for at in range(products, products + matrix, LANES):
        re, im = _load_product(at, matrix)
        re, im = re * splat(share), im * splat(share)
        for kx in range(size):
            cos, sin = splat(twiddles[kx, 0]), splat(twiddles[kx, 1])
            store(half, multiply_add(re, cos, load(half)) - im * sin)
            store(half + LANES, multiply_add(im, cos, multiply_add(re, sin, load(half + LANES))))
            half += 2 * LANES


@helper
def _invert_columns(half: int, twiddles: np.ndarray, w: Filters, tap: int) -> None:
    for channel in range(w.channels):
        for kx in range(w.size):
            for c in range(0, w.filters, LANES):
                place = half + _in_half(w, channel, c, kx)
                re, im = load(place), load(place + LANES)
                for ky in range(w.size):
                    at = w.at + (ky * w.size + kx) * tap + channel * w.filters + c
                    total = multiply_add(re, splat(twiddles[ky, 0]), load(at))
                    store(at, total - im * splat(twiddles[ky, 1]))
