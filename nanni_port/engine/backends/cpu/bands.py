"""Convolution of an image's few channels: by Fourier transforms down, and plain sums across.

The image is cut into overlapping bands of rows. Two of them travel as the real and imaginary parts
of one complex band. Each frequency of that band meets one row of complex weights, where the plain
sum meets every row of the filter.
"""

import math
from typing import NamedTuple

import numpy as np

from nanni_port.engine.backends.cpu.fourier import transform
from nanni_port.engine.backends.cpu.maps import Epilogue, Maps, apply_epilogue, maps_of, pixel
from nanni_port.engine.backends.cpu.products import ROWS, RowLayout, multiply
from nanni_port.engine.backends.cpu.vectors import LANES, address, aligned, kernel, scratch
from nanni_port.engine.threads import spread

_COLUMNS = 2 * ROWS  # of sums at a time, at least


class Banding(NamedTuple):
    size: int
    step: int  # from band to band: the rows of sums that a band yields
    pairs: int  # for each image


def banding(size: int, side: int, pool: int, height: int) -> Banding:
    """Bands of ``size`` rows for ``height`` rows of sums. No pool straddles two bands."""
    step = (size - side + 1) // pool * pool
    return Banding(size, step, -(-height // (2 * step)))


def filter_spectra(weight: np.ndarray, size: int) -> np.ndarray:
    """For each frequency, the real matrix that multiplies [re, im] by the complex weights."""
    w = np.fft.ifft(weight, size, axis=0).reshape(size, -1, weight.shape[3])
    spectra = aligned(size, 2 * w.shape[1], 2 * w.shape[2])
    spectra[:] = np.block([[w.real, w.imag], [-w.imag, w.real]])
    return spectra


def convolve(
    x: np.ndarray, spectra: np.ndarray, bands: Banding, epilogue: Epilogue, out: np.ndarray
) -> None:
    """``spectra`` come from `filter_spectra`."""
    rows = x.reshape(*x.shape[:2], -1)

    def share(start: int, stop: int) -> None:
        band = scratch("band", bands.size, 2, rows.shape[2] + -rows.shape[2] % LANES)
        # Both strides are padded, or the points of a transform would compete for one cache set.
        shape = math.lcm(_COLUMNS, epilogue.pool), bands.size + 1, spectra.shape[2] + LANES
        sums = maps_of(scratch("sums", 1, *shape))
        layer = address(spectra), spectra.shape[1], x.shape[3], bands
        _convolve(start, stop, rows, band, address(band), *layer, sums, epilogue, maps_of(out))

    spread(share, len(x) * bands.pairs)


@kernel
def _convolve(
    start: int,
    stop: int,
    rows: np.ndarray,
    band: np.ndarray,
    at: int,
    spectra: int,
    depth: int,
    channels: int,
    bands: Banding,
    sums: Maps,
    epilogue: Epilogue,
    out: Maps,
) -> None:
    """``band`` lies ``at`` that address. ``sums`` runs over columns, frequencies, re and im."""
    size, pool, filters, line = bands.size, epilogue.pool, out.channels, band.shape[2]
    columns, down, across = sums.height, sums.channels, sums.width * sums.channels
    patches, places = channels * np.arange(columns), across * np.arange(columns)
    layout, both = RowLayout(depth // 2, 1, 2, line), 2 * filters
    for unit in range(start, stop):
        n, top = unit // bands.pairs, unit % bands.pairs * 2 * bands.step
        band[:] = 0
        for part in range(2):
            for y in range(min(size, rows.shape[1] - top - part * bands.step)):
                for i in range(rows.shape[2]):
                    band[y, part, i] = rows[n, top + part * bands.step + y, i]
        transform(size, at, at + line, 2 * line, line)

        for left in range(0, out.width * pool, columns):
            used = min(columns, out.width * pool - left)
            for u in range(size):
                corner, weights = at + 2 * u * line + left * channels, spectra + u * depth * both
                into = pixel(sums, 0, 0, u)
                multiply(
                    corner, patches[:used], layout, weights, both, both, into, places[:used], False
                )
            for column in range(used):
                real = pixel(sums, 0, column, 0)
                transform(size, real + filters, real, down, filters)
            for y in range(0, min(2 * bands.step, out.height * pool - top), pool):
                source = pixel(sums, 0, 0, y % bands.step) + y // bands.step * filters
                target = pixel(out, n, (top + y) // pool, left // pool)
                apply_epilogue(source, down, across, target, used // pool, filters, epilogue)
