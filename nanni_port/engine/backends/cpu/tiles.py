"""Cut feature maps into overlapping tiles and take their spectra; and the way back.

Two tiles travel as the real and imaginary parts of one complex tile. The filters are real, so the
two mix only by rounding. In prediction both come from one image, whose bits then do not depend on
its batch. In training they may come from two, so that one tile can hold a whole map.
"""

from typing import NamedTuple

from nanni_port.engine.backends.cpu.fourier import transform
from nanni_port.engine.backends.cpu.maps import Epilogue, Maps, apply_epilogue, pixel
from nanni_port.engine.simd.products import add, clear, copy
from nanni_port.engine.simd.vectors import LINE, address, helper, kernel, scratch


class Tiling(NamedTuple):
    size: int
    step: int  # from tile to tile: the side of the outputs that a tile yields
    down: int
    across: int
    each: int  # for each image, with a blank one if it must fill a pair

    def pairs(self, images: int) -> int:
        return -(-images * self.each // 2)


class Spectra(NamedTuple):
    """The address and strides of complex tiles. A point has real channels, then imaginary."""

    at: int
    size: int
    channels: int
    row: int
    pair: int


def tiling(size: int, side: int, pool: int, height: int, width: int, training: bool) -> Tiling:
    """Tiles of ``size`` for ``height`` × ``width`` sums of filters of ``side``.

    No pool straddles two tiles.
    """
    step = (size - side + 1) // pool * pool
    down, across = -(-height // step), -(-width // step)
    return Tiling(size, step, down, across, down * across + (0 if training else down * across % 2))


def spectra_buffer(name: str, pairs: int, size: int, channels: int) -> Spectra:
    """Rows and pairs are padded, or a column's points would all compete for one cache set."""
    row = 2 * size * channels + LINE
    pair = size * row + 3 * LINE
    return Spectra(address(scratch(name, pairs, pair)), size, channels, row, pair)


@helper
def point(spectra: Spectra, pair: int, y: int, x: int) -> int:
    return spectra.at + pair * spectra.pair + y * spectra.row + 2 * x * spectra.channels


@helper
def from_channel(spectra: Spectra, channel: int) -> Spectra:
    """A view whose points start at that channel."""
    return Spectra(spectra.at + channel, spectra.size, spectra.channels, spectra.row, spectra.pair)


@helper
def corner(tiles: Tiling, pair: int, part: int, maps: Maps) -> tuple[int, int, int]:
    """The image, row and column of a pair's first or second tile. A blank one is below the map."""
    image, tile = divmod(2 * pair + part, tiles.each)
    if image >= maps.images or tile >= tiles.down * tiles.across:
        return 0, maps.height * tiles.size, 0
    return image, tile // tiles.across * tiles.step, tile % tiles.across * tiles.step


@helper
def outputs(tiles: Tiling, pair: int, part: int, pool: int, out: Maps) -> tuple[int, int, int]:
    """The address, height and width of a tile's pooled outputs. A blank tile has no height."""
    image, top, left = corner(tiles, pair, part, out)
    y, x, side = top // pool, left // pool, tiles.step // pool
    return pixel(out, image, y, x), min(side, out.height - y), min(side, out.width - x)


@kernel
def to_spectra(
    start: int, stop: int, first: int, x: Maps, tiles: Tiling, extent: int, out: Spectra
) -> None:
    """Pairs ``first + start`` onwards. Each tile holds ``extent``² pixels and then zeros."""
    size, half = tiles.size, out.channels
    for p in range(start, stop):
        for y in range(extent):
            for part in range(2):
                n, top, left = corner(tiles, first + p, part, x)
                width = min(extent, x.width - left) if top + y < x.height else 0
                for column in range(size):
                    place = point(out, p, y, column) + part * half
                    if column < width:
                        copy(pixel(x, n, top + y, left + column), place, x.channels)
                    else:
                        clear(place, x.channels)
            transform(size, point(out, p, y, 0), point(out, p, y, 0) + half, 2 * half, x.channels)
        clear(point(out, p, extent, 0), (size - extent) * out.row)
        for column in range(size):
            place = point(out, p, 0, column)
            transform(size, place, place + half, out.row, x.channels)


@helper
def _invert_down(spectra: Spectra, pair: int, channels: int) -> None:
    for column in range(spectra.size):
        place = point(spectra, pair, 0, column)
        transform(spectra.size, place + spectra.channels, place, spectra.row, channels)


@helper
def _invert_across(spectra: Spectra, pair: int, row: int, channels: int) -> None:
    place = point(spectra, pair, row, 0)
    transform(spectra.size, place + spectra.channels, place, 2 * spectra.channels, channels)


@kernel
def from_spectra(
    start: int,
    stop: int,
    first: int,
    spectra: Spectra,
    tiles: Tiling,
    epilogue: Epilogue,
    out: Maps,
) -> None:
    """Write each tile's ``tiles.step``² sums to ``out``, through the epilogue."""
    half, channels, pool = spectra.channels, out.channels, epilogue.pool
    for p in range(start, stop):
        _invert_down(spectra, p, channels)
        places = outputs(tiles, first + p, 0, pool, out), outputs(tiles, first + p, 1, pool, out)
        for y in range(max(places[0][1], places[1][1])):
            for row in range(y * pool, (y + 1) * pool):
                _invert_across(spectra, p, row, channels)
            for part, (at, height, width) in enumerate(places):
                if y < height:
                    sums = point(spectra, p, y * pool, 0) + part * half
                    target = at + y * out.width * channels
                    apply_epilogue(
                        sums, spectra.row, 2 * half, target, channels, width, channels, epilogue
                    )


@kernel
def add_from_spectra(
    start: int, stop: int, first: int, pairs: int, whole: Spectra, tiles: Tiling, out: Maps
) -> None:
    """Add all of each tile to ``out``, where neighbours overlap, for some lines of channels."""
    spectra, channels = from_channel(whole, start * LINE), (stop - start) * LINE
    for p in range(pairs):
        _invert_down(spectra, p, channels)
        for y in range(tiles.size):
            _invert_across(spectra, p, y, channels)
            for part in range(2):
                n, top, left = corner(tiles, first + p, part, out)
                for column in range(min(tiles.size, out.width - left) * (top + y < out.height)):
                    source = point(spectra, p, y, column) + part * spectra.channels
                    add(source, pixel(out, n, top + y, left + column) + start * LINE, channels)
