"""Convolution of an image's few colour planes, by Fourier transforms of tiles.

With so few channels, the product at each frequency is no matrix product, and the inverse transforms
are most of the work. Each pair of tiles is multiplied, inverted and pooled for one vector of
filters at a time, so the sums never leave the cache.
"""

import numpy as np

from nanni_port.engine.backends.cpu.fourier import transform
from nanni_port.engine.backends.cpu.maps import Epilogue, Maps, apply_epilogue, maps_of, pixel
from nanni_port.engine.backends.cpu.tiles import (
    Spectra,
    Tiling,
    corner,
    outputs,
    point,
    spectra_buffer,
    to_spectra,
)
from nanni_port.engine.simd.products import clear
from nanni_port.engine.simd.vectors import (
    LANES,
    LINE,
    address,
    aligned,
    helper,
    kernel,
    load,
    load_splat,
    move,
    multiply_add,
    prefetch,
    scratch,
    splat,
    store,
)
from nanni_port.engine.threads import spread


def filter_spectra(weight: np.ndarray, size: int) -> np.ndarray:
    """Over vectors of filters, frequencies across and down, planes, then re and im.

    They are divided by ``size``², for the inverse transform.
    """
    side, _, planes, filters = weight.shape
    bank, whole = weight.reshape(1, side, side, -1), Tiling(size, size, 1, 1, 2)
    memory = scratch("filter spectra", size, size, 2, planes, filters // LANES, LANES)
    out = Spectra(address(memory), size, planes * filters, memory[0].size, 0)
    to_spectra(0, 1, 0, maps_of(bank), whole, size, out)
    spectra = aligned(filters // LANES, size, size, planes, 2, LANES)
    return np.divide(memory.transpose(4, 1, 0, 3, 2, 5), np.float32(size**2), out=spectra)


def convolve(
    x: np.ndarray, spectra: np.ndarray, tiles: Tiling, epilogue: Epilogue, out: np.ndarray
) -> None:
    """``spectra`` come from `filter_spectra`. ``tiles`` must pair up within each image."""
    size, planes = tiles.size, x.shape[3]

    def share(start: int, stop: int) -> None:
        lanes = spectra_buffer("planes", 1, size, LINE * planes)
        points = address(scratch("points", LINE, size, size, planes, 2))
        buffers = lanes, points, spectra_buffer("tile", 1, size, LANES)
        # The length of a tuple is part of its type, so the loop over the planes is unrolled.
        layer = address(spectra), (0,) * planes, tiles, epilogue
        _convolve(start, stop, maps_of(x), *layer, maps_of(out), *buffers)

    spread(share, tiles.pairs(len(x)))


@kernel
def _convolve(
    start: int,
    stop: int,
    x: Maps,
    spectra: int,
    planes: tuple[int, ...],
    tiles: Tiling,
    epilogue: Epilogue,
    out: Maps,
    lanes: Spectra,
    points: int,
    tile: Spectra,
) -> None:
    pool, each = epilogue.pool, 2 * len(planes) * tiles.size**2
    for first in range(start, stop, LINE):
        pairs = min(LINE, stop - first)
        _transform_pairs(x, tiles, first, pairs, lanes, points)
        for c in range(0, out.channels, LANES):
            own = Epilogue(pool, epilogue.bias + c, epilogue.slope, epilogue.choices)
            for p in range(pairs):
                _multiply_and_invert_down(points + p * each, spectra + c * each, planes, tile)
                _finish(tile, tiles, first + p, own, out, c)


@helper
def _finish(tile: Spectra, tiles: Tiling, pair: int, epilogue: Epilogue, out: Maps, c: int) -> None:
    """Invert across, and write one vector of the outputs' channels, from ``c``."""
    pool = epilogue.pool
    places = outputs(tiles, pair, 0, pool, out), outputs(tiles, pair, 1, pool, out)
    for y in range(max(places[0][1], places[1][1])):
        for at, height, width in places:
            for x in range(width if y + 1 < height else 0):
                prefetch(at + ((y + 1) * out.width + x) * out.channels + c)
        for row in range(y * pool, (y + 1) * pool):
            at = point(tile, 0, 0, row)
            transform(tile.size, at + LANES, at, tile.row, LANES)
        for part, (at, height, width) in enumerate(places):
            if y < height:
                sums, target = point(tile, 0, 0, y * pool), at + y * out.width * out.channels + c
                apply_epilogue(
                    sums + part * LANES,
                    2 * LANES,
                    tile.row,
                    target,
                    out.channels,
                    width,
                    LANES,
                    epilogue,
                )


@helper
def _transform_pairs(
    x: Maps, tiles: Tiling, first: int, pairs: int, lanes: Spectra, points: int
) -> None:
    """Fill ``points``: over pairs, frequencies across and down, planes, then re and im.

    Each plane of each pair has a lane of the transforms to itself.
    """
    size, half, planes = tiles.size, lanes.channels, x.channels
    clear(lanes.at, size * lanes.row)
    for y in range(size):
        for tile in range(2 * pairs):
            n, top, left = corner(tiles, first, tile, x)
            source = pixel(x, n, top + y, left)
            target = point(lanes, 0, y, 0) + tile % 2 * half + tile // 2 * planes
            for c in range(planes):
                for i in range(min(size, x.width - left) if top + y < x.height else 0):
                    move(source + i * planes + c, target + 2 * i * half + c)
        at = point(lanes, 0, y, 0)
        transform(size, at, at + half, 2 * half, pairs * planes)
    for v in range(size):
        at = point(lanes, 0, 0, v)
        transform(size, at, at + half, lanes.row, pairs * planes)
        for lane in range(pairs * planes):
            target = points + 2 * ((lane // planes * size + v) * size * planes + lane % planes)
            for u in range(size):
                move(at + u * lanes.row + lane, target + 2 * u * planes)
                move(at + u * lanes.row + lane + half, target + 2 * u * planes + 1)


@helper
def _multiply_and_invert_down(
    points: int, spectra: int, planes: tuple[int, ...], tile: Spectra
) -> None:
    """Sum points · conj(spectra) over the planes. A row of ``tile`` holds a column of the image."""
    for v in range(tile.size):
        at = point(tile, 0, v, 0)
        for u in range(tile.size):
            re = im = negative = splat(0)
            for _ in range(len(planes)):
                a, b = load_splat(points), load_splat(points + 1)
                c, d = load(spectra), load(spectra + LANES)
                re = multiply_add(a, c, multiply_add(b, d, re))
                im, negative = multiply_add(b, c, im), multiply_add(a, d, negative)
                points, spectra = points + 2, spectra + 2 * LANES
            store(at + 2 * u * LANES, re)
            store(at + (2 * u + 1) * LANES, im - negative)
        transform(tile.size, at + LANES, at, 2 * LANES, LANES)
